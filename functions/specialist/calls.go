package specialist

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

// read returns the round that a reply asks for. It has no calls if the reply is the task's answer.
func (w *work) read(reply llm.Reply) round {
	r := round{Model: reply.Model}
	switch {
	case len(reply.Calls) > 0:
		r.Text, r.Calls, r.Extra = reply.Text, reply.Calls, reply.Extra
	case !slices.ContainsFunc(w.rounds, round.native):
		// The text itself is not kept: it may hold an invented output.
		r.Calls = slices.DeleteFunc(w.writtenCalls(reply), w.quotes)
	}
	r.Dropped = max(len(r.Calls)-chain.MaxCallsPerRound, 0)
	r.Calls = r.Calls[:len(r.Calls)-r.Dropped]
	return r
}

// writtenCalls finds the call in the text of a model that has no tool calling, or did not use it.
func (w *work) writtenCalls(reply llm.Reply) []llm.Call {
	blocks := chain.Blocks(reply.Text)
	if code, end := program(blocks); code != "" && w.who.RunsCode() {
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
	type spelled struct {
		Name, Code            string
		Arguments, Parameters json.RawMessage
	}
	// A small model may close the tag and forget the last brace. One brace too many does no harm.
	found, err := chain.FindJSON(strings.ReplaceAll(reply.Text, "\n</tool_call>", "}"), func(s spelled) error {
		if _, ok := w.tool(s.Name); !ok && (!w.pressed.Insist || strings.TrimSpace(s.Code) == "") {
			return errors.New("not a call")
		}
		return nil
	})
	if err != nil {
		return nil
	}
	if found.Code != "" && w.who.RunsCode() {
		return []llm.Call{newCall(w.tools[0], found.Code)}
	}
	// Of the two, a model writes one, as an object or as a string that holds one.
	return []llm.Call{{Name: found.Name, Arguments: gjson.Parse(string(found.Arguments) + string(found.Parameters)).String()}}
}

var shows = regexp.MustCompile(`\b(print|display|show|savefig)\(`)

// program joins a reply's Python blocks, up to the first that shows something, and says where that is.
// What follows is the model's guess at the output, or rests on one.
func program(blocks []chain.Block) (code string, end int) {
	var parts []string
	for i, b := range blocks {
		if b.IsPython() || b.Fenced && b.Language == "" && len(parts) == 0 && shows.MatchString(b.Text) {
			parts, end = append(parts, b.Text), i
			if shows.MatchString(b.Text) {
				break
			}
		}
	}
	if code = strings.Join(parts, "\n\n"); strings.TrimSpace(code) == "" {
		return "", 0
	}
	return code, end
}

// pastProgram reports whether a reply has gone on after a whole program, so that the rest is not worth waiting for.
func pastProgram(text string) bool {
	if !strings.Contains(text, "```") {
		return false
	}
	blocks := chain.Blocks(text)
	code, end := program(blocks)
	return code != "" && shows.MatchString(blocks[end].Text) && end < len(blocks)-1
}

// quotes reports whether a written call only repeats the code whose result the model has just seen.
func (w *work) quotes(call llm.Call) bool {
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

func (w *work) tool(name string) (llm.Tool, bool) {
	i := slices.IndexFunc(w.tools, func(t llm.Tool) bool { return t.Name == name })
	if i < 0 {
		return llm.Tool{}, false
	}
	return w.tools[i], true
}

// input returns a call's one argument. The error is worded for the model.
func (w *work) input(call llm.Call) (string, error) {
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

var claim = regexp.MustCompile(`(?im)\b(I|we)( have|'ve)? (ran|run|executed) (the|this|your|a|some) (\w+ )?(code|script|program|function)|` +
	`\b(code|script|program) (printed|returned|produced)\b|^\W*output\W*:`)

// claimsToHaveRun reports whether text speaks of an execution when there has been none to speak of.
func (w *work) claimsToHaveRun(text string) bool {
	return len(w.log.Executions) == 0 && len(w.memory.Live()) == 0 && claim.MatchString(text)
}

// owesCode reports whether an answer was given in place of the execution that it needed.
func (w *work) owesCode(text string) bool {
	if !w.who.RunsCode() || len(w.rounds) > 0 || slices.ContainsFunc(w.log.Executions, w.kept) {
		return false
	}
	return w.task.NeedsCode || w.claimsToHaveRun(text)
}
