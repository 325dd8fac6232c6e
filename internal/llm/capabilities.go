package llm

import (
	"cmp"
	"fmt"
	"strings"
)

// feature is an optional part of OpenAI's chat protocol, which a provider may not support. Features combine as a bit
// set.
type feature uint

const (
	temperature feature = 1 << iota
	maxTokens
	maxCompletionTokens
	arrayBounds // minItems and maxItems in a schema
	jsonSchema
	jsonObject
	streamOptions
	stream
	reasoningFields    // the model's earlier reasoning, sent back with its tool calls
	reasoningWithTools // without it, a request that offers tools sets reasoning_effort to "none"
	tools
	systemRole
)

const (
	defaultReplyTokens = 2048
	// reasoningTokens is added to the reply's limit for a model whose reasoning counts against it.
	reasoningTokens = 8192
)

// capabilities holds the known restrictions of a model. The zero value means that it accepts any request.
type capabilities struct {
	unsupported feature
	// These limit a prompt and its reply together, a prompt, and a reply. Zero means no limit.
	contextTokens, promptTokens, replyTokens int
	// isReasoningModel is set for a model whose reasoning counts against the reply's limit.
	isReasoningModel bool
}

func (c capabilities) supports(f feature) bool { return c.unsupported&f == 0 }

// merge returns capabilities with the restrictions of both c and other.
func (c capabilities) merge(other capabilities) capabilities {
	return capabilities{
		unsupported:      c.unsupported | other.unsupported,
		contextTokens:    lowerLimit(c.contextTokens, other.contextTokens),
		promptTokens:     lowerLimit(c.promptTokens, other.promptTokens),
		replyTokens:      lowerLimit(c.replyTokens, other.replyTokens),
		isReasoningModel: c.isReasoningModel || other.isReasoningModel,
	}
}

// lowerLimit returns the lower of two limits, of which zero means none.
func lowerLimit(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// String describes the restrictions, for the log.
func (c capabilities) String() string {
	var parts []string
	for _, p := range errorPatterns {
		if !c.supports(p.feature) {
			parts = append(parts, "no "+p.label)
		}
	}
	limit := func(what string, tokens int) {
		if tokens > 0 {
			parts = append(parts, fmt.Sprintf("%s of %d tokens", what, tokens))
		}
	}
	limit("a context", c.contextTokens)
	limit("prompts", c.promptTokens)
	limit("replies", c.replyTokens)
	if c.isReasoningModel {
		parts = append(parts, "extra tokens for reasoning")
	}
	return strings.Join(parts, ", ")
}

// prepare returns req in a form that the model accepts, and whether its prompt had to be trimmed for that.
// c.contextTokens must be set.
func (c capabilities) prepare(req Request) (prepared Request, trimmed bool) {
	req.MaxTokens = min(cmp.Or(req.MaxTokens, defaultReplyTokens), c.contextTokens/4)
	if c.isReasoningModel {
		req.MaxTokens = min(req.MaxTokens+reasoningTokens, c.contextTokens/2)
	}
	req.MaxTokens = lowerLimit(req.MaxTokens, c.replyTokens)
	if !c.supports(tools) {
		req.Tools, req.Messages = nil, callsAsText(req.Messages)
	}
	budget := lowerLimit(c.contextTokens-req.MaxTokens, c.promptTokens)
	trimmed = promptTokens(req) > budget
	req.Messages = trim(req, budget)
	if !c.supports(systemRole) && len(req.Messages) > 0 && req.Messages[0].From == System {
		req.Messages[0].From = User
	}
	req.Messages = mergeUserMessages(req.Messages)
	return req, trimmed
}
