package llm

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/openai/openai-go/v3/option"
)

// minEmbeddedBytes is the length below which a text cannot be too long for a model.
const minEmbeddedBytes = 100

var inputTooLong = regexp.MustCompile(`(?i)too (large|long)|context (length|size|window)|(less|fewer) than \d+ tokens|maximum.*tokens`)

// Embed returns a vector for each text, from the Config's Model, and that model's name.
// A text that is too long for the model is embedded by its start.
func (c *Client) Embed(ctx context.Context, texts []string) (model string, vectors [][]float32, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.cfg.Timeout)
	defer cancel()
	at, err := c.endpoint(ctx, "")
	if err == nil {
		vectors, err = c.embed(ctx, at, texts)
	}
	if err != nil {
		return "", nil, errors.New(embeddingSettings.Replace(at.wrapError(err).Error()))
	}
	return at.model, vectors, nil
}

// embeddingSettings rewrites an error that names the chat model's settings, so that it names the embedding model's.
var embeddingSettings = strings.NewReplacer(
	"SANDCHAIN_MODEL", "SANDCHAIN_EMBEDDING_MODEL",
	"OPENAI_API_BASE", "SANDCHAIN_EMBEDDING_API_BASE (or OPENAI_API_BASE)",
	"OPENAI_API_KEY", "SANDCHAIN_EMBEDDING_API_KEY (or OPENAI_API_KEY)")

func (c *Client) embed(ctx context.Context, at endpoint, texts []string) ([][]float32, error) {
	for retries := (retrier{sleep: c.sleep}); ; {
		var reply struct {
			Data []struct {
				Index     int
				Embedding []float32
			}
		}
		err := c.api(at).Post(ctx, "embeddings", map[string]any{"model": at.model, "input": texts}, &reply, option.WithHeader(RoleHeader, "embedding"))
		if err == nil && len(reply.Data) != len(texts) {
			return nil, fmt.Errorf("it gave %d vectors for %d texts", len(reply.Data), len(texts))
		}
		if err == nil {
			vectors := make([][]float32, len(texts))
			for i, item := range reply.Data {
				// Some servers answer out of order, and some give no index.
				if item.Index >= 0 && item.Index < len(vectors) && vectors[item.Index] == nil {
					i = item.Index
				}
				vectors[i] = item.Embedding
			}
			return vectors, nil
		}
		if response, ok := errors.AsType[*APIError](err); ok && response.status != 429 && inputTooLong.MatchString(response.message) &&
			(len(texts) > 1 || len(texts[0]) > minEmbeddedBytes) {
			return c.embedHalves(ctx, at, texts)
		}
		if err := retries.wait(ctx, err); err != nil {
			return nil, err
		}
	}
}

// embedHalves halves a batch until it finds the text that is too long, and then halves that.
func (c *Client) embedHalves(ctx context.Context, at endpoint, texts []string) ([][]float32, error) {
	if len(texts) == 1 {
		return c.embed(ctx, at, []string{strings.ToValidUTF8(texts[0][:len(texts[0])/2], "")})
	}
	head, err := c.embed(ctx, at, texts[:len(texts)/2])
	if err != nil {
		return nil, err
	}
	tail, err := c.embed(ctx, at, texts[len(texts)/2:])
	return append(head, tail...), err
}
