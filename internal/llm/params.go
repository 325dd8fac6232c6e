package llm

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/shared"
)

// params puts a shaped request in the protocol's terms, leaving out what the model has refused.
func (h habit) params(model string, req Request) openai.ChatCompletionNewParams {
	p := openai.ChatCompletionNewParams{Model: model}
	for _, m := range req.Messages {
		p.Messages = append(p.Messages, h.message(m))
	}
	for _, t := range req.Tools {
		p.Tools = append(p.Tools, openai.ChatCompletionFunctionTool(shared.FunctionDefinitionParam{
			Name:        t.Name,
			Description: openai.String(t.Description),
			Parameters: shared.FunctionParameters{
				"type":       "object",
				"properties": map[string]any{t.Argument: map[string]string{"type": "string"}},
				"required":   []string{t.Argument},
			},
		}))
	}
	if h.allows(temperature) {
		p.Temperature = openai.Float(0)
	}
	switch {
	case h.allows(maxTokens):
		p.MaxTokens = openai.Int(int64(req.MaxTokens))
	case h.allows(maxCompletionTokens):
		p.MaxCompletionTokens = openai.Int(int64(req.MaxTokens))
	}
	switch {
	case req.Schema == nil:
	case h.allows(jsonSchema):
		p.ResponseFormat.OfJSONSchema = &shared.ResponseFormatJSONSchemaParam{
			JSONSchema: shared.ResponseFormatJSONSchemaJSONSchemaParam{Name: req.Schema.Name, Schema: req.Schema.JSON, Strict: openai.Bool(true)},
		}
	case h.allows(jsonObject):
		p.ResponseFormat.OfJSONObject = &shared.ResponseFormatJSONObjectParam{}
	}
	if h.allows(stream) {
		p.SetExtraFields(map[string]any{"stream": true})
		if h.allows(streamOptions) {
			p.StreamOptions.IncludeUsage = openai.Bool(true)
		}
	}
	return p
}

func (h habit) message(m Message) openai.ChatCompletionMessageParamUnion {
	switch m.From {
	case System:
		return openai.SystemMessage(m.Text)
	case User:
		return openai.UserMessage(m.Text)
	case ToolResult:
		return openai.ToolMessage(m.Text, m.CallID)
	}
	var said openai.ChatCompletionAssistantMessageParam
	if m.Text != "" || len(m.Calls) == 0 {
		said.Content.OfString = openai.String(m.Text)
	}
	for _, c := range m.Calls {
		call := openai.ChatCompletionMessageFunctionToolCallParam{ID: c.ID}
		call.Function.Name, call.Function.Arguments = c.Name, c.Arguments
		if !json.Valid([]byte(c.Arguments)) {
			// Providers refuse a conversation that holds broken arguments, even their own.
			call.Function.Arguments = "{}"
		}
		call.SetExtraFields(c.Extra.values())
		said.ToolCalls = append(said.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &call})
	}
	if h.allows(reasoningFields) {
		said.SetExtraFields(m.Extra.values())
	}
	return openai.ChatCompletionMessageParamUnion{OfAssistant: &said}
}

func (f Fields) values() map[string]any {
	values := make(map[string]any, len(f))
	for name, value := range f {
		values[name] = value
	}
	return values
}

// spellOutCalls turns tool calls and their results into plain text.
func spellOutCalls(messages []Message) []Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		for _, c := range m.Calls {
			m.Text += fmt.Sprintf("\n{\"name\": %q, \"arguments\": %s}", c.Name, c.Arguments)
		}
		if m.From == ToolResult {
			m.From = User
		}
		messages[i] = Message{From: m.From, Text: strings.TrimSpace(m.Text), Optional: m.Optional}
	}
	return messages
}

// alternate joins the user's consecutive messages, which many chat templates refuse.
func alternate(messages []Message) []Message {
	var joined []Message
	for _, m := range messages {
		if last := len(joined) - 1; last >= 0 && m.From == User && joined[last].From == User {
			joined[last].Text += "\n\n" + m.Text
			continue
		}
		joined = append(joined, m)
	}
	return joined
}
