package llmtest

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

// Ollama configures a fake Ollama server, which silently cuts a prompt that is longer than its context.
type Ollama struct {
	// ContextTokens is the size to which a prompt is cut, with no error.
	ContextTokens int
	// ToolCallTime is how long the stream is silent while a tool call is written.
	ToolCallTime time.Duration
	// BehindProxy hides the native API.
	BehindProxy bool
}

// Start serves m until the test ends. m sees the prompt as it was cut; Requests has it as it was sent.
func (o Ollama) Start(t testing.TB, m Model) *Server {
	var loaded atomic.Bool
	s := Start(t, func(r Request) Reply {
		loaded.Store(true)
		r = o.cut(r)
		reply := m(r)
		reply.Silence, reply.PromptTokens, reply.Fingerprint = o.ToolCallTime, r.PromptTokens(), "fp_ollama"
		return reply
	})
	if o.BehindProxy {
		return s
	}
	s.mux.HandleFunc("POST /api/generate", func(w http.ResponseWriter, _ *http.Request) {
		loaded.Store(true)
		writeJSON(w, http.StatusOK, object{"model": ModelName, "done": true, "done_reason": "load"})
	})
	s.mux.HandleFunc("GET /api/ps", func(w http.ResponseWriter, _ *http.Request) {
		models := []object{{"name": "another:latest", "context_length": 2048}}
		if loaded.Load() {
			models = append(models, object{"name": ModelName + ":latest", "context_length": o.ContextTokens})
		}
		writeJSON(w, http.StatusOK, object{"models": models})
	})
	return s
}

// cut drops the oldest messages but the system's, and then the start of the last.
func (o Ollama) cut(r Request) Request {
	r.Messages = slices.Clone(r.Messages)
	for r.PromptTokens() > o.ContextTokens {
		i := slices.IndexFunc(r.Messages, func(m Message) bool { return m.Role != "system" })
		if i < 0 || i == len(r.Messages)-1 {
			last := &r.Messages[len(r.Messages)-1]
			last.Content = last.Content[min(4*(r.PromptTokens()-o.ContextTokens), len(last.Content)):]
			break
		}
		r.Messages = slices.Delete(r.Messages, i, i+1)
	}
	return r
}
