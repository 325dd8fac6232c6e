package specialist

// This file builds the specialist's prompt. A round is one earlier reply of the model that asked for tools.

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"sandchain/internal/chain"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

//go:embed prompt.txt
var promptText string

var (
	prompt     = template.Must(template.New("prompt").Parse(promptText))
	codeSchema = &llm.Schema{Name: "program", JSON: []byte(
		`{"type": "object", "required": ["code"], "additionalProperties": false, "properties": {"code": {"type": "string"}}}`)}
)

const rememberedExecutions = 6

// request builds the model call: the task, and then each round so far with its results.
func (w *taskState) request(ctx context.Context) (llm.Request, error) {
	var instructions strings.Builder
	err := prompt.Execute(&instructions, struct {
		chain.Specialist
		Searches []llm.Tool
	}{w.specialist, slices.DeleteFunc(slices.Clone(w.tools), func(t llm.Tool) bool { return t.Name == chain.CodeInterpreter })})
	if err != nil {
		return llm.Request{}, err
	}
	files, err := w.describeFiles(ctx)
	if err != nil {
		return llm.Request{}, err
	}
	earlier := w.memory.Live()
	earlier = earlier[max(len(earlier)-rememberedExecutions, 0):]
	fromEarlierPlan := slices.DeleteFunc(slices.Clone(w.log.Executions), func(x chain.Execution) bool { return !w.fromEarlierPlan(x) })
	subtask := ""
	if w.isSubtask() {
		subtask = "Your task, as part of that: " + w.task.Instruction
	}
	req := llm.Request{Role: "specialist", Tools: w.tools, MaxTokens: 4000, Messages: w.memory.Prompt(instructions.String(),
		chain.Section("Files in the working folder:", files...),
		chain.Section("Code that ran for earlier questions. Its variables are still there:", chain.Reports(earlier, true)...),
		chain.Section("Code that has run for this question. Use its results; do not run it again:", chain.Reports(fromEarlierPlan, true)...),
		w.initialSearchReport(),
		w.log.Objection(),
		"Question: "+w.log.Question,
		subtask,
		w.initialSearchHint())}

	req.Messages = append(req.Messages, w.transcript()...)
	say := func(text string) { req.Messages = append(req.Messages, llm.Message{From: llm.User, Text: text}) }
	switch {
	case w.continued.RequireCode:
		say(`This needs code to be run. Reply with JSON only: {"code": "a Python program that prints the answer"}`)
		req.Tools, req.Schema = nil, codeSchema
	case len(w.rounds) == chain.MaxRounds:
		say("You can use no more tools. State what you have found.")
	case w.specialist.RunsCode() && !slices.ContainsFunc(w.rounds, round.native):
		req.Enough = continuesPastProgram
	}
	return req, nil
}

// transcript returns the earlier rounds as messages, each in the form that the model used: native tool calls or text.
func (w *taskState) transcript() []llm.Message {
	var messages []llm.Message
	outcomes := w.outcomes
	for _, r := range w.rounds {
		if r.native() {
			messages = append(messages, llm.Message{From: llm.Assistant, Text: r.Text, Calls: r.Calls, Extra: r.Extra})
		}
		for _, call := range r.Calls {
			result := w.report(outcomes[0])
			if r.native() {
				messages = append(messages, llm.Message{From: llm.ToolResult, CallID: call.ID, Text: result})
			} else {
				input, _ := w.input(call)
				language := strings.Replace(call.Name, chain.CodeInterpreter, "python", 1)
				messages = append(messages,
					llm.Message{From: llm.Assistant, Text: chain.Fence(language, input)},
					llm.Message{From: llm.User, Text: "Result of your call:\n" + result + "\n" + w.nextStepHint(outcomes[0])})
			}
			outcomes = outcomes[1:]
		}
		if r.Dropped > 0 {
			messages[len(messages)-1].Text += fmt.Sprintf("\nA round may have %d calls: your other %d were not made.", chain.MaxCallsPerRound, r.Dropped)
		}
	}
	return messages
}

func (w *taskState) report(o chain.Outcome) string {
	if o.Error != "" {
		return "Error: " + o.Error
	}
	x, ok := w.execution(o)
	if !ok {
		if len(o.Passages) == 0 {
			return "The search found nothing."
		}
		return chain.Quote(w.log.Numbered(o.Passages))
	}
	text := x.Report()
	if o.Reused {
		text += "\nThis code had been sent before, so it was not run again."
	}
	if x.Status == event.StatusUnknown {
		text += "\nIt may have run, wholly or in part. Do not send it again."
	}
	if x.StateReset {
		text += "\nThe session was reset before this ran: earlier variables and imports are gone, but files are kept."
	}
	return text
}

// nextStepHint tells the model what to do after a tool's result. Models that were not trained to use tools need it.
func (w *taskState) nextStepHint(o chain.Outcome) string {
	x, ran := w.execution(o)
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
