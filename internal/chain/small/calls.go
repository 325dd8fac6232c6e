package small

// This file finds tool calls in the text of a model that has no tool calling, or did not use it.

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"sandchain/internal/chain"
	"sandchain/internal/llm"
)

// Reading says how to read a reply for calls.
type Reading struct {
	Tools []llm.Tool
	// RunPython is set if a block of Python is meant to be run. Otherwise it is an example, and part of the answer.
	RunPython bool
	// CodeDemanded is set if the reply was held to CodeSchema.
	CodeDemanded bool
}

// Calls returns the call that a reply has written out, if it has one.
func (r Reading) Calls(reply llm.Reply) []llm.Call {
	blocks := chain.Blocks(reply.Text)
	interpreter, hasInterpreter := r.tool(chain.CodeInterpreter)
	if code, end := program(blocks); code != "" && hasInterpreter && r.RunPython {
		if reply.Truncated && !blocks[end].Closed {
			return []llm.Call{{Name: chain.CodeInterpreter}}
		}
		return []llm.Call{newCall(interpreter, code)}
	}
	for _, b := range blocks {
		if tool, ok := r.tool(b.Language); ok && tool.Argument != "" {
			return []llm.Call{newCall(tool, b.Text)}
		}
	}
	type written struct {
		Name, Code            string
		Arguments, Parameters json.RawMessage
	}
	// A small model may close the tag and forget the last brace. One brace too many does no harm.
	found, err := chain.FindJSON(strings.ReplaceAll(reply.Text, "\n</tool_call>", "}"), func(w written) error {
		if _, ok := r.tool(w.Name); !ok && (!r.CodeDemanded || strings.TrimSpace(w.Code) == "") {
			return errors.New("not a call")
		}
		return nil
	})
	if err != nil {
		return nil
	}
	if found.Code != "" && hasInterpreter {
		return []llm.Call{newCall(interpreter, found.Code)}
	}
	// Of the two, a model writes one, as an object or as a string that holds one.
	return []llm.Call{{Name: found.Name, Arguments: gjson.Parse(string(found.Arguments) + string(found.Parameters)).String()}}
}

func (r Reading) tool(name string) (llm.Tool, bool) {
	i := slices.IndexFunc(r.Tools, func(t llm.Tool) bool { return t.Name == name })
	if i < 0 {
		return llm.Tool{}, false
	}
	return r.Tools[i], true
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

// ContinuesPastProgram reports whether a partial reply has text after a complete program. The rest would be ignored,
// so the model call can stop early.
func ContinuesPastProgram(text string) bool {
	if !strings.Contains(text, "```") {
		return false
	}
	blocks := chain.Blocks(text)
	code, end := program(blocks)
	return code != "" && outputCall.MatchString(blocks[end].Text) && end < len(blocks)-1
}

func newCall(tool llm.Tool, input string) llm.Call {
	arguments, _ := json.Marshal(map[string]string{tool.Argument: input})
	return llm.Call{Name: tool.Name, Arguments: string(arguments)}
}

// Unfence takes code out of the fenced block in which a model may put it, even inside a tool's argument.
func Unfence(argument string) string {
	if blocks := chain.Blocks(argument); len(blocks) == 1 && blocks[0].Closed && strings.TrimSpace(blocks[0].Text) != "" {
		return blocks[0].Text
	}
	return argument
}
