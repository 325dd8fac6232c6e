package llm

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"sandchain/pkg/event"
)

var errFiltered = errors.New("the provider's content filter withheld the reply")

// call is the state of one Client.Chat across its HTTP attempts.
//
// If a provider's error points at something in the request, such as an unsupported parameter, the request is adjusted
// and sent again. Otherwise it is retried as it is. An adjustment is kept for later calls only if the provider stated
// the restriction explicitly and the adjusted request was answered. Even then it applies to the same tenant alone, and
// expires.
type call struct {
	client *Client
	at     endpoint
	req    Request
	key    modelKey
	log    *slog.Logger

	// caps is what the next attempt is prepared with.
	caps capabilities
	// adjusted sums the adjustments of this call.
	adjusted adjustment
	// isOllama is set if Ollama's native API answered, and contextKnown if the context's size is not just the default.
	isOllama, contextKnown bool
	// resent is set once a request was repeated unchanged, to see whether its error would pass.
	resent bool
}

func (c *Client) newCall(ctx context.Context, at endpoint, req Request) *call {
	key := modelKey{tenant: req.Tenant, base: at.base, model: at.model}
	isOllama, ollamaContext := c.probeOllama(ctx, at)
	configured := c.cfg.ContextTokens
	if configured == 0 && !isOllama {
		configured = c.listedContext(ctx, at)
	}
	learned, _ := c.learned.get(key, c.now())
	return &call{
		client: c, at: at, req: req, key: key,
		log:      c.cfg.Logger.With("tenant", req.Tenant, "role", req.Role, "model", at.model),
		caps:     learned.merge(capabilities{contextTokens: lowerLimit(cmp.Or(configured, DefaultContextTokens), ollamaContext)}),
		isOllama: isOllama, contextKnown: configured > 0 || ollamaContext > 0,
	}
}

// run makes attempts until the request is answered or cannot be.
func (c *call) run(ctx context.Context) (Reply, error) {
	var spent event.Tokens
	retries := retrier{sleep: c.client.sleep}
	for {
		sent, trimmed := c.caps.prepare(c.req)
		got := &accumulator{req: c.req}
		err := c.send(ctx, sent, got)
		if err == nil {
			reply := got.reply(sent)
			spent = spent.Plus(reply.Tokens)
			reply.Model, reply.Tokens = c.at.model, spent
			reply.NoTools = hasTools(c.req) && !hasTools(sent)
			switch {
			case strings.HasPrefix(got.finish, "content_filter"):
				// Azure can flag text after it has streamed it.
				got.retract()
				return Reply{Tokens: spent}, errFiltered
			case c.adjustToReply(got, sent):
			case reply.Text == "" && len(reply.Calls) == 0:
				err = ErrEmpty
			default:
				c.succeeded(trimmed)
				return reply, nil
			}
		}
		if err != nil && !c.adjustToError(err, sent) {
			if err := retries.wait(ctx, err); err != nil {
				return Reply{Tokens: spent}, err
			}
		}
		got.retract()
	}
}

// adjustToReply reports whether a whole reply shows that the request must be changed and sent again, and changes it.
func (c *call) adjustToReply(got *accumulator, sent Request) bool {
	switch {
	case !c.contextKnown && ollamaCutPrompt(got, sent):
		c.log.Warn("Ollama seems to have cut a prompt: set SANDCHAIN_CONTEXT_TOKENS to the size of its context")
		c.contextKnown = true
		c.adjust(adjustment{change: capabilities{contextTokens: ollamaDefaultContext}})
	case got.finish == "length" && hasLimit(c.req) && !c.caps.isReasoningModel && (got.reasoned || mostlyHidden(got, sent)):
		// Reasoning used up the token limit, so raise it. A model that just wrote too much keeps its limit.
		c.adjust(newAdjustment(capabilities{isReasoningModel: true}, got.reasoned))
	default:
		return false
	}
	return true
}

// mostlyHidden reports whether a reply that reached its limit shows at most a quarter of the tokens that it took.
func mostlyHidden(got *accumulator, sent Request) bool {
	spent := int(got.usage.CompletionTokens)
	// A count may leave reasoning out. JSON that is cut short is of no use, so there the count is not relied on.
	if spent == 0 || hasSchema(sent) {
		spent = sent.MaxTokens
	}
	return got.visibleTokens() == 0 || got.visibleTokens() < spent/4
}

// adjustToError reports whether err calls for another attempt at once, and changes the request for it.
func (c *call) adjustToError(err error, sent Request) bool {
	response, ok := errors.AsType[*APIError](err)
	if !ok {
		return false
	}
	a, ok := diagnose(response, sent, c.caps)
	if response.status == http.StatusRequestEntityTooLarge && a.stated == (capabilities{}) && !c.resent {
		// One 413 that gives no limit may be a proxy's transient error, and is no reason to cut the prompt.
		c.resent = true
		return true
	}
	if !ok && response.status == http.StatusInternalServerError && hasImages(sent) {
		// Some servers crash on a picture and give no reason. The first such error may be an outage, and is only retried.
		a, ok, c.resent = giveUpImages(response, sent), c.resent, true
	}
	if ok {
		c.adjust(a)
	}
	return ok
}

func (c *call) adjust(a adjustment) {
	c.caps = c.caps.merge(a.change)
	c.adjusted = adjustment{change: c.adjusted.change.merge(a.change), stated: c.adjusted.stated.merge(a.stated)}
}

// succeeded logs what it took to get an answer, and keeps what the provider stated for the tenant's later calls.
func (c *call) succeeded(trimmed bool) {
	if stated := c.adjusted.stated; stated != (capabilities{}) {
		expires := c.client.learned.update(c.key, c.client.now(), stated.merge)
		c.log.Warn("adjusting this tenant's model calls to what the provider accepts", "change", stated.String(), "until", expires)
	}
	if c.adjusted.change != c.adjusted.stated {
		c.log.Warn("adjusted one model call to get an answer", "change", c.adjusted.change.String())
	}
	if trimmed {
		c.log.Info("trimmed a prompt to fit the model's context", "prompt_tokens", EstimateTokens(c.req), "context_tokens", c.caps.contextTokens)
	}
}
