// Package llmtest serves scripted models over the real OpenAI protocol, with the faults that providers have. A test
// passes a Model (its own function, a Script or a Chain) to Start, and uses the server's URL or Client.
package llmtest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"sandchain/internal/llm"
)

// ModelName is the chat model that a Server lists.
const ModelName = "test-model"

// Model answers requests. It is called concurrently.
type Model func(Request) Reply

// Request is a chat request as it arrived.
type Request struct {
	Role     string `json:"-"`
	Model    string
	Stream   bool
	Messages []Message
	Tools    []struct{ Function struct{ Name string } }
	// Params holds every top-level field of the body.
	Params map[string]json.RawMessage `json:"-"`
	Header http.Header                `json:"-"`
}

// Message is one message of a Request.
type Message struct {
	Role string
	// Content is the message's text, and Images the number of its pictures.
	Content          string                             `json:"-"`
	Images           int                                `json:"-"`
	ToolCalls        []map[string]json.RawMessage       `json:"tool_calls"`
	ToolCallID       string                             `json:"tool_call_id"`
	ReasoningDetails []struct{ Text, Signature string } `json:"reasoning_details"`
}

// UnmarshalJSON reads a message whose content is a string, or a list of text and pictures.
func (m *Message) UnmarshalJSON(data []byte) error {
	type fields Message
	content := gjson.GetBytes(data, "content")
	for _, part := range content.Array() {
		switch {
		case !part.IsObject():
			m.Content += part.String()
		case part.Get("type").String() == "image_url":
			m.Images++
		default:
			m.Content += part.Get("text").String()
		}
	}
	return json.Unmarshal(data, (*fields)(m))
}

// Images counts the pictures in all the messages.
func (r Request) Images() int {
	n := 0
	for _, m := range r.Messages {
		n += m.Images
	}
	return n
}

// Prompt returns the text of all the messages.
func (r Request) Prompt() string {
	var texts []string
	for _, m := range r.Messages {
		texts = append(texts, m.Content)
	}
	return strings.Join(texts, "\n")
}

// PromptTokens counts the prompt's tokens, at four bytes each.
func (r Request) PromptTokens() int { return len(r.Prompt())/4 + 1 }

// MaxTokens returns the limit on the reply, under either of its names, or zero if there is none.
func (r Request) MaxTokens() int {
	n, _ := strconv.Atoi(string(r.Params["max_tokens"]) + string(r.Params["max_completion_tokens"]))
	return n
}

// Last returns the last message.
func (r Request) Last() Message { return r.Messages[len(r.Messages)-1] }

// ToolNames lists the tools offered, in order.
func (r Request) ToolNames() []string {
	var names []string
	for _, t := range r.Tools {
		names = append(names, t.Function.Name)
	}
	return names
}

// Server is a model's endpoint on loopback. It keeps the requests that it was sent.
type Server struct {
	// URL is the base URL, ending in /v1.
	URL string

	model    Model
	mux      *http.ServeMux
	closing  chan struct{}
	mu       sync.Mutex
	requests []Request
}

// Start serves model until the test ends.
func Start(t testing.TB, model Model) *Server {
	mux := http.NewServeMux()
	s := &Server{model: model, mux: mux, closing: make(chan struct{})}
	mux.HandleFunc("POST /v1/chat/completions", s.chat)
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": "test-embedding"}, {"id": ModelName}}})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		close(s.closing)
		server.Close()
	})
	s.URL = server.URL + "/v1"
	return s
}

// Client returns a new client of the server.
func (s *Server) Client() *llm.Client { return llm.New(llm.Config{BaseURL: s.URL, Model: ModelName}) }

// Requests returns the chat requests so far from one role, or from all if role is empty.
func (s *Server) Requests(role string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return role != "" && r.Role != role })
}

func (s *Server) chat(w http.ResponseWriter, r *http.Request) {
	req := Request{Role: r.Header.Get(llm.RoleHeader), Header: r.Header}
	body, err := io.ReadAll(r.Body)
	if err != nil || json.Unmarshal(body, &req) != nil || json.Unmarshal(body, &req.Params) != nil || len(req.Messages) == 0 {
		Error(http.StatusBadRequest, "the body is not a chat request").writeError(w)
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, req)
	s.mu.Unlock()
	if problem := req.problem(); problem != "" {
		Error(http.StatusBadRequest, problem).writeError(w)
		return
	}

	reply := s.model(req)
	pause := func(d time.Duration) {
		select {
		case <-time.After(d):
		case <-r.Context().Done():
		case <-s.closing:
		}
	}
	pause(reply.Delay)
	switch {
	case reply.Status != 0:
		reply.writeError(w)
	case req.Stream && !reply.Whole:
		reply.writeStream(w, req, pause)
	case reply.Break == 0:
		reply.writeWhole(w, req)
	}
	switch reply.Break {
	case Stall:
		pause(time.Hour)
	case Reset:
		panic(http.ErrAbortHandler)
	}
}

// problem returns why a real provider would reject the request's tool calls and results, or "" if they are valid.
func (r Request) problem() string {
	open := map[string]bool{}
	for _, m := range r.Messages {
		if m.Role == "tool" {
			if !open[m.ToolCallID] {
				return "a result answers no call"
			}
			delete(open, m.ToolCallID)
		} else if len(open) > 0 {
			break
		}
		for _, call := range m.ToolCalls {
			var id string
			var function struct{ Arguments string }
			if json.Unmarshal(call["id"], &id) != nil || json.Unmarshal(call["function"], &function) != nil || !json.Valid([]byte(function.Arguments)) {
				return "a call is malformed"
			}
			open[id] = true
		}
	}
	if len(open) > 0 {
		return "a call has no result"
	}
	return ""
}
