package small

// This file tells a model with no training in tool use what to do next, and notices when it only pretends to run code.

import (
	"regexp"

	"sandchain/internal/chain"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

// DemandCode and CodeSchema ask once more for code, in a form that leaves the model no other choice.
const DemandCode = `This needs code to be run. Reply with JSON only: {"code": "a Python program that prints the answer"}`

// CodeSchema is the form of the reply to DemandCode.
var CodeSchema = &llm.Schema{Name: "program", JSON: []byte(
	`{"type": "object", "required": ["code"], "additionalProperties": false, "properties": {"code": {"type": "string"}}}`)}

// AnswerFromPassages keeps a model from searching again for what it has been given, or from printing it with code. It must not
// ask for the passage's number: a small model then writes a number first, and copies whatever stands there.
const AnswerFromPassages = "If a passage above answers this, state the answer in one or two sentences, with no code."

// CodeFirst follows a question that needs code. Without it a small model guesses the answer first, and then writes a program
// to fit its guess. Comments would double the time that it takes to write one.
const CodeFirst = "First write only the Python program, in a ```python block: one line for each step, each with a named variable, no comments, and then print the result. You will word the answer later."

// NextStep follows the result of a call that was written as text. x is the call's execution, if it has one.
func NextStep(o chain.Outcome, x chain.Execution, ran bool) string {
	switch {
	case o.Error != "" && o.Warning != "":
		return "Go on without this search, and say that it failed."
	case o.Error != "" || ran && x.Status != event.StatusOK:
		return "Fix the mistake and reply with the whole corrected block."
	case ran && x.Stdout == "" && len(x.Files) == 0:
		return "Reply with a ```python block that prints the result."
	}
	return "If this answers the question, state the answer in one or two sentences, with no code."
}

var executionClaim = regexp.MustCompile(`(?im)\b(I|we)( have|'ve)? (ran|run|executed) (the|this|your|a|some) (\w+ )?(code|script|program|function)|` +
	`\b(code|script|program) (printed|returned|produced)\b|^\W*output\W*:`)

// ClaimsToHaveRun reports whether text speaks of an execution when there has been none to speak of.
func ClaimsToHaveRun(s *chain.State, text string) bool {
	return len(s.Log.Executions) == 0 && len(s.Memory.Live()) == 0 && executionClaim.MatchString(text)
}
