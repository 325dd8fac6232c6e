package llm

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Ollama cuts a prompt that is longer than its context and reports no error, and its OpenAI-compatible API can neither
// set the size of the context nor read it. So the client asks Ollama's native API.

const (
	ollamaDefaultContext = 4096
	ollamaFingerprint    = "fp_ollama"
	probeTimeout         = 3 * time.Second
)

// probeOllama reports whether the endpoint is Ollama, and if so the size of the model's context there, or zero if
// Ollama does not give it. It asks on every call, since Ollama may be restarted with another size.
func (c *Client) probeOllama(ctx context.Context, at endpoint) (isOllama bool, contextTokens int) {
	root := *at.url
	path, versioned := strings.CutSuffix(root.Path, "/v1")
	if _, known := c.notOllama.get(at.base, c.now()); known || !versioned || c.cfg.Resolve != nil || root.Host == openAIHost {
		return false, 0
	}
	root.Path, at.url = path+"/", &root
	isOllama, contextTokens = c.loadedContext(ctx, at)
	// A model that Ollama relays to its cloud is never loaded, and has its full context.
	if isOllama && contextTokens == 0 && !strings.HasSuffix(at.model, "cloud") {
		// The size is known only once the model is loaded, which a request with no prompt does. If that fails, so will
		// the chat request, which reports it.
		_ = c.api(at).Post(ctx, "api/generate", map[string]any{"model": at.model, "stream": false}, new([]byte))
		_, contextTokens = c.loadedContext(ctx, at)
	}
	key := modelKey{base: at.base, model: at.model}
	if last, _ := c.loggedContext.get(key, c.now()); contextTokens > 0 && contextTokens != last {
		c.loggedContext.set(key, c.now(), contextTokens)
		if contextTokens < cmp.Or(c.cfg.ContextTokens, DefaultContextTokens) {
			c.cfg.Logger.Warn("Ollama's context is small, so long prompts are trimmed: raise OLLAMA_CONTEXT_LENGTH", "model", at.model, "tokens", contextTokens)
		}
	}
	return isOllama, contextTokens
}

// loadedContext looks the model up in Ollama's list of loaded models.
func (c *Client) loadedContext(ctx context.Context, at endpoint) (isOllama bool, contextTokens int) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var body []byte
	err := c.api(at).Get(ctx, "api/ps", nil, &body)
	models := gjson.GetBytes(body, "models")
	if !models.IsArray() {
		// A server that is down or busy may yet turn out to be Ollama.
		if e, ok := errors.AsType[*APIError](err); err == nil || ok && !e.retryable() {
			c.notOllama.set(at.base, c.now(), struct{}{})
		}
		return false, 0
	}
	for _, m := range models.Array() {
		if strings.EqualFold(strings.TrimSuffix(m.Get("name").String(), ":latest"), strings.TrimSuffix(at.model, ":latest")) {
			return true, max(int(m.Get("context_length").Int()), 0)
		}
	}
	return true, 0
}

// ollamaCutPrompt reports whether the token count of a reply suggests that Ollama cut the prompt to its default
// context. It is the only sign where the native API is hidden by a proxy, or too old to give the size.
func ollamaCutPrompt(got *accumulator, sent Request) bool {
	counted := got.usage.PromptTokens
	return got.fingerprint == ollamaFingerprint && counted > 0 && counted <= ollamaDefaultContext && EstimateTokens(sent) > ollamaDefaultContext
}
