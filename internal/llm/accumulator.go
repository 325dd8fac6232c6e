package llm

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"strings"
	"unicode"

	"github.com/openai/openai-go/v3"
	"github.com/tidwall/gjson"

	"sandchain/pkg/event"
)

// accumulator builds a model's reply from the chunks of one streamed response, keeping interleaved tool calls apart.
type accumulator struct {
	req Request

	text, reasoning     strings.Builder
	details             []map[string]any
	calls               []*Call
	byIndex             map[int64]*Call
	usage               openai.CompletionUsage
	finish, fingerprint string
	// reasoned is set if the reply or its token counts show that the model reasoned.
	reasoned bool
	// shown counts the bytes given to OnText.
	shown int
}

// add takes the next piece, and reports whether it held anything.
func (a *accumulator) add(delta openai.ChatCompletionChunkChoiceDelta, finish string) bool {
	a.finish = cmp.Or(finish, a.finish)
	extra := func(name string) gjson.Result { return gjson.Parse(delta.JSON.ExtraFields[name].Raw()) }
	a.reasoning.WriteString(extra("reasoning_content").String())
	details := extra("reasoning_details").Array()
	for _, detail := range details {
		a.addDetail(detail)
	}
	for _, piece := range delta.ToolCalls {
		a.addCall(piece)
	}
	a.text.WriteString(delta.Content + delta.Refusal)

	text, thought := stripThinking(a.text.String())
	thinking := extra("reasoning_content").String()+extra("reasoning").String() != "" || len(details) > 0
	a.reasoned = a.reasoned || thought || thinking
	if a.req.OnText != nil && len(text) > a.shown {
		a.req.OnText(text[a.shown:])
		a.shown = len(text)
	}
	return thinking || finish != "" || delta.Content != "" || len(delta.ToolCalls) > 0
}

// addDetail joins the pieces in which OpenRouter streams a block of reasoning. Claude signs the whole block, and
// rejects it if it comes back in pieces.
func (a *accumulator) addDetail(detail gjson.Result) {
	piece, ok := detail.Value().(map[string]any)
	if !ok {
		return
	}
	kind := detail.Get("type").String()
	field, joinable := map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}[kind]
	if joinable && len(a.details) > 0 {
		block := a.details[len(a.details)-1]
		index, _ := block["index"].(float64)
		if signature, _ := block["signature"].(string); block["type"] == kind && index == detail.Get("index").Float() && signature == "" {
			text, _ := block[field].(string)
			maps.DeleteFunc(piece, func(_ string, value any) bool { return value == nil })
			maps.Copy(block, piece)
			block[field] = text + detail.Get(field).String()
			return
		}
	}
	a.details = append(a.details, piece)
}

func (a *accumulator) addCall(piece openai.ChatCompletionChunkChoiceDeltaToolCall) {
	call := a.byIndex[piece.Index]
	// Some providers give every call the index 0, and only the id tells them apart.
	if call == nil || piece.ID != "" && piece.ID != call.ID && piece.Function.Name != "" {
		call = &Call{ID: piece.ID}
		if a.byIndex == nil {
			a.byIndex = map[int64]*Call{}
		}
		a.calls, a.byIndex[piece.Index] = append(a.calls, call), call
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

func (a *accumulator) addMetadata(usage openai.CompletionUsage, fingerprint string) {
	a.fingerprint = cmp.Or(fingerprint, a.fingerprint)
	if usage.PromptTokens+usage.CompletionTokens > 0 {
		// Gemini's reasoning shows only as the part of the total that is neither prompt nor completion.
		hidden := max(usage.TotalTokens-usage.PromptTokens-usage.CompletionTokens, 0)
		usage.CompletionTokens += hidden
		a.usage = usage
		a.reasoned = a.reasoned || hidden > 0 || usage.CompletionTokensDetails.ReasoningTokens > 0
	}
}

// visibleTokens estimates the size of the text and the tool calls that arrived.
func (a *accumulator) visibleTokens() int {
	n := textTokens(strings.TrimLeftFunc(a.text.String(), unicode.IsSpace))
	for _, call := range a.calls {
		n += textTokens(call.Arguments)
	}
	return n
}

// retract tells the caller to discard the text that it was given.
func (a *accumulator) retract() {
	if a.shown > 0 && a.req.OnRestart != nil {
		a.req.OnRestart()
	}
}

// enough reports whether the caller's Request.Enough accepts the text so far, so that the stream can be closed early.
func (a *accumulator) enough() bool {
	if a.req.Enough == nil || a.finish != "" || len(a.calls) > 0 {
		return false
	}
	text, _ := stripThinking(a.text.String())
	return a.req.Enough(text)
}

// reply returns the finished reply. If the provider gave no token counts, they are estimated from sent and the text.
func (a *accumulator) reply(sent Request) Reply {
	text, thought := stripThinking(a.text.String())
	if _, after, ok := strings.Cut(text, "\n</think>"); ok && !thought && !strings.Contains(text, "<think>") {
		// The chat template wrote the opening tag.
		text = after
	}
	reply := Reply{Text: strings.TrimSpace(text), Truncated: a.finish == "length"}
	for _, call := range a.calls {
		// Nine letters and digits suit the strictest provider.
		call.ID = cmp.Or(call.ID, rand.Text()[:9])
		call.Name = cmp.Or(call.Name, "unnamed")
		reply.Calls = append(reply.Calls, *call)
	}
	if len(a.calls) > 0 && (a.reasoning.Len() > 0 || len(a.details) > 0) {
		reply.Extra = Fields{}
		if a.reasoning.Len() > 0 {
			reply.Extra["reasoning_content"], _ = json.Marshal(a.reasoning.String())
		}
		if len(a.details) > 0 {
			reply.Extra["reasoning_details"], _ = json.Marshal(a.details)
		}
	}
	in, out := int(a.usage.PromptTokens), int(a.usage.CompletionTokens)
	if in+out == 0 {
		in, out = EstimateTokens(sent), Message{Text: a.reasoning.String() + a.text.String(), Calls: reply.Calls}.tokens()
	}
	reply.Tokens = event.Tokens{Calls: 1, PromptTokens: in, CompletionTokens: out, TotalTokens: in + out}
	return reply
}

// stripThinking drops a leading <think> block. The result for a longer text always extends the result for its start, so
// it is safe to stream.
func stripThinking(text string) (rest string, thought bool) {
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
