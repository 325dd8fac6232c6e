package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
)

const (
	openAIHost = "api.openai.com"
	openAIBase = "https://" + openAIHost + "/v1"
)

// ErrNoModel is the error of every call when the Config names no endpoint.
var ErrNoModel = errors.New("no model is set: set OPENAI_API_BASE, OPENAI_API_KEY and SANDCHAIN_MODEL for any " +
	"OpenAI-compatible endpoint, or start with `make run`, which serves a small local model")

// endpoint is the URL, key and model that one call uses.
type endpoint struct {
	base, key, model string
	url              *url.URL
}

// endpoint works out and validates the endpoint for a role (an agent, such as planner). If no model is set, it picks
// the first chat model that the server lists.
func (c *Client) endpoint(ctx context.Context, role string) (endpoint, error) {
	at := endpoint{base: c.cfg.BaseURL, key: c.cfg.APIKey, model: cmp.Or(c.cfg.RoleModels[role], c.cfg.Model)}
	if c.cfg.Resolve != nil {
		base, key, model, err := c.cfg.Resolve(ctx)
		if err != nil {
			return endpoint{}, err
		}
		at = endpoint{base: base, key: key, model: cmp.Or(c.cfg.RoleModels[role], model, c.cfg.Model)}
	}
	at.base, at.key = strings.TrimSpace(at.base), strings.TrimSpace(at.key)
	if at.base == "" && at.key == "" {
		return endpoint{}, ErrNoModel
	}
	if strings.ContainsFunc(at.key, unicode.IsControl) {
		return endpoint{}, errors.New("OPENAI_API_KEY holds a line break or another control character")
	}
	at.base = cmp.Or(at.base, openAIBase)
	u, err := url.Parse(at.base)
	if err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return endpoint{}, errors.New("OPENAI_API_BASE is not an http or https URL: it should look like http://127.0.0.1:11434/v1")
	}
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/chat/completions")
	at.url = u
	if at.model == "" && u.Host == openAIHost {
		at.model = DefaultModel
	}
	at.model = cmp.Or(at.model, at.azureDeployment())
	if at.model == "" {
		first, err := c.firstModel(ctx, at)
		if err != nil {
			return at, fmt.Errorf("SANDCHAIN_MODEL is not set, and asking for the list of models failed: %w", err)
		}
		at.model = first
	}
	return at, nil
}

// azureDeployment returns the deployment that a URL of Azure's older form names, or "" for any other URL.
func (at endpoint) azureDeployment() string {
	_, name, _ := strings.Cut(at.url.Path, "/openai/deployments/")
	return name
}

// api returns the library's client for an endpoint. It avoids openai.NewClient,
// which would add keys and headers from the environment.
func (c *Client) api(at endpoint) *openai.Client {
	base := *at.url
	base.User, base.RawQuery = nil, ""
	options := []option.RequestOption{
		option.WithHTTPClient(c.http),
		option.WithBaseURL(base.String()),
		option.WithMaxRetries(0),
		option.WithMiddleware(readAPIError),
	}
	if at.key != "" {
		options = append(options, option.WithAPIKey(at.key))
	}
	// At such a URL, Azure takes a key in a header of its own, and only an Entra ID token (a JWT) as a bearer token.
	if at.key != "" && at.azureDeployment() != "" && !strings.HasPrefix(at.key, "eyJ") {
		options = append(options, option.WithHeader("Api-Key", at.key))
	}
	for name, values := range at.url.Query() {
		options = append(options, option.WithQuery(name, values[0]))
	}
	return &openai.Client{Options: options}
}

// wrapError names the endpoint in an error, and takes out the key, which providers often quote.
func (at endpoint) wrapError(err error) error {
	if at.url == nil {
		return err
	}
	who := "the model"
	if at.model != "" {
		who += " " + at.model
	}
	who += fmt.Sprintf(" at %s://%s%s", at.url.Scheme, at.url.Host, at.url.Path)
	if errors.Is(err, ErrEmpty) {
		return fmt.Errorf("%s failed: %w", who, ErrEmpty)
	}
	text := err.Error()
	if at.key != "" {
		// A placeholder such as "x" is hidden only where it stands alone.
		pattern := regexp.QuoteMeta(strings.ToValidUTF8(at.key, ""))
		if len(at.key) < 8 {
			pattern = `\b` + pattern + `\b`
		}
		text = regexp.MustCompile(pattern).ReplaceAllLiteralString(text, "[key]")
	}
	return fmt.Errorf("%s failed: %s", who, Clip(strings.Join(strings.Fields(text), " "), 600))
}
