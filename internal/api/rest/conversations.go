package rest

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

const conversationRemedy = "GET /v1/conversations lists them"

type conversations struct{ *service.Service }

func (h conversations) mount(v1 gin.IRoutes) {
	v1.GET("/conversations", api.Handle(h.list))
	v1.GET("/conversations/:conversation", api.Handle(h.get))
	v1.PUT("/conversations/:conversation", h.setTitle(h.Conversations.Open))
	v1.PATCH("/conversations/:conversation", h.setTitle(h.Conversations.Rename))
	v1.DELETE("/conversations/:conversation", api.Handle(h.delete))
}

type conversationView struct {
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
	// NextCursor is set on a page of one conversation that has earlier exchanges.
	NextCursor string `json:"next_cursor,omitempty"`
}

func viewConversation(c service.Conversation) conversationView {
	return conversationView{ID: c.Name, Title: c.Title, CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt}
}

func (h conversations) list(c *gin.Context) error {
	page, err := readPage(c, listLimit)
	if err != nil {
		return err
	}
	found, next, err := h.Conversations.List(c.Request.Context(), auth.Caller(c), page)
	if err != nil {
		return err
	}
	views := make([]conversationView, len(found))
	for i, conversation := range found {
		views[i] = viewConversation(conversation)
	}
	return api.WriteJSON(c, http.StatusOK, gin.H{"conversations": views, "next_cursor": next})
}

// get streams a conversation's exchanges, each a question and its result.
func (h conversations) get(c *gin.Context) error {
	page, err := readPage(c, 1000)
	if err != nil {
		return err
	}
	ctx := c.Request.Context()
	conversation, err := h.Conversations.Get(ctx, auth.Caller(c), c.Param("conversation"))
	if err != nil {
		return service.WithRemedy(err, conversationRemedy)
	}
	runs, next, err := h.Conversations.Runs(ctx, conversation, page)
	if err != nil {
		return err
	}
	view := viewConversation(conversation)
	if view.NextCursor = next; len(runs) == 0 {
		return api.WriteJSON(c, http.StatusOK, view)
	}
	return service.WithRemedy(api.StreamJSON(c, http.StatusOK, func(w io.Writer) error {
		return api.WriteWithMember(w, view, "exchanges", func() error { return h.writeExchanges(ctx, w, runs) })
	}), conversationRemedy)
}

func (h conversations) writeExchanges(ctx context.Context, w io.Writer, runs []service.Run) error {
	separator := "["
	err := h.Conversations.EachExchange(ctx, runs, func(x service.Exchange) error {
		view := &struct {
			Run     string    `json:"run"`
			Message string    `json:"message"`
			AskedAt time.Time `json:"asked_at"`
			progress
		}{Run: x.RunID, Message: x.Message, AskedAt: x.AskedAt}
		_, _ = io.WriteString(w, separator)
		separator = ","
		return writeWithResult(ctx, w, h.Runs, x.Result, view, &view.progress)
	})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, "]")
	return err
}

// setTitle returns a handler that gives the title in the body to save, and replies with the conversation.
func (h conversations) setTitle(save func(ctx context.Context, caller service.Caller, name, title string) error) gin.HandlerFunc {
	return api.Handle(func(c *gin.Context) error {
		var title string
		if err := api.ReadFields(c, 16<<10, service.TooLarge.Errorf(service.TitleRule), map[string]any{"title": &title}); err != nil {
			return err
		}
		if err := save(c.Request.Context(), auth.Caller(c), c.Param("conversation"), title); err != nil {
			return service.WithRemedy(err, conversationRemedy)
		}
		return h.get(c)
	})
}

func (h conversations) delete(c *gin.Context) error {
	c.Status(http.StatusNoContent)
	return service.WithRemedy(h.Conversations.Delete(c.Request.Context(), auth.Caller(c), c.Param("conversation")), conversationRemedy)
}
