package llm

import (
	"cmp"
	"context"
	"errors"
	"net"
	"regexp"
	"time"
)

// This file reads an endpoint's list of models, to pick a model when none is set and to find the size of its context.

const listTimeout = 10 * time.Second

// listedModel is an entry in the list. Each provider has its own name for the size of the context.
type listedModel struct {
	ID   string `json:"id"`
	Meta struct {
		Context int `json:"n_ctx"` // llama.cpp
	} `json:"meta"`
	MaxModelLen   int `json:"max_model_len"`  // vLLM
	ContextLength int `json:"context_length"` // OpenRouter
}

func (c *Client) listModels(ctx context.Context, at endpoint) ([]listedModel, error) {
	var list struct{ Data []listedModel }
	err := c.api(at).Get(ctx, "models", nil, &list)
	return list.Data, err
}

var notForChat = regexp.MustCompile(`(?i)embed|rerank|whisper|\btts\b|moderation|dall-e`)

// firstModel returns the name of the first chat model in the list.
func (c *Client) firstModel(ctx context.Context, at endpoint) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	models, _ := c.listed.get(at.base, c.now())
	for retries := (retrier{sleep: c.sleep}); len(models) == 0; {
		var err error
		if models, err = c.listModels(ctx, at); err == nil {
			break
		}
		if err := retries.wait(ctx, err); err != nil {
			return "", err
		}
	}
	for _, m := range models {
		if m.ID != "" && !notForChat.MatchString(m.ID) {
			c.listed.set(at.base, c.now(), models)
			return m.ID, nil
		}
	}
	return "", errors.New("it holds no chat model")
}

// listedContext returns the size of the model's context according to the list, or zero if it is not to be had there.
func (c *Client) listedContext(ctx context.Context, at endpoint) int {
	models, known := c.listed.get(at.base, c.now())
	// The lists of OpenAI and Azure give no sizes.
	if !known && at.url.Host != openAIHost && at.azureDeployment() == "" {
		ctx, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		var err error
		if models, err = c.listModels(ctx, at); !mayPass(err) {
			c.listed.set(at.base, c.now(), models)
		}
	}
	for _, m := range models {
		if size := cmp.Or(m.Meta.Context, m.MaxModelLen, m.ContextLength); m.ID == at.model && size >= minTokens {
			return size
		}
	}
	return 0
}

// mayPass reports whether err comes from a server that is down or busy, and so says nothing about what it serves.
func mayPass(err error) bool {
	if e, ok := errors.AsType[*APIError](err); ok {
		return e.retryable()
	}
	_, unreachable := errors.AsType[net.Error](err)
	return unreachable || errors.Is(err, context.Canceled)
}
