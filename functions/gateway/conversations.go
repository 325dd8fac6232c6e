package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"sandchain/internal/store"
	"sandchain/pkg/event"
)

const (
	conversationRemedy = "GET /v1/conversations lists them"
	maxExchanges       = 1000
	maxTitleLength     = 200
)

type conversationView struct {
	ID        string         `json:"id"`
	Title     string         `json:"title"`
	CreatedAt time.Time      `json:"created_at"`
	UpdatedAt time.Time      `json:"updated_at"`
	Exchanges []exchangeView `json:"exchanges,omitempty"`
}

// exchangeView is a question and its run, with the fields of runView.
type exchangeView struct {
	Run     string          `json:"run"`
	Message string          `json:"message"`
	AskedAt time.Time       `json:"asked_at"`
	Status  string          `json:"status"`
	Type    string          `json:"type,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
}

func viewConversation(c store.Conversation) conversationView {
	return conversationView{ID: c.Name, Title: c.Title, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt}
}

func (g *Gateway) listConversations(c *gin.Context) error {
	limit, err := pageSize(c)
	if err != nil {
		return err
	}
	found, err := g.Store.Conversations(c.Request.Context(), tenant(c), c.Query("cursor"), limit+1)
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

func (g *Gateway) getConversation(c *gin.Context) error {
	ctx, name := c.Request.Context(), c.Param("conversation")
	conversation, err := g.Store.Conversation(ctx, tenant(c), name)
	if err != nil {
		return missing(err, "conversation", name, conversationRemedy)
	}
	exchanges, err := g.Store.Exchanges(ctx, conversation, maxExchanges)
	if err != nil {
		return missing(err, "conversation", name, conversationRemedy)
	}
	view := viewConversation(conversation)
	for _, x := range exchanges {
		var question event.ChatRequest
		if err := x.Question.Decode(&question); err != nil {
			return err
		}
		shown := exchangeView{Run: x.RunID, Message: question.Message, AskedAt: x.Question.Time, Status: "running"}
		if x.Reply != nil {
			shown.Status, shown.Type, shown.Result = "done", x.Reply.Type, x.Reply.Data
		}
		view.Exchanges = append(view.Exchanges, shown)
	}
	return writeJSON(c, http.StatusOK, view)
}

func (g *Gateway) renameConversation(c *gin.Context) error {
	return g.titleConversation(c, g.Store.RenameConversation)
}

// openConversation lists a workspace as a conversation before any question, as when it begins with code or a file.
func (g *Gateway) openConversation(c *gin.Context) error {
	if err := checkName("conversation", c.Param("conversation")); err != nil {
		return err
	}
	return g.titleConversation(c, g.Store.OpenConversation)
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
	return missing(g.Store.DeleteConversation(c.Request.Context(), tenant(c), name), "conversation", name, conversationRemedy)
}
