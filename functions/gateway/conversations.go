package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

const (
	conversationRemedy = "GET /v1/conversations lists them"
	maxExchanges       = 1000
	maxTitleLength     = 200
)

type conversationView struct {
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	// NextCursor is set on a page of one conversation that has earlier exchanges.
	NextCursor string `json:"next_cursor,omitempty"`
}

// exchangeView is a question and its run, with the fields of runView.
type exchangeView struct {
	Run     string    `json:"run"`
	Message string    `json:"message"`
	AskedAt time.Time `json:"asked_at"`
	Status  string    `json:"status"`
	Type    string    `json:"type,omitempty"`
}

func viewConversation(c store.Conversation) conversationView {
	return conversationView{ID: c.Name, Title: c.Title, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt}
}

func (g *Gateway) listConversations(c *gin.Context) error {
	limit, err := pageSize(c)
	if err != nil {
		return err
	}
	found, err := g.Store.Conversations.List(c.Request.Context(), tenant(c), c.Query("cursor"), limit+1)
	if err != nil {
		return badCursor(err)
	}
	found, next := paged(found, limit, func(last store.Conversation) string { return last.Name })
	views := make([]conversationView, len(found))
	for i, conversation := range found {
		views[i] = viewConversation(conversation)
	}
	return writeJSON(c, http.StatusOK, gin.H{"conversations": views, "next_cursor": next})
}

func badCursor(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return badRequest(`the parameter "cursor" names nothing in this list: pass the next_cursor of the page before, or start again without one`)
	}
	return err
}

// getConversation reads one exchange at a time, as the client takes them: together they can be gigabytes.
func (g *Gateway) getConversation(c *gin.Context) error {
	ctx, name := c.Request.Context(), c.Param("conversation")
	limit, err := pageSize(c)
	if err != nil {
		return err
	}
	if c.Query("limit") == "" {
		limit = maxExchanges
	}
	conversation, err := g.Store.Conversations.Get(ctx, tenant(c), name)
	if err != nil {
		return missing(err, "conversation", name, conversationRemedy)
	}
	runs, err := g.Store.Conversations.Questions(ctx, conversation, c.Query("cursor"), limit+1)
	if err != nil {
		return badCursor(err)
	}
	view := viewConversation(conversation)
	if runs, view.NextCursor = paged(runs, limit, func(last store.Run) string { return last.ID }); len(runs) == 0 {
		return writeJSON(c, http.StatusOK, view)
	}
	err = streamJSON(c, http.StatusOK, func(w io.Writer) error {
		return writeWithMember(w, view, "exchanges", func() error {
			separator := "["
			for _, run := range slices.Backward(runs) {
				_, _ = io.WriteString(w, separator)
				if err := g.writeExchange(ctx, w, run); err != nil {
					return err
				}
				separator = ","
			}
			_, err := io.WriteString(w, "]")
			return err
		})
	})
	return missing(err, "conversation", name, conversationRemedy)
}

func (g *Gateway) writeExchange(ctx context.Context, w io.Writer, run store.Run) error {
	var question event.ChatRequest
	asked, err := g.Store.Events.Request(ctx, run)
	if err == nil {
		err = asked.Decode(&question)
	}
	if err != nil {
		return err
	}
	view := exchangeView{Run: run.ID, Message: question.Message, AskedAt: asked.Time, Status: "running"}
	if !run.Done() {
		encoded, err := jsontext.Marshal(view)
		if err == nil {
			_, err = w.Write(encoded)
		}
		return err
	}
	result, err := g.Store.Events.ResultHead(ctx, run)
	if err != nil {
		return err
	}
	view.Status, view.Type = "done", result.Type
	return g.writeWithResult(ctx, w, view, result)
}

func (g *Gateway) renameConversation(c *gin.Context) error {
	return g.titleConversation(c, g.Store.Conversations.Rename)
}

// openConversation lists a workspace as a conversation before any question, as when it begins with code or a file.
func (g *Gateway) openConversation(c *gin.Context) error {
	if err := checkName("conversation", c.Param("conversation")); err != nil {
		return err
	}
	return g.titleConversation(c, g.Store.Conversations.Open)
}

func (g *Gateway) titleConversation(c *gin.Context, save func(ctx context.Context, tenant, name, title string) error) error {
	const rule = `the field "title" must be one line of 1 to %d characters`
	body, err := readBody(c, 16<<10, problemf(http.StatusRequestEntityTooLarge, rule, maxTitleLength))
	if err != nil {
		return err
	}
	var newTitle string
	if err := decodeFields(body, map[string]any{"title": &newTitle}); err != nil {
		return err
	}
	if newTitle = strings.TrimSpace(newTitle); newTitle == "" || !isPlain(newTitle) || utf8.RuneCountInString(newTitle) > maxTitleLength {
		return badRequest(rule, maxTitleLength)
	}
	name := c.Param("conversation")
	if err := save(c.Request.Context(), tenant(c), name, newTitle); err != nil {
		return missing(err, "conversation", name, conversationRemedy)
	}
	return g.getConversation(c)
}

func (g *Gateway) deleteConversation(c *gin.Context) error {
	name := c.Param("conversation")
	c.Status(http.StatusNoContent)
	defer g.Runtime.AfterDelete(c.Request.Context())
	return missing(g.Store.Conversations.Delete(c.Request.Context(), tenant(c), name), "conversation", name, conversationRemedy)
}
