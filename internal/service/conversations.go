package service

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// TitleRule says what a conversation's title must be.
const TitleRule = `the field "title" must be one line of 1 to 200 characters`

// Conversations lists, reads, titles and deletes conversations. Asking a question is Runs.Submit.
type Conversations struct {
	store      *store.Store
	workspaces *Workspaces
}

// List returns the caller's conversations, the last used first.
func (c *Conversations) List(ctx context.Context, caller Caller, page Page) (_ []Conversation, next string, _ error) {
	return readPage(page, func(last Conversation) string { return last.Name }, func(cursor string, limit int) ([]Conversation, error) {
		return c.store.Conversations.List(ctx, caller.Tenant, cursor, limit)
	})
}

// Get returns one of the caller's conversations.
func (c *Conversations) Get(ctx context.Context, caller Caller, name string) (Conversation, error) {
	conversation, err := c.store.Conversations.Get(ctx, caller.Tenant, name)
	return conversation, notFound(err, "conversation", name)
}

// Runs returns the runs of a conversation's latest questions, in the order in which they were asked. The next page has earlier ones.
func (c *Conversations) Runs(ctx context.Context, conversation Conversation, page Page) (runs []Run, next string, err error) {
	runs, next, err = readPage(page, func(last Run) string { return last.ID }, func(cursor string, limit int) ([]Run, error) {
		return c.store.Conversations.Questions(ctx, conversation, cursor, limit)
	})
	slices.Reverse(runs)
	return runs, next, err
}

// Exchange is what one of those runs was asked, and when, and the event that ended it, if one has.
type Exchange struct {
	RunID, Message string
	AskedAt        time.Time
	Result         *Event
}

// EachExchange calls visit with the exchange of each run. It reads a few at a time, as visit takes them: together they can be gigabytes.
func (c *Conversations) EachExchange(ctx context.Context, runs []Run, visit func(Exchange) error) error {
	for some := range slices.Chunk(runs, store.EventPageSize/2) {
		heads, err := c.store.Conversations.Exchanges(ctx, some)
		if err != nil {
			return notFound(err, "conversation", some[0].Workspace)
		}
		for _, x := range heads {
			var question event.ChatRequest
			asked, err := c.store.Events.Load(ctx, x.Question)
			if err == nil {
				err = asked.Decode(&question)
			}
			if err != nil {
				return notFound(err, "conversation", some[0].Workspace)
			}
			if err := visit(Exchange{RunID: asked.RunID, Message: question.Message, AskedAt: asked.Time, Result: x.Reply}); err != nil {
				return err
			}
		}
	}
	return nil
}

// LastQuestions returns, newest first, the finished runs whose event had the given source, and that are the last in their conversations.
func (c *Conversations) LastQuestions(ctx context.Context, caller Caller, source string, limit int) ([]Run, error) {
	return c.store.Conversations.LastQuestions(ctx, caller.Tenant, source, limit)
}

// Open lists a workspace as a conversation before any question, as when it begins with code or a file. One that exists keeps its title.
func (c *Conversations) Open(ctx context.Context, caller Caller, name, title string) error {
	title, err := cleanTitle(title)
	if err = cmp.Or(CheckName("conversation", name), err); err != nil {
		return err
	}
	return c.store.Conversations.Open(ctx, caller.Tenant, name, title)
}

// Rename sets a conversation's title.
func (c *Conversations) Rename(ctx context.Context, caller Caller, name, title string) error {
	title, err := cleanTitle(title)
	if err != nil {
		return err
	}
	return notFound(c.store.Conversations.Rename(ctx, caller.Tenant, name, title), "conversation", name)
}

func cleanTitle(title string) (string, error) {
	if title = strings.TrimSpace(title); title == "" || !IsPrintable(title) || utf8.RuneCountInString(title) > 200 {
		return "", Invalid.Errorf(TitleRule)
	}
	return title, nil
}

// Delete removes a conversation and its workspace, and cancels its unfinished runs. Its executions stay on record.
func (c *Conversations) Delete(ctx context.Context, caller Caller, name string) error {
	return notFound(c.workspaces.delete(ctx, caller, name, c.store.Conversations.Delete), "conversation", name)
}
