package store

import (
	"cmp"
	"errors"
)

// This file copies a workspace's rows for a fork. The copy shares its parent's blobs.

// maxForkedQuestions is how many of a conversation's latest questions its fork keeps.
const maxForkedQuestions = 200

// forkSource is the source of the runs that a fork has copied.
const forkSource = "/sandchain/fork"

// ErrTooManyForks means that the tenant has as many forks as it may.
var ErrTooManyForks = errors.New("too many forks")

// CheckFork fails with ErrConflict if the name of a new fork is taken, and with ErrTooManyForks if its tenant has most already.
func CheckFork(fork Workspace, most int) Effect {
	return func(t *tx) error {
		var taken, forks int
		err := t.scan(`SELECT count(*) FILTER (WHERE name = $2) + (SELECT count(*) FROM conversations WHERE tenant = $1 AND name = $2),
			count(*) FILTER (WHERE parent <> '') FROM workspaces WHERE tenant = $1`, args{fork.Tenant, fork.Name}, &taken, &forks)
		switch {
		case taken > 0:
			return ErrConflict
		case forks >= most:
			return ErrTooManyForks
		}
		return err
	}
}

// CopyWorkspace returns an Effect that makes fork, of which it needs the ID, the Tenant and the Name. It gets the
// parent's settings, files and contexts, and its conversation if there is one.
func CopyWorkspace(parent, fork Workspace) Effect {
	return func(t *tx) error {
		err := t.scan(`INSERT INTO workspaces (id, tenant, name, claim, used_at, sandbox_id, image, memory_mb, env, labels, offline, file_log, parent)
			SELECT $1, tenant, $2, $3, $4, sandbox_id, image, memory_mb, env, labels, offline, file_log, name FROM workspaces WHERE id = $5 RETURNING id`,
			args{fork.ID, fork.Name, newClaim(fork.ID), t.now, parent.ID}, new(string))
		for _, statement := range []string{
			`INSERT INTO workspace_files (workspace_id, name, tenant, sha256, size, type, target, executable, modified_ns)
				SELECT $1, name, tenant, sha256, size, type, target, executable, modified_ns FROM workspace_files WHERE workspace_id = $2`,
			`INSERT INTO contexts (workspace_id, language, name, tenant, last_execution)
				SELECT $1, language, name, tenant, last_execution FROM contexts WHERE workspace_id = $2`,
		} {
			if err == nil {
				err = t.exec(statement, fork.ID, parent.ID)
			}
		}
		if err != nil {
			return err
		}
		return copyConversation(t, parent, fork)
	}
}

// copyConversation copies the runs of answered questions, so that deleting either conversation leaves the other whole.
func copyConversation(t *tx, parent, fork Workspace) error {
	id := newID()
	copied, err := t.changes(`INSERT INTO conversations (id, tenant, name, title, created_at, updated_at)
		SELECT $1, tenant, $2, title, $3, $3 FROM conversations WHERE tenant = $4 AND name = $5`, id, fork.Name, t.now, parent.Tenant, parent.Name)
	if !copied {
		return err
	}
	runs, err := scanAll(t.ctx, t.conn, column[string], `SELECT r.id FROM runs r JOIN conversations c ON c.id = r.conversation_id
		WHERE c.tenant = $1 AND c.name = $2 AND ended_at IS NOT NULL ORDER BY turn DESC LIMIT $3`, parent.Tenant, parent.Name, maxForkedQuestions)
	for _, run := range runs {
		if err != nil {
			break
		}
		// A run's id begins with its time, and an event's with its run's id.
		copyID := run[:12] + randomHex(10)
		err = cmp.Or(
			t.exec(`INSERT INTO runs (id, tenant, key_id, request_type, request_source, request_id, request_digest, workspace, workspace_id,
					conversation_id, turn, created_at, deadline, ended_at, cancelled, hops, last_seq, bytes, usage)
				SELECT $1, tenant, key_id, request_type, $2, $1, request_digest, $3, $4, $5, turn, created_at, deadline, ended_at, cancelled, hops, last_seq, bytes, usage
				FROM runs WHERE id = $6`, copyID, forkSource, fork.Name, fork.ID, id, run),
			t.exec(`INSERT INTO events (id, tenant, run_id, seq, parent_id, type, subject, role, terminal, created_at, digest, data)
				SELECT replace(id, $2, $1), tenant, $1, seq, replace(parent_id, $2, $1), type, subject, role, terminal, created_at, digest, data
				FROM events WHERE run_id = $2`, copyID, run))
	}
	return err
}
