package llm

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file reads a provider's error message to find what to change in the request: a feature to leave out, or a token
// limit to lower.

// adjustment is a change to a request that may get it past an error.
type adjustment struct {
	// change is applied to the remaining attempts of the call that failed.
	change capabilities
	// stated is the restriction that the provider explicitly reported, which alone may be kept for later calls. It is
	// zero if change is a guess.
	stated capabilities
}

// errorPattern recognizes the errors that are about one feature.
type errorPattern struct {
	feature feature
	label   string
	// mention matches the feature's name, and rejection a statement that it is not supported.
	mention, rejection *regexp.Regexp
	// usedBy reports whether a request has the feature.
	usedBy func(Request) bool
}

const (
	formatNames = `response.format|json.schema|json.object|json mode|structured.outputs?|grammar|output_config.format|output_format`

	rejectedBefore = `(unsupported|unrecognized|unknown) (request )?(param|parameter|value|argument|field|name)s?( supplied)?|(not|n't|that) support`
	rejectedAfter  = `not (\w+ly |yet )?(supported|enabled|permitted)|is unsupported|does not support|deprecated|enabled only|requires --`
)

// errorPatterns are tried in order. Where two match the same error, the second is the fallback for the first.
var errorPatterns = []errorPattern{
	newErrorPattern(temperature, "temperature", `temperature`, always),
	newErrorPattern(maxTokens, "max_tokens", `max_tokens`, hasLimit),
	newErrorPattern(maxCompletionTokens, "max_completion_tokens", `max_completion_tokens`, hasLimit),
	newErrorPattern(arrayBounds, "array bounds in schemas", `(min|max)_?Items`, hasArrayBounds),
	newErrorPattern(jsonSchema, "json_schema", formatNames, hasSchema),
	newErrorPattern(jsonObject, "json_object", formatNames, hasSchema),
	newErrorPattern(streamOptions, "stream_options", `stream_options|include_usage`, always),
	newErrorPattern(stream, "streaming", `stream|streaming`, always),
	newErrorPattern(reasoningFields, "reasoning sent back", `reasoning_content|reasoning_details|thinking.? block`, hasCalls),
	newErrorPattern(reasoningWithTools, "reasoning with tools", `reasoning.effort`, hasTools),
	newErrorPattern(toolChoice, "tool_choice", `tool.choice`, forbidsCalls),
	newErrorPattern(tools, "tools", `tools|tool.choice|tool.(use|calling)|toolConfig|function.calling|reasoning.effort`,
		func(r Request) bool { return hasTools(r) || hasCalls(r) }),
	newErrorPattern(systemRole, "system role",
		`system.? (role|messages?|prompts?|instructions?|with this model)|developer instructions?|support .system`, always),
}

func newErrorPattern(f feature, label, names string, usedBy func(Request) bool) errorPattern {
	name := `\b(` + names + `)\b`
	return errorPattern{
		feature: f, label: label, usedBy: usedBy,
		mention: regexp.MustCompile(`(?i)` + name),
		// The two halves are a few words apart at most, and in one sentence.
		rejection: regexp.MustCompile(`(?i)(` + rejectedBefore + `)\W+` + name + `|` + name + `[^\w.]+(\w+[^\w.]+){0,4}(` + rejectedAfter + `)`),
	}
}

func always(Request) bool           { return true }
func hasSchema(r Request) bool      { return r.Schema != nil }
func hasLimit(r Request) bool       { return r.MaxTokens != NoLimit }
func forbidsCalls(r Request) bool   { return r.NoToolCalls && hasTools(r) }
func hasTools(r Request) bool       { return len(r.Tools) > 0 }
func hasArrayBounds(r Request) bool { return hasSchema(r) && arrayBound.Match(r.Schema.JSON) }
func hasCalls(r Request) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return len(m.Calls) > 0 })
}

var (
	saysUnsupported = regexp.MustCompile(`(?i)unsupported|unrecognized|unknown.param|` + rejectedAfter)
	// badParameter tells a rejected parameter, which llama.cpp reports with status 500, from an outage.
	badParameter = regexp.MustCompile(`(?i)support|requires|unknown|unrecognized|invalid`)

	contextOverflow = regexp.MustCompile(`(?i)context.(length|size|window)|prompt is too long|too many (input )?tokens|input token count|max_model_len|maximum model length`)
	// overRateLimit matches a request that is larger than a whole minute's allowance, so that no wait helps.
	overRateLimit = regexp.MustCompile(`(?i)request too large`)
	contextLimit  = regexp.MustCompile(`(?i)(?:context (?:length|size|window) (?:is only |is |of |\()|tokens > |tokens allowed \(|` +
		`max_model_len=(?:max_total_tokens=)?|maximum model length of |\(TPM\): Limit )(\d[\d,]*)`)
	replyLimit           = regexp.MustCompile(`(?i)\bmax_(?:completion_)?tokens\b.{0,60}?(?:supports at most |less than or equal to \W?|\d > )(\d+)`)
	reasoningUsedUpLimit = regexp.MustCompile(`(?i)max_tokens or model output limit was reached`)
	limitRequired        = regexp.MustCompile(`(?i)\bmax_(completion_)?tokens\W+(is |field |msg\W+field )?(required|must be (set|specified|provided))|(missing|required)( \w+){0,2}\W+max_(completion_)?tokens`)
	// affordable matches OpenRouter's error when the credit left would not pay for a reply of the greatest length.
	affordable = regexp.MustCompile(`can only afford (\d+)`)
	// oneTool matches a path into one tool's description, such as tools[2].function.parameters.
	oneTool = regexp.MustCompile(`(?i)\btools[.\[]\d|schema for function`)
)

// minTokens is the least to which a limit is lowered. No model's is lower, so an error that says so is misread.
const minTokens = 512

// diagnose finds what to change after sent, which was prepared with caps, was answered with e.
// Each change that it returns restricts caps further, so a loop over it ends.
func diagnose(e *APIError, sent Request, caps capabilities) (adjustment, bool) {
	switch {
	case e.filtered:
		return adjustment{}, false
	case e.status == http.StatusTooManyRequests && !overRateLimit.MatchString(e.message):
		return adjustment{}, false
	case e.status == http.StatusUnauthorized || e.status == http.StatusForbidden:
		return adjustment{}, false
	case overRateLimit.MatchString(e.message) && contextLimit.MatchString(e.message), contextOverflow.MatchString(e.code + " " + e.message):
		return shrinkContext(e, sent, caps)
	case e.status == http.StatusPaymentRequired && !hasLimit(sent):
		limit := findLimit(affordable, e.message)
		return adjustment{change: capabilities{needsLimit: true, replyTokens: limit}}, limit > 0
	case blamesImages(e, sent):
		return giveUpImages(e, sent), true
	case e.status == http.StatusRequestEntityTooLarge:
		// The limit is on the body's size, so the reply keeps its tokens.
		limit := lowerLimit(caps.promptTokens, EstimateTokens(sent)) * 2 / 3
		return adjustment{change: capabilities{promptTokens: limit}}, limit >= minTokens
	}
	switch e.status {
	case http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity, http.StatusNotImplemented:
	case http.StatusInternalServerError:
		if !badParameter.MatchString(e.message) {
			return adjustment{}, false
		}
	default:
		return adjustment{}, false
	}
	if !caps.isReasoningModel && reasoningUsedUpLimit.MatchString(e.message) {
		return newAdjustment(capabilities{isReasoningModel: true}, !mayBeEcho(reasoningUsedUpLimit, sent)), true
	}
	if limit := findLimit(replyLimit, e.message); limit > 0 && limit < sent.MaxTokens {
		return newAdjustment(capabilities{replyTokens: limit}, !mayBeEcho(replyLimit, sent)), true
	}
	if !hasLimit(sent) && limitRequired.MatchString(e.message) {
		return newAdjustment(capabilities{needsLimit: true}, !mayBeEcho(limitRequired, sent)), true
	}
	if hasTools(sent) && oneTool.MatchString(e.param+" "+e.message) {
		// One tool's schema is at fault, which says nothing about the provider's tool calling.
		return adjustment{change: capabilities{unsupported: tools}}, true
	}
	if a, ok := dropFeature(e, sent, caps); ok || !hasImages(sent) {
		return a, ok
	}
	// A server that expects a string where the parts of a message are may not say so in any known words.
	return giveUpImages(e, sent), true
}

func newAdjustment(change capabilities, stated bool) adjustment {
	if stated {
		return adjustment{change: change, stated: change}
	}
	return adjustment{change: change}
}

// dropFeature gives up the first feature that e names, in its param field or else in its message.
func dropFeature(e *APIError, sent Request, caps capabilities) (adjustment, bool) {
	for _, text := range []string{e.param, e.message} {
		for _, p := range errorPatterns {
			// A schema's bounds are part of response_format, so only the message tells the two apart.
			named := p.mention.MatchString(text) || p.feature == arrayBounds && p.mention.MatchString(e.message)
			if !named || !caps.supports(p.feature) || !p.usedBy(sent) {
				continue
			}
			stated := p.mention.MatchString(e.param) && saysUnsupported.MatchString(e.code+" "+e.message) ||
				p.rejection.MatchString(e.message) && !p.mayBeEcho(sent)
			// If no tools were offered, the error is about the earlier calls in this one conversation.
			stated = stated && (p.feature != tools || hasTools(sent))
			return newAdjustment(capabilities{unsupported: p.feature}, stated), true
		}
	}
	return adjustment{}, false
}

// shrinkContext lowers the context to the size that e gives. If it gives none, or the request seemed to fit in it,
// the token estimate was too low for this prompt, and a third is taken off.
func shrinkContext(e *APIError, sent Request, caps capabilities) (adjustment, bool) {
	reply := sent.MaxTokens
	if !hasLimit(sent) {
		reply = caps.replyBudget(NoLimit)
	}
	size := min(caps.contextTokens, EstimateTokens(sent)+reply)
	a := adjustment{change: capabilities{contextTokens: size * 2 / 3}}
	limit := findLimit(contextLimit, e.message)
	if limit > 0 && limit < size {
		a.change.contextTokens = limit
	}
	if limit < caps.contextTokens && !mayBeEcho(contextLimit, sent) {
		a.stated.contextTokens = limit
	}
	return a, a.change.contextTokens >= minTokens
}

// findLimit returns the number of tokens that pattern captures in message, or zero if there is no plausible one.
func findLimit(pattern *regexp.Regexp, message string) int {
	if m := pattern.FindStringSubmatch(message); m != nil {
		if n, err := strconv.Atoi(strings.ReplaceAll(m[1], ",", "")); err == nil && n >= minTokens {
			return n
		}
	}
	return 0
}

// mayBeEcho reports whether the conversation itself matches pattern. Errors often quote the request, so a match in
// the error may then be a user's words and not the provider's.
func mayBeEcho(pattern *regexp.Regexp, sent Request) bool {
	matches := func(text string) bool { return pattern.MatchString(strings.Join(strings.Fields(text), " ")) }
	return slices.ContainsFunc(sent.Messages, func(m Message) bool {
		return matches(m.Text) || slices.ContainsFunc(m.Calls, func(c Call) bool { return matches(c.Name + " " + c.Arguments) })
	})
}

// mayBeEcho reports whether an error about p's feature may be quoting sent. A system prompt names tools as a matter of
// course, so there only a whole rejection counts, which a user's instructions could hold.
func (p errorPattern) mayBeEcho(sent Request) bool {
	conversation := slices.DeleteFunc(slices.Clone(sent.Messages), func(m Message) bool { return m.From == System })
	return mayBeEcho(p.rejection, sent) || mayBeEcho(p.mention, Request{Messages: conversation})
}
