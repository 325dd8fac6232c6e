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
)

// RoleHeader names the calling role on each request, for the logs and routing rules of a model gateway.
const RoleHeader = "Sandchain-Role"

const (
	longestSilence = 30 * time.Second
	maxBodyBytes   = 32 << 20
)

var (
	errStalled = errors.New("it stopped sending before the reply was whole")
	errDropped = errors.New("the connection broke before the reply was whole")
	errNotChat = errors.New("its reply is not a chat completion: check OPENAI_API_BASE, which usually ends in /v1")
)

// send makes one attempt. It returns nil only if got holds a whole reply.
func (c *Client) send(ctx context.Context, at endpoint, params openai.ChatCompletionNewParams, streamed bool, got *collector) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// Reading a long prompt, or thinking, can take minutes. Once words flow, a silence is a fault.
	patience := c.cfg.Timeout
	if streamed {
		patience /= 2
	}
	watchdog := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer watchdog.Stop()

	var res *http.Response
	err := c.api(at).Post(ctx, "chat/completions", params, &res, option.WithHeader(RoleHeader, got.req.Role))
	if err == nil {
		defer func() { _ = res.Body.Close() }()
		err = read(res.Body, got, func() { watchdog.Reset(min(longestSilence, c.cfg.Timeout/4)) })
	}
	if err != nil && errors.Is(context.Cause(ctx), errStalled) {
		return errStalled
	}
	return err
}

// read goes by the body's first byte, since servers ignore the stream parameter and mislabel their replies.
func read(body io.Reader, got *collector, progress func()) error {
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

func readWhole(r io.Reader, got *collector) error {
	data, err := io.ReadAll(r)
	if err != nil {
		return errDropped
	}
	if err := embeddedRefusal(data); err != nil {
		return err
	}
	var whole struct {
		Choices []struct {
			Message      openai.ChatCompletionChunkChoiceDelta
			FinishReason string `json:"finish_reason"`
		}
		Usage openai.CompletionUsage
	}
	if json.Unmarshal(data, &whole) != nil || whole.Choices == nil {
		return errNotChat
	}
	got.count(whole.Usage)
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
func readStream(r io.Reader, got *collector, progress func()) error {
	events := ssestream.NewDecoder(&http.Response{Body: io.NopCloser(r)})
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if len(data) == 0 {
			continue
		}
		if string(data) == "[DONE]" {
			return nil
		}
		if err := embeddedRefusal(data); err != nil {
			return err
		}
		var chunk openai.ChatCompletionChunk
		if err := json.Unmarshal(data, &chunk); err != nil {
			return fmt.Errorf("its stream holds a chunk that is not JSON: %w", err)
		}
		got.count(chunk.Usage)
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
