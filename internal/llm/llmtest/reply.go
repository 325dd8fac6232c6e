package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
)

// Break is a way for a reply to stop halfway.
type Break int

// The breaks: the response ends as if whole, the connection is reset, or nothing more is sent.
const (
	Drop Break = iota + 1
	Reset
	Stall
)

// Reply is what a fake Model answers, and how the server delivers it. The zero Reply is a complete reply with empty
// content.
type Reply struct {
	Text string
	// Calls are interleaved in a stream.
	Calls []Call
	// Truncated gives "length" as the reason for finishing.
	Truncated bool
	Delay     time.Duration
	Break     Break
	// Whole answers a request for a stream with plain JSON.
	Whole bool
	// Status, if set, makes this an error whose message is Text, or whose whole body is Body.
	Status     int
	Body       string
	RetryAfter string

	// Finish, if set, is the reason for finishing.
	Finish string
	// Silence comes in a stream between the text and the calls.
	Silence time.Duration
	// Preamble holds deltas that a stream sends before the text.
	Preamble []map[string]any
	// HiddenTokens are counted in the total of the usage, and nowhere else.
	HiddenTokens int
	// PromptTokens, if set, replaces the count of the prompt.
	PromptTokens int
	Fingerprint  string
}

// Call is a tool call. Arguments need not be JSON, nor Name a tool.
type Call struct {
	Name, Arguments string
	Extra           map[string]any
}

// RunCode returns a reply that calls code_interpreter once for each program.
func RunCode(programs ...string) Reply {
	var r Reply
	for _, code := range programs {
		r.Calls = append(r.Calls, Call{Name: "code_interpreter", Arguments: encode(object{"code": code})})
	}
	return r
}

// Error returns a reply that is an HTTP error in OpenAI's shape.
func Error(status int, message string) Reply { return Reply{Status: status, Text: message} }

type object = map[string]any

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(data)
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = fmt.Fprint(w, encode(v))
}

func (r Reply) writeError(w http.ResponseWriter) {
	if r.RetryAfter != "" {
		w.Header().Set("Retry-After", r.RetryAfter)
	}
	if r.Body != "" {
		w.WriteHeader(r.Status)
		_, _ = fmt.Fprint(w, r.Body)
		return
	}
	writeJSON(w, r.Status, object{"error": object{"message": r.Text, "type": "invalid_request_error", "param": nil, "code": nil}})
}

func (r Reply) finish() string {
	switch {
	case r.Finish != "":
		return r.Finish
	case r.Truncated:
		return "length"
	case len(r.Calls) > 0:
		return "tool_calls"
	}
	return "stop"
}

func (r Reply) usage(req Request) object {
	in, out := cmp.Or(r.PromptTokens, req.PromptTokens()), len(r.Text)/4+1
	return object{"prompt_tokens": in, "completion_tokens": out, "total_tokens": in + out + r.HiddenTokens}
}

func (r Reply) call(req Request, i int, arguments string) object {
	c := r.Calls[i]
	call := object{"id": fmt.Sprintf("call_%d_%d", len(req.Messages), i), "type": "function", "function": object{"name": c.Name, "arguments": arguments}}
	maps.Copy(call, c.Extra)
	return call
}

func (r Reply) writeWhole(w http.ResponseWriter, req Request) {
	var calls []object
	for i, c := range r.Calls {
		calls = append(calls, r.call(req, i, c.Arguments))
	}
	writeJSON(w, http.StatusOK, object{
		"id": "chatcmpl-test", "object": "chat.completion", "model": req.Model, "system_fingerprint": r.Fingerprint, "usage": r.usage(req),
		"choices": []object{{"index": 0, "finish_reason": r.finish(), "message": object{"role": "assistant", "content": r.Text, "tool_calls": calls}}},
	})
}

func (r Reply) writeStream(w http.ResponseWriter, req Request, pause func(time.Duration)) {
	w.Header().Set("Content-Type", "text/event-stream")
	send := func(data string) {
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}
	chunk := func(usage any, choices ...object) string {
		return encode(object{"id": "chatcmpl-test", "object": "chat.completion.chunk", "model": req.Model, "system_fingerprint": r.Fingerprint, "choices": append([]object{}, choices...), "usage": usage})
	}
	deltas := r.deltas(req)
	if r.Break != 0 {
		deltas = deltas[:len(deltas)/2+1]
	}
	firstCall := slices.IndexFunc(deltas, func(delta object) bool { return delta["tool_calls"] != nil })
	for i, delta := range deltas {
		if i == firstCall {
			pause(r.Silence)
		}
		send(chunk(nil, object{"index": 0, "delta": delta, "finish_reason": nil}))
	}
	if r.Break != 0 {
		return
	}
	send(chunk(nil, object{"index": 0, "delta": object{}, "finish_reason": r.finish()}))
	if req.Params["stream_options"] != nil {
		send(chunk(r.usage(req)))
	}
	send("[DONE]")
}

func (r Reply) deltas(req Request) []object {
	deltas := append([]object{{"role": "assistant", "content": ""}}, r.Preamble...)
	for _, piece := range pieces(r.Text) {
		deltas = append(deltas, object{"content": piece})
	}
	var arguments [][]string
	rounds := 0
	for i, c := range r.Calls {
		call := r.call(req, i, "")
		call["index"] = i
		deltas = append(deltas, object{"tool_calls": []object{call}})
		arguments = append(arguments, pieces(c.Arguments))
		rounds = max(rounds, len(arguments[i]))
	}
	for n := range rounds {
		for i, all := range arguments {
			if n < len(all) {
				deltas = append(deltas, object{"tool_calls": []object{{"index": i, "function": object{"arguments": all[n]}}}})
			}
		}
	}
	return deltas
}

func pieces(text string) []string {
	var all []string
	runes := []rune(text)
	for piece := range slices.Chunk(runes, max(5, len(runes)/16)) {
		all = append(all, string(piece))
	}
	return all
}
