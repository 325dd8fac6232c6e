package eval

// This file reads the tool calls that some models write in their reply's text, in place of native calls.

import (
	"encoding/json"
	"regexp"
	"strings"

	"sandchain/internal/llm"
)

var textCall = regexp.MustCompile(`(?s)<tool_call>(.*?)(?:</tool_call>|$)`)

// parseTextCalls splits a reply into its prose and its <tool_call> blocks. A block may lack its closing tag, or its
// last brace. One that cannot be read gives a call with no name.
func parseTextCalls(text string) (prose string, calls []llm.Call) {
	for _, block := range textCall.FindAllStringSubmatch(text, -1) {
		var call struct {
			Name      string
			Arguments json.RawMessage
		}
		// The decoder stops at the end of the object, so the added brace is read only if one is missing.
		_ = json.NewDecoder(strings.NewReader(block[1] + "}")).Decode(&call)
		// The arguments are an object, or a string that holds one.
		arguments := string(call.Arguments)
		_ = json.Unmarshal(call.Arguments, &arguments)
		calls = append(calls, llm.Call{Name: call.Name, Arguments: arguments})
	}
	return strings.TrimSpace(textCall.ReplaceAllString(text, "")), calls
}
