package llm

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/tidwall/gjson"
)

// This file sends one chat request, and reads its reply as a stream or as plain JSON.

// RoleHeader names the calling role (an agent, such as planner) on each request, for the logs and routing rules of a
// model gateway.
const RoleHeader = "Sandchain-Role"

const (
	maxSilence   = 30 * time.Second
	maxBodyBytes = 32 << 20
)

var (
	errStalled = errors.New("it stopped sending before the reply was whole")
	errDropped = errors.New("the connection broke before the reply was whole")
	errNotChat = errors.New("its reply is not a chat completion: check OPENAI_API_BASE, which usually ends in /v1")
)

// send makes one attempt. It returns nil only if got holds a whole reply.
func (c *call) send(ctx context.Context, sent Request, got *accumulator) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	first, between := c.stallTimeouts(sent)
	watchdog := time.AfterFunc(first, func() { cancel(errStalled) })
	defer watchdog.Stop()

	var res *http.Response
	err := c.client.api(c.at).Post(ctx, "chat/completions", c.caps.params(c.at.model, sent), &res, option.WithHeader(RoleHeader, sent.Role))
	if err == nil {
		defer func() { _ = res.Body.Close() }()
		if res.Header.Get("Server") == "llama.cpp" {
			// It pauses every reply while it reads a new request's prompt, which on a processor can take minutes.
			between = c.client.cfg.Timeout
		}
		err = read(res.Body, got, func() { watchdog.Reset(between) })
	}
	if err == nil && got.finish == "error" {
		return errDropped
	}
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return errStalled
	}
	return err
}

// stallTimeouts returns how long to wait for the first piece of a reply, and between pieces, before trying again.
func (c *call) stallTimeouts(sent Request) (first, between time.Duration) {
	timeout := c.client.cfg.Timeout
	switch {
	case c.isOllama:
		// Ollama is silent while a request is queued and while it writes a tool call. A retry would start both again.
		return timeout, timeout
	case !c.caps.supports(stream):
		return timeout, timeout
	case hasTools(sent):
		// Other servers, too, hold a tool call back until it is whole.
		return timeout / 2, timeout / 2
	}
	// Reading a long prompt, or reasoning, can take minutes. Once text has begun, a silence is a fault.
	return timeout / 2, min(maxSilence, timeout/4)
}

// read tells JSON from a stream by the first byte, since servers ignore the stream parameter and mislabel their replies.
func read(body io.Reader, got *accumulator, progress func()) error {
	r := bufio.NewReader(io.LimitReader(body, maxBodyBytes))
	first, err := r.Peek(1)
	for err == nil && len(bytes.TrimSpace(first)) == 0 {
		_, _ = r.Discard(1)
		first, err = r.Peek(1)
	}
	switch {
	case err != nil:
		return errDropped
	case first[0] == '<':
		return errNotChat
	case first[0] == '{':
		return readWhole(r, got)
	}
	return readStream(r, got, progress)
}

func readWhole(r io.Reader, got *accumulator) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return errDropped
	}
	if err := embeddedAPIError(data); err != nil {
		return err
	}
	var whole struct {
		Choices []struct {
			Message      openai.ChatCompletionChunkChoiceDelta
			FinishReason string `json:"finish_reason"`
		}
		Usage       openai.CompletionUsage
		Fingerprint string `json:"system_fingerprint"`
	}
	if json.Unmarshal(data, &whole) != nil || whole.Choices == nil {
		return errNotChat
	}
	got.addMetadata(whole.Usage, whole.Fingerprint)
	if len(whole.Choices) > 0 {
		choice := whole.Choices[0]
		for i := range choice.Message.ToolCalls {
			choice.Message.ToolCalls[i].Index = int64(i)
		}
		got.add(choice.Message, choice.FinishReason)
	}
	return nil
}

// readStream uses the library's decoder but not its Stream, which reports a stream cut short as a success.
func readStream(r io.Reader, got *accumulator, progress func()) error {
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(r)})
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if len(data) == 0 {
			continue
		}
		if string(data) == "[DONE]" {
			return nil
		}
		if err := embeddedAPIError(data); err != nil {
			return err
		}
		var chunk openai.ChatCompletionChunk
		if err := json.Unmarshal(data, &chunk); err != nil {
			return fmt.Errorf("its stream holds a chunk that is not JSON: %w", err)
		}
		got.addMetadata(chunk.Usage, gjson.GetBytes(data, "system_fingerprint").String())
		if len(chunk.Choices) > 0 && got.add(chunk.Choices[0].Delta, chunk.Choices[0].FinishReason) {
			progress()
		}
		if got.enough() {
			return nil
		}
	}
	if got.finish == "" {
		return errDropped
	}
	return nil
}
