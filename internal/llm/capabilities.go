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
	toolChoice
	tools
	systemRole
	images
)

const (
	defaultReplyTokens = 2048
	// reasoningTokens is added to the reply's limit for a model whose reasoning counts against it.
	reasoningTokens = 8192
	// A request with NoLimit keeps reservedReplyTokens of the context free. If the provider insists on a limit, it is
	// sent generousReplyTokens at most.
	reservedReplyTokens = 8192
	generousReplyTokens = 32000
)

// capabilities holds the known restrictions of a model. The zero value means that it accepts any request.
type capabilities struct {
	unsupported feature
	// These limit a prompt and its reply together, a prompt, and a reply. Zero means no limit.
	contextTokens, promptTokens, replyTokens int
	// isReasoningModel is set for a model whose reasoning counts against the reply's limit.
	isReasoningModel bool
	// needsLimit is set for a provider that refuses a request with no limit on the reply.
	needsLimit bool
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
		needsLimit:       c.needsLimit || other.needsLimit,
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
	if !c.supports(images) {
		parts = append(parts, "no pictures")
	}
	if c.needsLimit {
		parts = append(parts, "a limit on every reply")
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

// replyBudget returns how many tokens of the context are kept for the reply, given a Request.MaxTokens.
func (c capabilities) replyBudget(asked int) int {
	if asked == NoLimit {
		asked = reservedReplyTokens
	}
	budget := min(cmp.Or(asked, defaultReplyTokens), c.contextTokens/4)
	if c.isReasoningModel {
		budget = min(budget+reasoningTokens, c.contextTokens/2)
	}
	return lowerLimit(budget, c.replyTokens)
}

// prepare returns req in a form that the model accepts, and whether its prompt had to be trimmed for that.
// c.contextTokens must be set.
func (c capabilities) prepare(req Request) (prepared Request, trimmed bool) {
	if !c.supports(images) {
		req.Messages = withoutImages(req.Messages)
	}
	if !c.supports(tools) {
		req.Tools, req.Messages = nil, callsAsText(req.Messages)
	}
	reply := c.replyBudget(req.MaxTokens)
	budget := lowerLimit(c.contextTokens-reply, c.promptTokens)
	trimmed = EstimateTokens(req) > budget
	req.Messages = trim(req, budget)
	if !c.supports(systemRole) && len(req.Messages) > 0 && req.Messages[0].From == System {
		req.Messages[0].From = User
	}
	req.Messages = mergeUserMessages(req.Messages)
	switch {
	case req.MaxTokens != NoLimit:
		req.MaxTokens = reply
	case c.needsLimit:
		free := max(c.contextTokens-EstimateTokens(req), reply)
		req.MaxTokens = min(free, cmp.Or(c.replyTokens, generousReplyTokens))
	}
	return req, trimmed
}
