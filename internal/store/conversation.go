package store

import (
	"context"
	"math"
	"slices"
	"time"
)

// Conversations keeps the series of questions that users ask.
type Conversations Store

// Conversation is a series of questions that share a memory and a workspace.
type Conversation struct {
	Name      string
	Title     string
	CreatedAt time.Time
	UpdatedAt time.Time

	id string
}

// Exchange is a question and, once its run is done, the terminal event.
type Exchange struct {
	RunID    string
	Question Event
	Reply    *Event
}

const selectConversation = `SELECT id, name, title, created_at, updated_at FROM conversations `

func conversationFields(c *Conversation) []any {
	return []any{&c.id, &c.Name, &c.Title, millis{&c.CreatedAt}, millis{&c.UpdatedAt}}
}

// joinConversation gives a new run its position in the conversation, and reports whether an earlier question is unanswered.
func joinConversation(t *tx, run *Run, title string) (waits bool, err error) {
	if err := t.scan(`INSERT INTO conversations (id, tenant, name, title, created_at, updated_at) VALUES ($1, $2, $3, $4, $5, $5)
		ON CONFLICT (tenant, name) DO UPDATE SET updated_at = $5 RETURNING id`,
		args{newID(), run.Tenant, run.Workspace, title, t.now}, &run.conversationID); err != nil {
		return false, err
	}
	var open int
	err = t.scan(`SELECT coalesce(max(turn), 0) + 1, count(*) - count(ended_at) FROM runs WHERE conversation_id = $1`,
		args{run.conversationID}, &run.position, &open)
	return open > 0, err
}

// Get returns one of a tenant's conversations.
func (s *Conversations) Get(ctx context.Context, tenant, name string) (c Conversation, err error) {
	err = scanOne(ctx, s.db, selectConversation+`WHERE tenant = $1 AND name = $2`, args{tenant, name}, conversationFields(&c)...)
	return c, err
}

// List lists a tenant's conversations, the last used first. after, if set, names the last of the page before.
func (s *Conversations) List(ctx context.Context, tenant, after string, limit int) ([]Conversation, error) {
	before, id := int64(math.MaxInt64), ""
	if after != "" {
		last, err := s.Conversations.Get(ctx, tenant, after)
		if err != nil {
			return nil, err
		}
		before, id = last.UpdatedAt.UnixMilli(), last.id
	}
	return scanAll(ctx, s.db, conversationFields, selectConversation+`WHERE tenant = $1 AND (updated_at, id) < ($2, $3)
		ORDER BY updated_at DESC, id DESC LIMIT $4`, tenant, before, id, limit)
}

// Questions returns the runs of a conversation's last limit questions, newest first. If before names one of its runs,
// they are the last before that one.
func (s *Conversations) Questions(ctx context.Context, c Conversation, before string, limit int) ([]Run, error) {
	position := int64(math.MaxInt64)
	if before != "" {
		if err := scanOne(ctx, s.db, `SELECT turn FROM runs WHERE id = $1 AND conversation_id = $2`, args{before, c.id}, &position); err != nil {
			return nil, err
		}
	}
	return s.Conversations.questions(ctx, c.id, position, limit)
}

func (s *Conversations) questions(ctx context.Context, conversationID string, before int64, limit int) ([]Run, error) {
	return scanAll(ctx, s.db, runFields, selectRun+`WHERE conversation_id = $1 AND turn < $2 ORDER BY turn DESC LIMIT $3`, conversationID, before, limit)
}

// History returns the last limit exchanges that came before a run, oldest first.
func (s *Conversations) History(ctx context.Context, run Run, limit int) ([]Exchange, error) {
	if run.position <= 1 {
		return nil, nil
	}
	runs, err := s.Conversations.questions(ctx, run.conversationID, run.position, limit)
	if err != nil {
		return nil, err
	}
	slices.Reverse(runs)
	heads, err := s.Conversations.Exchanges(ctx, runs)
	exchanges := make([]Exchange, len(heads))
	var large []statement
	whole := func(e *Event) *Event {
		if e.Data == nil {
			large = append(large, one(`SELECT data FROM events WHERE id = $1`, args{e.ID}, &e.Data))
		}
		return e
	}
	for i, head := range heads {
		exchanges[i] = Exchange{RunID: head.Question.RunID, Question: head.Question.Event}
		if whole(&exchanges[i].Question); head.Reply != nil {
			exchanges[i].Reply = whole(&head.Reply.Event)
		}
	}
	if err == nil {
		err = s.db.read(ctx, large...)
	}
	return exchanges, err
}

// ExchangeHead is an Exchange whose events lack their data if it is large.
type ExchangeHead struct {
	Question EventHead
	Reply    *EventHead
}

// Exchanges reads the exchanges of some runs in one round trip. It fails with ErrNotFound if a run has been deleted.
func (s *Conversations) Exchanges(ctx context.Context, runs []Run) ([]ExchangeHead, error) {
	exchanges, queries := make([]ExchangeHead, len(runs)), []statement{}
	for i, run := range runs {
		x := &exchanges[i]
		queries = append(queries, statement{text: selectEventHead + whereTerminal, args: args{run.ID}, scan: func(r rows) error {
			x.Reply = &EventHead{}
			return r.Scan(eventHeadFields(x.Reply)...)
		}}, one(selectEventHead+`WHERE id = $1`, args{DeriveID(run.ID, "request")}, eventHeadFields(&x.Question)...))
	}
	if err := s.db.read(ctx, queries...); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(exchanges, func(x ExchangeHead) bool { return x.Question.ID == "" }) {
		return nil, ErrNotFound
	}
	return exchanges, nil
}

// Rename sets a conversation's title.
func (s *Conversations) Rename(ctx context.Context, tenant, name, title string) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		var id string
		return t.scan(`UPDATE conversations SET title = $1 WHERE tenant = $2 AND name = $3 RETURNING id`, args{title, tenant, name}, &id)
	})
}

// Delete removes a conversation, its workspace and its finished runs, and cancels the others.
// Its executions stay on record.
func (s *Conversations) Delete(ctx context.Context, tenant, name string) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		if err := ignoreNotFound(deleteWorkspace(t, tenant, name)); err != nil {
			return err
		}
		var id string
		if err := t.scan(`DELETE FROM conversations WHERE tenant = $1 AND name = $2 RETURNING id`, args{tenant, name}, &id); err != nil {
			return err
		}
		const finished = `SELECT id FROM runs r WHERE conversation_id = $1 AND ended_at IS NOT NULL
			AND NOT EXISTS (SELECT 1 FROM steps WHERE run_id = r.id)`
		if err := t.exec(`DELETE FROM events WHERE run_id IN (`+finished+`)`, id); err != nil {
			return err
		}
		return t.exec(`DELETE FROM runs WHERE id IN (`+finished+`)`, id)
	})
}
