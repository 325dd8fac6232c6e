package llm

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strconv"
)

// feature is a part of the protocol that a request can do without.
type feature uint

const (
	temperature feature = 1 << iota
	maxTokens
	maxCompletionTokens
	jsonSchema
	jsonObject
	streamOptions
	stream
	tools
	systemRole
	reasoningFields
)

// complaints are tried in order. Where two share a pattern, the second feature stands in for the first.
var complaints = []struct {
	feature feature
	pattern *regexp.Regexp
	applies func(Request) bool
}{
	{temperature, words(`temperature`), always},
	{maxTokens, words(`max_tokens`), always},
	{maxCompletionTokens, words(`max_completion_tokens`), always},
	{jsonSchema, formatComplaint, hasSchema},
	{jsonObject, formatComplaint, hasSchema},
	{streamOptions, words(`stream_options|include_usage`), always},
	{stream, words(`stream|streaming`), always},
	{reasoningFields, words(`reasoning_content|reasoning_details`), hasCalls},
	{tools, words(`tools|tool.choice|tool.(use|calling)|function.calling`), func(r Request) bool { return len(r.Tools) > 0 || hasCalls(r) }},
	{systemRole, words(`system.? (role|messages?|prompts?|instructions?)|developer instructions?|support .system`), always},
}

var (
	formatComplaint = words(`response.format|json.schema|json.object|json mode|structured outputs?|grammar`)
	overflow        = regexp.MustCompile(`(?i)context.(length|size|window)|prompt is too long|too many (input )?tokens|input token count`)
	statedWindow    = regexp.MustCompile(`(?i)context (?:length|size|window) (?:is |of |\()(\d+)`)
)

func words(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)\b(` + pattern + `)\b`) }
func always(Request) bool                 { return true }
func hasSchema(r Request) bool            { return r.Schema != nil }
func hasCalls(r Request) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return len(m.Calls) > 0 })
}

const (
	defaultReplyTokens = 2048
	reasoningTokens    = 8192
	smallestWindow     = 512
)

// habit is what a model has shown about itself. It only ever narrows, so adapting to it ends.
type habit struct {
	refused feature
	// window is the size of the context, in the units of estimate.
	window int
	// reasons is set for a model that spends reply tokens on thinking.
	reasons bool
}

func (h habit) allows(f feature) bool { return h.refused&f == 0 }

// adapt gives up whatever err objects to in sent, and reports whether there was such a thing.
func (h *habit) adapt(err error, sent Request) bool {
	var r *refusal
	if !errors.As(err, &r) {
		return false
	}
	if r.status == http.StatusRequestEntityTooLarge || r.status != http.StatusTooManyRequests && overflow.MatchString(r.code+" "+r.message) {
		return h.shrink(r.message, sent)
	}
	switch r.status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity, http.StatusNotImplemented:
	case http.StatusInternalServerError:
		if !unsupported.MatchString(r.message) {
			return false
		}
	default:
		return false
	}
	for _, said := range []string{r.param, r.message} {
		for _, c := range complaints {
			if h.allows(c.feature) && c.applies(sent) && c.pattern.MatchString(said) {
				h.refused |= c.feature
				return true
			}
		}
	}
	return false
}

// unsupported tells a rejected parameter, which llama.cpp reports with status 500, from an outage.
var unsupported = regexp.MustCompile(`(?i)support|requires|unknown|unrecognized|invalid`)

func (h *habit) shrink(message string, sent Request) bool {
	size := min(h.window, promptTokens(sent)+sent.MaxTokens)
	window := size * 2 / 3
	if m := statedWindow.FindStringSubmatch(message); m != nil {
		if stated, _ := strconv.Atoi(m[1]); stated < size {
			window = stated
		}
	}
	if window < smallestWindow {
		return false
	}
	h.window = window
	return true
}

// shape returns req as this model can take it.
func (h habit) shape(req Request) Request {
	req.MaxTokens = min(cmp.Or(req.MaxTokens, defaultReplyTokens), h.window/4)
	if h.reasons {
		req.MaxTokens = min(req.MaxTokens+reasoningTokens, h.window/2)
	}
	if !h.allows(tools) {
		req.Tools, req.Messages = nil, spellOutCalls(req.Messages)
	}
	req.Messages = fit(req, h.window-req.MaxTokens)
	if !h.allows(systemRole) && len(req.Messages) > 0 && req.Messages[0].From == System {
		req.Messages[0].From = User
	}
	req.Messages = alternate(req.Messages)
	return req
}
