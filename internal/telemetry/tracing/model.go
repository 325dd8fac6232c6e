package tracing

import (
	"context"
	"encoding/json"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"sandchain/internal/llm"
)

const (
	inputs  = attribute.Key("gen_ai.input.messages")
	outputs = attribute.Key("gen_ai.output.messages")
)

type tracerKey struct{}

// Chat makes a model call. If ctx came from Tracer.Step, the call is recorded as an OpenTelemetry span.
func Chat(ctx context.Context, model *llm.Client, req llm.Request) (llm.Reply, error) {
	t, traced := ctx.Value(tracerKey{}).(*Tracer)
	if !traced {
		return model.Chat(ctx, req)
	}
	ctx, span := t.tracer.Start(ctx, "chat", trace.WithSpanKind(trace.SpanKindClient))
	defer span.End()
	reply, err := model.Chat(ctx, req)
	span.SetName(strings.TrimSpace("chat " + clip(reply.Model)))
	span.SetAttributes(
		// This names the protocol, whoever serves it. gen_ai.system is the older name, which LangSmith reads.
		attribute.String("gen_ai.provider.name", "openai"), attribute.String("gen_ai.system", "openai"),
		operation.String("chat"), attribute.String("gen_ai.request.model", clip(reply.Model)),
		attribute.Int("gen_ai.usage.input_tokens", reply.Tokens.PromptTokens), attribute.Int("gen_ai.usage.output_tokens", reply.Tokens.CompletionTokens),
	)
	answer := newMessage("assistant", reply.Text, reply.Calls...)
	answer.FinishReason = finishReason(reply, err)
	span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{answer.FinishReason}))
	if err != nil {
		fail(span, "failed", err.Error())
	}
	if t.content {
		prompt := make([]message, len(req.Messages))
		for i, m := range req.Messages {
			if prompt[i] = newMessage(string(m.From), m.Text, m.Calls...); m.From == llm.ToolResult {
				prompt[i].Parts = []part{{Type: "tool_call_response", ID: m.CallID, Response: clip(m.Text)}}
			}
			for _, image := range m.Images {
				// Only the kind of picture is recorded, never its bytes.
				prompt[i].Parts = append(prompt[i].Parts, part{Type: "image", MediaType: clip(image.MediaType)})
			}
		}
		span.SetAttributes(inputs.String(encode(prompt...)), outputs.String(encode(answer)))
	}
	return reply, err
}

func finishReason(reply llm.Reply, err error) string {
	switch {
	case err != nil:
		return "error"
	case reply.Truncated:
		return "length"
	case len(reply.Calls) > 0:
		return "tool_call"
	}
	return "stop"
}

// message and part follow the JSON schema of OpenTelemetry's GenAI conventions.
type message struct {
	Role         string `json:"role"`
	Parts        []part `json:"parts"`
	FinishReason string `json:"finish_reason,omitempty"`
}

type part struct {
	Type      string `json:"type"`
	Content   string `json:"content,omitempty"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	MediaType string `json:"mime_type,omitempty"`
	Response  string `json:"response,omitempty"`
}

func newMessage(role, text string, calls ...llm.Call) message {
	m := message{Role: role, Parts: []part{}}
	if text != "" {
		m.Parts = append(m.Parts, part{Type: "text", Content: clip(text)})
	}
	for _, call := range calls {
		m.Parts = append(m.Parts, part{Type: "tool_call", ID: call.ID, Name: call.Name, Arguments: clip(call.Arguments)})
	}
	return m
}

func encode(messages ...message) string {
	text, _ := json.Marshal(messages) // They hold only strings.
	return string(text)
}
