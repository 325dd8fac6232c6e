package specialist

// This file finds the tool calls in a model's reply, including those that it wrote as text or in a code block.

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"sandchain/internal/chain"
	"sandchain/internal/llm"
)

// read returns the tool calls that a reply asks for, as a round. It has no calls if the reply is the task's answer.
func (w *taskState) read(reply llm.Reply) round {
	r := round{Model: reply.Model}
	switch {
	case len(reply.Calls) > 0:
		r.Text, r.Calls, r.Extra = reply.Text, reply.Calls, reply.Extra
	case !slices.ContainsFunc(w.rounds, round.native):
		// The text itself is not kept: it may hold an invented output.
		r.Calls = slices.DeleteFunc(w.callsInText(reply), w.repeatsLastCode)
	}
	r.Dropped = max(len(r.Calls)-chain.MaxCallsPerRound, 0)
	r.Calls = r.Calls[:len(r.Calls)-r.Dropped]
	return r
}

// callsInText finds the call in the text of a model that has no tool calling, or did not use it.
func (w *taskState) callsInText(reply llm.Reply) []llm.Call {
	blocks := chain.Blocks(reply.Text)
	if code, end := program(blocks); code != "" && w.specialist.RunsCode() {
		if reply.Truncated && !blocks[end].Closed {
			return []llm.Call{{Name: chain.CodeInterpreter}}
		}
		return []llm.Call{newCall(w.tools[0], code)}
	}
	for _, b := range blocks {
		if tool, ok := w.tool(b.Language); ok {
			return []llm.Call{newCall(tool, b.Text)}
		}
	}
	type jsonCall struct {
		Name, Code            string
		Arguments, Parameters json.RawMessage
	}
	// A small model may close the tag and forget the last brace. One brace too many does no harm.
	found, err := chain.FindJSON(strings.ReplaceAll(reply.Text, "\n</tool_call>", "}"), func(s jsonCall) error {
		if _, ok := w.tool(s.Name); !ok && (!w.continued.RequireCode || strings.TrimSpace(s.Code) == "") {
			return errors.New("not a call")
		}
		return nil
	})
	if err != nil {
		return nil
	}
	if found.Code != "" && w.specialist.RunsCode() {
		return []llm.Call{newCall(w.tools[0], found.Code)}
	}
	// A model writes either "arguments" or "parameters", as an object or as a string that holds one.
	return []llm.Call{{Name: found.Name, Arguments: gjson.Parse(string(found.Arguments) + string(found.Parameters)).String()}}
}

var outputCall = regexp.MustCompile(`\b(print|display|show|savefig)\(`)

// program joins a reply's Python blocks, up to the first that prints or displays something, and returns that block's
// index. Later blocks are ignored, because they are the model's guess at the output or depend on such a guess.
func program(blocks []chain.Block) (code string, end int) {
	var parts []string
	for i, b := range blocks {
		if b.IsPython() || b.Fenced && b.Language == "" && len(parts) == 0 && outputCall.MatchString(b.Text) {
			parts, end = append(parts, b.Text), i
			if outputCall.MatchString(b.Text) {
				break
			}
		}
	}
	if code = strings.Join(parts, "\n\n"); strings.TrimSpace(code) == "" {
		return "", 0
	}
	return code, end
}

// continuesPastProgram reports whether a partial reply has text after a complete program. The rest would be ignored,
// so the model call can stop early.
func continuesPastProgram(text string) bool {
	if !strings.Contains(text, "```") {
		return false
	}
	blocks := chain.Blocks(text)
	code, end := program(blocks)
	return code != "" && outputCall.MatchString(blocks[end].Text) && end < len(blocks)-1
}

// repeatsLastCode reports whether a written call only repeats the code whose result the model has just seen.
func (w *taskState) repeatsLastCode(call llm.Call) bool {
	code, err := w.input(call)
	if err != nil || len(w.outcomes) == 0 {
		return false
	}
	x, ok := w.execution(w.outcomes[len(w.outcomes)-1])
	return ok && strings.TrimSpace(x.Code) == strings.TrimSpace(code)
}

func newCall(tool llm.Tool, input string) llm.Call {
	arguments, _ := json.Marshal(map[string]string{tool.Argument: input})
	return llm.Call{Name: tool.Name, Arguments: string(arguments)}
}

func (w *taskState) tool(name string) (llm.Tool, bool) {
	i := slices.IndexFunc(w.tools, func(t llm.Tool) bool { return t.Name == name })
	if i < 0 {
		return llm.Tool{}, false
	}
	return w.tools[i], true
}

// input returns a call's one argument. The error is worded for the model.
func (w *taskState) input(call llm.Call) (string, error) {
	tool, ok := w.tool(call.Name)
	if !ok {
		names := []string{}
		for _, t := range w.tools {
			names = append(names, t.Name)
		}
		return "", fmt.Errorf("there is no tool %q; your tools are %v", call.Name, names)
	}
	if !gjson.Valid(call.Arguments) {
		return "", errors.New("the call was cut short or malformed, so nothing was run; send it again, shorter")
	}
	value := gjson.Get(call.Arguments, tool.Argument)
	if value.Type != gjson.String || strings.TrimSpace(value.Str) == "" {
		return "", fmt.Errorf("%s needs the string argument %q", tool.Name, tool.Argument)
	}
	// Some models put a fence inside the argument.
	if blocks := chain.Blocks(value.Str); len(blocks) == 1 && blocks[0].Closed && strings.TrimSpace(blocks[0].Text) != "" {
		return blocks[0].Text, nil
	}
	return value.Str, nil
}

var executionClaim = regexp.MustCompile(`(?im)\b(I|we)( have|'ve)? (ran|run|executed) (the|this|your|a|some) (\w+ )?(code|script|program|function)|` +
	`\b(code|script|program) (printed|returned|produced)\b|^\W*output\W*:`)

// claimsToHaveRun reports whether text says that code was run, although none has been.
func (w *taskState) claimsToHaveRun(text string) bool {
	return len(w.log.Executions) == 0 && len(w.memory.Live()) == 0 && executionClaim.MatchString(text)
}

// skippedExecution reports whether the model answered without running code, although the task needs code or the
// answer claims to have run some.
func (w *taskState) skippedExecution(text string) bool {
	if !w.specialist.RunsCode() || len(w.rounds) > 0 || slices.ContainsFunc(w.log.Executions, w.fromEarlierPlan) {
		return false
	}
	return w.task.NeedsCode || w.claimsToHaveRun(text)
}
