package llmtest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

// This file imitates particular providers, as their documentation, source and bug reports describe them.

func jsonError(status int, body any) Reply { return Reply{Status: status, Body: encode(body)} }

func paramError(param, code, message string) Reply {
	return jsonError(http.StatusBadRequest, object{"error": object{"message": message, "type": "invalid_request_error", "param": param, "code": code}})
}

// OpenRouterError returns the error of a provider behind OpenRouter, whose own message is only in the metadata.
func OpenRouterError(status int, message string) Reply {
	raw := encode(object{"type": "error", "error": object{"type": "invalid_request_error", "message": message}})
	return jsonError(status, object{"error": object{
		"message": "Provider returned error", "code": status, "metadata": object{"raw": raw, "provider_name": "Anthropic"},
	}})
}

// AsClaudeOnOpenRouter rejects maxItems in a schema. Before a tool call it streams a signed block of reasoning in
// pieces, which must come back whole.
func (m Model) AsClaudeOnOpenRouter() Model {
	const signature = "c2lnbmVk"
	piece := func(field, value string) object {
		return object{"reasoning_details": []object{{"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0, field: value}}}
	}
	return func(r Request) Reply {
		if strings.Contains(string(r.Params["response_format"]), `"maxItems"`) {
			return OpenRouterError(http.StatusBadRequest, "output_config.format.schema: For 'array' type, property 'maxItems' is not supported")
		}
		for _, message := range r.Messages {
			for _, block := range message.ReasoningDetails {
				if block.Text != "This needs code." || block.Signature != signature {
					return OpenRouterError(http.StatusBadRequest, "messages.1.content.0: Invalid `signature` in `thinking` block")
				}
			}
		}
		reply := m(r)
		if len(reply.Calls) > 0 {
			reply.Preamble = []object{piece("text", "This needs"), piece("text", " code."), piece("signature", signature)}
		}
		return reply
	}
}

// AsGemini thinks for so many tokens before each reply. They count against the reply's limit, but appear neither in
// the stream nor in completion_tokens. It also demands each call's thought signature back.
func (m Model) AsGemini(thinkingTokens int) Model {
	m = m.DemandingEcho()
	return func(r Request) Reply {
		reply := m(r)
		reply.HiddenTokens = thinkingTokens
		if limit := r.MaxTokens(); limit > 0 && reply.Status == 0 && thinkingTokens+len(reply.Text)/4 > limit {
			// Gemini stops thinking just short of the limit, so the reply has a few words.
			return Reply{Text: reply.Text[:min(len(reply.Text)/2, 16)], Truncated: true, HiddenTokens: limit - 5}
		}
		return reply
	}
}

// GeminiRateLimit returns Gemini's 429, which has no Retry-After header. period is "Minute" or "Day".
func GeminiRateLimit(period, retryDelay string) Reply {
	return jsonError(http.StatusTooManyRequests, []object{{"error": object{
		"code": 429, "status": "RESOURCE_EXHAUSTED", "message": "You exceeded your current quota.",
		"details": []object{
			{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": []object{{"quotaId": "GenerateRequestsPer" + period + "PerProjectPerModel"}}},
			{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": retryDelay},
		},
	}}})
}

// AsGPT56 rejects max_tokens and temperature, and tools unless reasoning_effort is "none". While it reasons, a limit
// of less than 1,000 tokens is an error.
func (m Model) AsGPT56() Model {
	return func(r Request) Reply {
		reasons := string(r.Params["reasoning_effort"]) != `"none"`
		switch {
		case r.Params["max_tokens"] != nil:
			return paramError("max_tokens", "unsupported_parameter", "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
		case r.Params["temperature"] != nil:
			return paramError("temperature", "unsupported_value", "Unsupported value: 'temperature' does not support 0 with this model.")
		case reasons && len(r.Tools) > 0:
			return paramError("reasoning_effort", "", "Function tools with reasoning_effort are not supported for gpt-5.6 in /v1/chat/completions. "+
				"To use function tools, use /v1/responses or set reasoning_effort to 'none'.")
		case reasons && r.MaxTokens() > 0 && r.MaxTokens() < 1000:
			return Error(http.StatusBadRequest, "Could not finish the message because max_tokens or model output limit was reached.")
		}
		return m(r)
	}
}

// AsVLLM is vLLM started with a context of so many tokens, and with no parser for tool calls.
func (m Model) AsVLLM(contextTokens int) Model {
	return func(r Request) Reply {
		switch limit := r.MaxTokens(); {
		case len(r.Tools) > 0:
			return Error(http.StatusBadRequest, `"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set`)
		case limit > contextTokens:
			return paramError("max_tokens", "400", fmt.Sprintf("max_tokens=%d cannot be greater than max_model_len=%d. Please request fewer output tokens.", limit, contextTokens))
		case r.PromptTokens()+limit > contextTokens:
			return Error(http.StatusBadRequest, fmt.Sprintf("'max_tokens' or 'max_completion_tokens' is too large: %d. "+
				"This model's maximum context length is %d tokens and your request has %d input tokens.", limit, contextTokens, r.PromptTokens()))
		}
		return m(r)
	}
}

// StartAzure serves m as the Azure OpenAI deployment ModelName, at a URL of the form that has an api-version.
// The key must be in the api-key header. The content filter rejects a prompt that holds the word "forbidden".
func StartAzure(t testing.TB, m Model, key string) *Server {
	s := Start(t, func(r Request) Reply {
		switch {
		case r.Header.Get("Api-Key") != key:
			return Error(http.StatusUnauthorized, "Access token is missing or invalid.")
		case r.Params["stream_options"] != nil:
			return Error(http.StatusBadRequest, "Unrecognized request argument supplied: stream_options")
		case strings.Contains(string(r.Params["response_format"]), "json_schema"):
			return Error(http.StatusBadRequest, "response_format value as json_schema is enabled only for api versions 2024-08-01-preview and later")
		case slices.Contains(strings.Fields(r.Prompt()), "forbidden"):
			return paramError("prompt", "content_filter", "The response was filtered due to the prompt triggering Azure OpenAI's content management policy.")
		}
		return m(r)
	})
	const path = "/openai/deployments/" + ModelName
	s.mux.HandleFunc("POST "+path+"/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("api-version") {
			http.NotFound(w, r)
			return
		}
		s.chat(w, r)
	})
	s.URL = strings.TrimSuffix(s.URL, "/v1") + path + "?api-version=2024-06-01"
	return s
}
