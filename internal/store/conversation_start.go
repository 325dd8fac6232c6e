package store

import "context"

// Open makes a conversation that has no question yet. If it exists, it only counts as just used.
func (s *Conversations) Open(ctx context.Context, tenant, name, title string) error {
	return s.db.write(ctx, durable, func(t *tx) error {
		_, err := joinConversation(t, &Run{Tenant: tenant, Workspace: name}, title)
		return err
	})
}

// LastQuestions returns, newest first, the finished questions from a source that no other has followed in
// their conversations.
func (s *Conversations) LastQuestions(ctx context.Context, tenant, source string, limit int) ([]Run, error) {
	return scanAll(ctx, s.db, runFields, selectRun+`WHERE tenant = $1 AND request_source = $2 AND ended_at IS NOT NULL
		AND EXISTS (SELECT 1 FROM conversations c WHERE c.id = runs.conversation_id)
		AND NOT EXISTS (SELECT 1 FROM runs later WHERE later.conversation_id = runs.conversation_id AND later.turn > runs.turn)
		ORDER BY created_at DESC LIMIT $3`, tenant, source, limit)
}
