package llmtest

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
)

// This file builds fake models for tests, and wraps them to imitate the ways in which providers fail.

// Script gives its replies in turn, and then repeats the last.
func Script(replies ...Reply) Model {
	var n atomic.Int64
	return func(Request) Reply { return replies[min(int(n.Add(1)), len(replies))-1] }
}

// With returns a model in which other answers the requests of one role (an agent, such as critic), and m the rest.
func (m Model) With(role string, other Model) Model {
	return func(r Request) Reply {
		if r.Role == role {
			return other(r)
		}
		return m(r)
	}
}

// After gives the faults in turn before it lets m answer.
func (m Model) After(faults ...Reply) Model {
	var n atomic.Int64
	return func(r Request) Reply {
		if i := int(n.Add(1)); i <= len(faults) {
			return faults[i-1]
		}
		return m(r)
	}
}

// Rejecting refuses any request that holds one of the parameters.
func (m Model) Rejecting(params ...string) Model {
	return func(r Request) Reply {
		for _, name := range params {
			if r.Params[name] != nil {
				return Error(http.StatusBadRequest, fmt.Sprintf("Unsupported parameter: '%s' is not supported with this model.", name))
			}
		}
		return m(r)
	}
}

// RejectingImages refuses any request that holds a picture, as a model that reads only text does.
func (m Model) RejectingImages() Model {
	return func(r Request) Reply {
		if r.Images() > 0 {
			return Error(http.StatusBadRequest, "This model does not support image input.")
		}
		return m(r)
	}
}

// IgnoringTools accepts tools but never shows them to m, as a chat template without tool calling does.
func (m Model) IgnoringTools() Model {
	return func(r Request) Reply {
		r.Tools = nil
		return m(r)
	}
}

// DemandingEcho puts an unknown field on each tool call, and refuses a conversation that has lost it.
func (m Model) DemandingEcho() Model {
	signature := object{"vendor": object{"signature": "c2lnbmVk"}}
	return func(r Request) Reply {
		for _, message := range r.Messages {
			for _, call := range message.ToolCalls {
				if string(call["extra_content"]) != encode(signature) {
					return Error(http.StatusBadRequest, "A call is missing its signature.")
				}
			}
		}
		reply := m(r)
		reply.Calls = slices.Clone(reply.Calls)
		for i := range reply.Calls {
			reply.Calls[i].Extra = object{"extra_content": signature}
		}
		return reply
	}
}

// RequiringKey refuses any other key, and quotes it in the error.
func (m Model) RequiringKey(key string) Model {
	return func(r Request) Reply {
		if given := r.Header.Get("Authorization"); given != "Bearer "+key {
			return Error(http.StatusUnauthorized, "Incorrect API key provided: "+given)
		}
		return m(r)
	}
}

// WithContext refuses a prompt of more than so many tokens, at four bytes each.
func (m Model) WithContext(tokens int) Model {
	return func(r Request) Reply {
		if len(r.Prompt())/4 > tokens {
			return Error(http.StatusBadRequest, fmt.Sprintf("This model's maximum context length is %d tokens.", tokens))
		}
		return m(r)
	}
}

// Wrapped puts each text reply between two strings: prose, a fence or a <think> block.
func (m Model) Wrapped(before, after string) Model {
	return func(r Request) Reply {
		reply := m(r)
		if reply.Status == 0 && reply.Text != "" {
			reply.Text = before + reply.Text + after
		}
		return reply
	}
}
