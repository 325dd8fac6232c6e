package store

// This file holds the transaction type.
//
// On PostgreSQL, each wait for a result costs a round trip. So a transaction queues its statements, and sends them together
// when it needs a result, or with its COMMIT: exec, queue, lock and assume never wait, and scan, changes and send do. On
// SQLite every statement runs at once.

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"sandchain/internal/sandbox"
)

// conn is the connection that a transaction runs on. Once a statement has failed, every later call returns its error.
type conn interface {
	querier
	// queue runs statements, now or before anything that is sent later.
	queue(ctx context.Context, statements ...statement) error
	// flush returns once all that is queued has run.
	flush(ctx context.Context) error
	// assume is as in tx.
	assume(ctx context.Context, s statement) (bool, error)
	// lock queues the taking of the named lock, until the transaction ends, if a query with these args gives a row. It sets taken.
	lock(ctx context.Context, name string, taken *bool, query string, args ...any) error
	// notify queues the announcement of a topic to other processes.
	notify(ctx context.Context, topic string) error
	// jsonElements is a table of the elements of the JSON array in parameter $1, in a column named value.
	jsonElements() string
}

// tx is one write.
type tx struct {
	ctx  context.Context
	conn conn
	// now is the database's time when the transaction began.
	now int64
	// topics are announced to watchers once the transaction has committed.
	topics []string
	// afterCommit holds small reads that must see all that was committed before this transaction is. They cost no round trip.
	afterCommit []statement

	locks   []string
	entries []newEntry
}

// run calls fn, and then does all that is left to do before the COMMIT.
func (t *tx) run(fn func(*tx) error) error {
	if err := fn(t); err != nil {
		return err
	}
	for _, topic := range t.topics {
		if err := t.conn.notify(t.ctx, topic); err != nil {
			return err
		}
	}
	return writeEntries(t)
}

// exec queues a change. If that fails, so does the write, but the error may come from a later call.
func (t *tx) exec(statement string, args ...any) error { return t.queue(change(statement, args...)) }

// queue is exec for any statements. Their results are in place after the next call that waits, or once the write has returned.
func (t *tx) queue(statements ...statement) error { return t.conn.queue(t.ctx, statements...) }

// send runs statements, and waits for their results and for those of all that were queued.
func (t *tx) send(statements ...statement) error {
	if err := t.queue(statements...); err != nil {
		return err
	}
	return t.conn.flush(t.ctx)
}

// changes runs a change, and reports whether any row was touched.
func (t *tx) changes(statement string, args ...any) (changed bool, err error) {
	err = t.send(change(statement, args...).noting(&changed))
	return changed, err
}

// assume reports whether a statement gives or changes any row, which it nearly always does. To save a round trip, it may say
// so before it knows. If that proves wrong, the transaction is rolled back, and its function is called again and told the truth.
func (t *tx) assume(s statement) (bool, error) { return t.conn.assume(t.ctx, s) }

// execFiles runs one statement for any number of files. In it, they are the table given, with the columns of
// workspace_files that describe a file, and its own arguments begin at $2.
func (t *tx) execFiles(files []sandbox.File, statement string, own ...any) error {
	if len(files) == 0 {
		return nil
	}
	rows := make([][7]any, len(files))
	for i, f := range files {
		var modified any
		if !f.ModTime.IsZero() {
			modified = f.ModTime.UnixNano()
		}
		rows[i] = [7]any{f.Name, f.SHA256, f.Size, f.Type, f.Target, boolToInt(f.Executable), modified}
	}
	list, err := json.Marshal(rows)
	if err != nil {
		return err
	}
	return t.exec(`WITH given AS MATERIALIZED (SELECT value ->> 0 AS name, value ->> 1 AS sha256, CAST(value ->> 2 AS BIGINT) AS size,
		value ->> 3 AS type, value ->> 4 AS target, CAST(value ->> 5 AS BIGINT) AS executable, CAST(value ->> 6 AS BIGINT) AS modified_ns FROM `+
		t.conn.jsonElements()+`) `+statement, append(args{string(list)}, own...)...)
}

func (t *tx) scan(statement string, args args, into ...any) error {
	return scanOne(t.ctx, t.conn, statement, args, into...)
}

func (t *tx) after(d time.Duration) int64 { return t.now + d.Milliseconds() }

// lock holds the named lock from here until the transaction ends.
func (t *tx) lock(name string) error {
	if slices.Contains(t.locks, name) {
		return nil
	}
	t.locks = append(t.locks, name)
	return t.conn.lock(t.ctx, name, new(bool), "")
}

// lockWorkspace orders all writes to a workspace, to the conversation of that name, and to their runs.
func (t *tx) lockWorkspace(tenant, name string) error {
	return t.lock("workspace/" + tenant + "/" + name)
}

func (t *tx) lockRun(run Run) error {
	if run.Workspace != "" {
		return t.lockWorkspace(run.Tenant, run.Workspace)
	}
	return t.lock("run/" + run.ID)
}

// lockBlobs comes before a write changes the rows of several of a tenant's blobs. Two writes may meet those rows in any order.
func (t *tx) lockBlobs(tenant string) error { return t.lock("blobs/" + tenant) }
