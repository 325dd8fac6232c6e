package gateway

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

	"github.com/gin-gonic/gin"

	"sandchain/internal/chain"
	"sandchain/internal/llm"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// An OpenAI client names no conversation: it sends the whole chat each time. So each question's event has a
// digest of the chat's questions as its source, by which the next one finds it, and with it the workspace.

const (
	maxTranscriptBytes = 24 << 10
	maxQuotedBytes     = 6 << 10
)

func (r completionRequest) source(key store.Key, turns []turn) string {
	digest := sha256.New()
	writeQuoted(digest, key.ID)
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

// findThread returns the conversation that holds exactly the earlier turns, or "" if none does.
func (g *Gateway) findThread(c *gin.Context, r completionRequest, earlier []turn) (string, error) {
	if len(earlier) == 0 {
		return "", nil
	}
	ctx := c.Request.Context()
	runs, err := g.Store.Conversations.LastQuestions(ctx, tenant(c), r.source(caller(c), earlier), 8)
	for _, run := range runs {
		var answer event.Answer
		result, err := g.Store.Events.Result(ctx, run)
		if err == nil {
			err = result.Decode(&answer)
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

// submitChat asks the last question. A chat that was edited, or begun elsewhere, gets a new conversation,
// with its earlier turns quoted and their files stored again.
func (g *Gateway) submitChat(c *gin.Context, r completionRequest) (run store.Run, err error) {
	last := len(r.turns) - 1
	conversation, err := g.findThread(c, r, r.turns[:last])
	if err != nil {
		return run, err
	}
	unseen := r.turns[last:]
	if conversation == "" {
		conversation, unseen = strings.ToLower(rand.Text()), r.turns
		defer func() {
			if err != nil {
				_ = g.Store.Workspaces.Delete(context.WithoutCancel(c.Request.Context()), tenant(c), conversation) // There may be none.
			}
		}()
	}
	for _, t := range unseen {
		for _, f := range t.files {
			if _, err := g.storeFile(c.Request.Context(), tenant(c), conversation, f.name, bytes.NewReader(f.content)); err != nil {
				return run, err
			}
		}
	}
	message := r.turns[last].question()
	if instructions := strings.TrimSpace(strings.Join(r.instructions, "\n\n")); instructions != "" {
		message += "\n\nStanding instructions:\n" + instructions
	}
	message += transcript(unseen[:len(unseen)-1], min(maxTranscriptBytes, g.Limits.MessageBytes-len(message)))
	return g.submit(c, r.source(caller(c), r.turns), rand.Text(), event.ChatRequested, event.ChatRequest{Message: message, Conversation: conversation})
}

// transcript quotes as many of the latest turns as fit in room.
func transcript(turns []turn, room int) string {
	const heading = "\n\nThe chat before this question, for context:"
	quoted := ""
	for _, t := range slices.Backward(turns) {
		next := "\n" + t.role + ":\n" + chain.Fence("", llm.Clip(linkTarget.ReplaceAllString(t.question(), "]"), maxQuotedBytes))
		if len(heading)+len(next)+len(quoted) > room {
			break
		}
		quoted = next + quoted
	}
	if quoted == "" {
		return ""
	}
	return heading + quoted
}
