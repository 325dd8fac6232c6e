package llm

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"
)

// params converts a prepared request to the protocol's parameters, leaving out those that the model does not support.
func (c capabilities) params(model string, req Request) openai.ChatCompletionNewParams {
	p := openai.ChatCompletionNewParams{Model: model}
	for _, m := range req.Messages {
		p.Messages = append(p.Messages, c.message(m))
	}
	for _, t := range req.Tools {
		function := shared.FunctionDefinitionParam{
			Name:        t.Name,
			Description: openai.String(t.Description),
			Parameters: shared.FunctionParameters{
				"type":       "object",
				"properties": map[string]any{t.Argument: map[string]string{"type": "string"}},
				"required":   []string{t.Argument},
			},
		}
		if len(t.Parameters) > 0 {
			// The library's own field is a map, which would reorder the properties.
			function.SetExtraFields(map[string]any{"parameters": t.Parameters})
		}
		p.Tools = append(p.Tools, openai.ChatCompletionFunctionTool(function))
	}
	if forbidsCalls(req) && c.supports(toolChoice) {
		p.ToolChoice.OfAuto = openai.String("none")
	}
	if hasTools(req) && !c.supports(reasoningWithTools) {
		p.ReasoningEffort = "none"
	}
	if c.supports(temperature) {
		p.Temperature = openai.Float(0)
	}
	switch {
	case !hasLimit(req):
	case c.supports(maxTokens):
		p.MaxTokens = openai.Int(int64(req.MaxTokens))
	case c.supports(maxCompletionTokens):
		p.MaxCompletionTokens = openai.Int(int64(req.MaxTokens))
	}
	switch {
	case req.Schema == nil:
	case c.supports(jsonSchema):
		p.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: req.Schema.Name, Schema: c.schema(req.Schema.JSON), Strict: openai.Bool(true)},
		}
	case c.supports(jsonObject):
		p.ResponseFormat.OfJSONObject = &shared.ResponseFormatJSONObjectParam{}
	}
	if c.supports(stream) {
		p.SetExtraFields(map[string]any{"stream": true})
		if c.supports(streamOptions) {
			p.StreamOptions.IncludeUsage = openai.Bool(true)
		}
	}
	return p
}

var (
	arrayBound    = regexp.MustCompile(`"(min|max)Items"\s*:\s*\d+\s*,?`)
	trailingComma = regexp.MustCompile(`,\s*}`)
)

// schema removes array bounds if the model does not support them. It edits the text because decoding would reorder
// the properties, and a model writes them in the schema's order.
func (c capabilities) schema(schema json.RawMessage) json.RawMessage {
	if c.supports(arrayBounds) {
		return schema
	}
	return trailingComma.ReplaceAll(arrayBound.ReplaceAll(schema, nil), []byte("}"))
}

func (c capabilities) message(m Message) openai.ChatCompletionMessageParamUnion {
	switch m.From {
	case System:
		return openai.SystemMessage(m.Text)
	case User:
		if len(m.Images) > 0 {
			return openai.UserMessage(contentParts(m))
		}
		return openai.UserMessage(m.Text)
	case ToolResult:
		return openai.ToolMessage(m.Text, m.CallID)
	}
	var assistant openai.ChatCompletionAssistantMessageParam
	if m.Text != "" || len(m.Calls) == 0 {
		assistant.Content.OfString = openai.String(m.Text)
	}
	for _, made := range m.Calls {
		call := openai.ChatCompletionMessageFunctionToolCallParam{ID: made.ID}
		call.Function.Name, call.Function.Arguments = made.Name, made.Arguments
		if !json.Valid([]byte(made.Arguments)) {
			// Providers refuse a conversation that holds broken arguments, even their own.
			call.Function.Arguments = "{}"
		}
		call.SetExtraFields(made.Extra.values())
		assistant.ToolCalls = append(assistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &call})
	}
	if c.supports(reasoningFields) {
		assistant.SetExtraFields(m.Extra.values())
	}
	return openai.ChatCompletionMessageParamUnion{OfAssistant: &assistant}
}

func (f Fields) values() map[string]any {
	values := make(map[string]any, len(f))
	for name, value := range f {
		values[name] = value
	}
	return values
}

// callsAsText turns tool calls and their results into plain text.
func callsAsText(messages []Message) []Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		for _, c := range m.Calls {
			m.Text += fmt.Sprintf("\n{\"name\": %q, \"arguments\": %s}", c.Name, c.Arguments)
		}
		if m.From == ToolResult {
			m.From = User
		}
		messages[i] = Message{From: m.From, Text: strings.TrimSpace(m.Text), Images: m.Images, Optional: m.Optional}
	}
	return messages
}

// mergeUserMessages joins the user's consecutive messages, which many chat templates refuse.
func mergeUserMessages(messages []Message) []Message {
	var joined []Message
	for _, m := range messages {
		if last := len(joined) - 1; last >= 0 && m.From == User && joined[last].From == User {
			joined[last].Text += "\n\n" + m.Text
			joined[last].Images = slices.Concat(joined[last].Images, m.Images)
			continue
		}
		joined = append(joined, m)
	}
	return joined
}
