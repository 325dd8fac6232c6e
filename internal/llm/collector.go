package llm

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/tidwall/gjson"

	"sandchain/pkg/event"
)

// collector builds one attempt's reply from its pieces, keeping interleaved tool calls apart.
type collector struct {
	req Request

	text, reasoning strings.Builder
	details         []json.RawMessage
	calls           []*Call
	byIndex         map[int64]*Call
	usage           openai.CompletionUsage
	finish          string
	reasoned        bool
	// shown counts the bytes given to OnText.
	shown int
}

// add takes the next piece, and reports whether it held anything.
func (c *collector) add(delta openai.ChatCompletionChunkChoiceDelta, finish string) bool {
	c.finish = cmp.Or(finish, c.finish)
	extra := func(name string) gjson.Result { return gjson.Parse(delta.JSON.ExtraFields[name].Raw()) }
	c.reasoning.WriteString(extra("reasoning_content").String())
	for _, detail := range extra("reasoning_details").Array() {
		c.details = append(c.details, json.RawMessage(detail.Raw))
	}
	for _, piece := range delta.ToolCalls {
		c.addCall(piece)
	}
	c.text.WriteString(delta.Content + delta.Refusal)

	text, thought := withoutThoughts(c.text.String())
	thinking := extra("reasoning_content").String()+extra("reasoning").String() != ""
	c.reasoned = c.reasoned || thought || thinking
	if c.req.OnText != nil && len(text) > c.shown {
		c.req.OnText(text[c.shown:])
		c.shown = len(text)
	}
	return thinking || finish != "" || delta.Content != "" || len(delta.ToolCalls) > 0
}

func (c *collector) addCall(piece openai.ChatCompletionChunkChoiceDeltaToolCall) {
	call := c.byIndex[piece.Index]
	// Some providers give every call the index 0, and only the id tells them apart.
	if call == nil || piece.ID != "" && piece.ID != call.ID && piece.Function.Name != "" {
		call = &Call{ID: piece.ID}
		if c.byIndex == nil {
			c.byIndex = map[int64]*Call{}
		}
		c.calls, c.byIndex[piece.Index] = append(c.calls, call), call
	}
	call.Name = cmp.Or(call.Name, piece.Function.Name)
	if arguments := gjson.Get(piece.RawJSON(), "function.arguments"); arguments.IsObject() {
		call.Arguments = arguments.Raw
	} else {
		call.Arguments += arguments.String()
	}
	for name, field := range piece.JSON.ExtraFields {
		if raw := field.Raw(); raw != "" && raw != "null" {
			if call.Extra == nil {
				call.Extra = Fields{}
			}
			call.Extra[name] = json.RawMessage(raw)
		}
	}
}

func (c *collector) count(usage openai.CompletionUsage) {
	if usage.PromptTokens+usage.CompletionTokens > 0 {
		c.usage = usage
		c.reasoned = c.reasoned || usage.CompletionTokensDetails.ReasoningTokens > 0
	}
}

func (c *collector) enough() bool {
	if c.req.Enough == nil || c.finish != "" || len(c.calls) > 0 {
		return false
	}
	text, _ := withoutThoughts(c.text.String())
	return c.req.Enough(text)
}

func (c *collector) reply(sent Request) Reply {
	text, thought := withoutThoughts(c.text.String())
	if _, after, ok := strings.Cut(text, "\n</think>"); ok && !thought && !strings.Contains(text, "<think>") {
		// The chat template wrote the opening tag.
		text = after
	}
	reply := Reply{Text: strings.TrimSpace(text), Truncated: c.finish == "length"}
	for _, call := range c.calls {
		// Nine letters and digits suit the strictest provider.
		call.ID = cmp.Or(call.ID, rand.Text()[:9])
		call.Name = cmp.Or(call.Name, "unnamed")
		reply.Calls = append(reply.Calls, *call)
	}
	if len(c.calls) > 0 && (c.reasoning.Len() > 0 || len(c.details) > 0) {
		reply.Extra = Fields{}
		if c.reasoning.Len() > 0 {
			reply.Extra["reasoning_content"], _ = json.Marshal(c.reasoning.String())
		}
		if len(c.details) > 0 {
			reply.Extra["reasoning_details"], _ = json.Marshal(c.details)
		}
	}
	in, out := int(c.usage.PromptTokens), int(c.usage.CompletionTokens)
	if in+out == 0 {
		in, out = promptTokens(sent), Message{Text: c.reasoning.String() + c.text.String(), Calls: reply.Calls}.tokens()
	}
	reply.Tokens = event.Tokens{Calls: 1, PromptTokens: in, CompletionTokens: out, TotalTokens: in + out}
	return reply
}

// withoutThoughts drops a leading <think> block. As text grows, so does the result: nothing is taken back.
func withoutThoughts(text string) (said string, thought bool) {
	const opening, closing, space = "<think>", "</think>", " \t\r\n"
	text = strings.TrimLeft(text, space)
	if strings.HasPrefix(text, opening) {
		_, text, _ = strings.Cut(text, closing)
		return strings.TrimLeft(text, space), true
	}
	if strings.HasPrefix(opening, text) {
		return "", false
	}
	return text, false
}
