package openai

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"hash"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"sandchain/internal/chain"
	"sandchain/internal/llm"
	"sandchain/internal/service"
	"sandchain/pkg/event"
)

// An OpenAI client names no conversation: it sends the whole chat each time. So each question's event has a
// digest of the chat's questions as its source, by which the next one finds it, and with it the workspace.

const (
	maxTranscriptBytes = 24 << 10
	maxQuotedBytes     = 6 << 10
)

func (r completionRequest) source(caller service.Caller, turns []turn) string {
	digest := sha256.New()
	writeQuoted(digest, caller.KeyID)
	writeQuoted(digest, r.User)
	for _, t := range turns {
		if t.role == "user" {
			writeQuoted(digest, t.text)
			for _, f := range t.files {
				fmt.Fprintf(digest, "%q%x", f.name, sha256.Sum256(f.content))
			}
		}
	}
	return fmt.Sprintf("/v1/chat/completions/%x", digest.Sum(nil)[:16])
}

// writeQuoted writes what strconv.Quote returns, in pieces, as the whole can be four times as long as text.
func writeQuoted(digest hash.Hash, text string) {
	var quoted []byte
	digest.Write([]byte{'"'})
	for text != "" {
		end := min(len(text), 4096)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		quoted, text = strconv.AppendQuote(quoted[:0], text[:end]), text[end:]
		digest.Write(quoted[1 : len(quoted)-1])
	}
	digest.Write([]byte{'"'})
}

var linkTarget = regexp.MustCompile(`\]\([^)\s]*\)`)

// wording leaves out what may differ between an answer and a client's copy: links, which were signed, and spacing.
func wording(answer string) string {
	var words strings.Builder
	for word := range strings.FieldsSeq(linkTarget.ReplaceAllString(answer, "]")) {
		words.WriteString(word)
		words.WriteByte(' ')
	}
	return words.String()
}

// findConversation returns the conversation that holds exactly the earlier turns, or "" if none does.
func (h handler) findConversation(ctx context.Context, caller service.Caller, r completionRequest, earlier []turn) (string, error) {
	if len(earlier) == 0 {
		return "", nil
	}
	runs, err := h.Conversations.LastQuestions(ctx, caller, r.source(caller, earlier), 8)
	for _, run := range runs {
		var answer event.Answer
		result, _, err := h.Runs.Result(ctx, run)
		if err == nil {
			err = h.Runs.Decode(ctx, result, &answer)
		}
		if err != nil {
			return "", err
		}
		if answer.Answer != "" && wording(chain.WithSources(answer)) == wording(earlier[len(earlier)-1].text) {
			return run.Workspace, nil
		}
	}
	return "", err
}

// submit asks the last question. A chat that was edited, or begun elsewhere, gets a new conversation,
// with its earlier turns quoted and their files stored again.
func (h handler) submit(ctx context.Context, caller service.Caller, r completionRequest) (run service.Run, err error) {
	last := len(r.turns) - 1
	conversation, err := h.findConversation(ctx, caller, r, r.turns[:last])
	if err != nil {
		return run, err
	}
	unseen := r.turns[last:]
	if conversation == "" {
		conversation, unseen = strings.ToLower(rand.Text()), r.turns
		defer func() {
			if err != nil {
				_ = h.Workspaces.Delete(context.WithoutCancel(ctx), caller, conversation) // There may be none.
			}
		}()
	}
	for _, t := range unseen {
		for _, f := range t.files {
			if _, err := h.Workspaces.Upload(ctx, caller, conversation, f.name, bytes.NewReader(f.content)); err != nil {
				return run, err
			}
		}
	}
	message, instructions := r.turns[last].question(), strings.TrimSpace(strings.Join(r.instructions, "\n\n"))
	message += transcript(unseen[:len(unseen)-1], min(maxTranscriptBytes, h.Limits.MessageBytes-len(message)))
	return h.Runs.Start(ctx, caller, service.Identity{Source: r.source(caller, r.turns), ID: rand.Text()},
		event.ChatRequested, event.ChatRequest{Message: message, Conversation: conversation, Instructions: instructions})
}

// transcript quotes as many of the latest turns as fit in maxBytes.
func transcript(turns []turn, maxBytes int) string {
	const heading = "\n\nThe chat before this question, for context:"
	quoted := ""
	for _, t := range slices.Backward(turns) {
		next := "\n" + t.role + ":\n" + chain.Fence("", llm.Clip(linkTarget.ReplaceAllString(t.question(), "]"), maxQuotedBytes))
		if len(heading)+len(next)+len(quoted) > maxBytes {
			break
		}
		quoted = next + quoted
	}
	if quoted == "" {
		return ""
	}
	return heading + quoted
}
