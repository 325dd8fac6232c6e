package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"sandchain/internal/sandbox"
)

// This file holds the transaction type, and the helpers that run SQL and scan its rows.

// args is a statement's arguments, where a function needs its variadic place for something else.
type args = []any

// conn is the connection that a transaction runs on.
type conn interface {
	querier
	exec(ctx context.Context, statement string, args ...any) (sql.Result, error)
	// lock holds the named lock until the transaction ends.
	lock(ctx context.Context, name string) error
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
}

func (t *tx) exec(statement string, args ...any) error {
	_, err := t.conn.exec(t.ctx, statement, args...)
	return err
}

// changes is exec that reports whether any row was touched.
func (t *tx) changes(statement string, args ...any) (bool, error) {
	result, err := t.conn.exec(t.ctx, statement, args...)
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}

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

// lockWorkspace orders all writes to a workspace, to the conversation of that name, and to their runs.
func (t *tx) lockWorkspace(tenant, name string) error {
	return t.conn.lock(t.ctx, "workspace/"+tenant+"/"+name)
}

func (t *tx) lockRun(run Run) error {
	if run.Workspace != "" {
		return t.lockWorkspace(run.Tenant, run.Workspace)
	}
	return t.conn.lock(t.ctx, "run/"+run.ID)
}

// scanOne reads the first row, or returns ErrNotFound.
func scanOne(ctx context.Context, q querier, statement string, args args, into ...any) error {
	rows, err := q.query(ctx, statement, args...)
	if err != nil {
		return err
	}
	if rows.Next() {
		err = rows.Scan(into...)
	} else if err = rows.Err(); err == nil {
		err = ErrNotFound
	}
	if closeErr := rows.Close(); err == nil {
		err = closeErr
	}
	return err
}

// scanAll reads every row. fields lists the places in a T that the columns go to.
func scanAll[T any](ctx context.Context, q querier, fields func(*T) []any, statement string, args ...any) ([]T, error) {
	rows, err := q.query(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	all := []T{}
	for err == nil && rows.Next() {
		var row T
		err = rows.Scan(fields(&row)...)
		all = append(all, row)
	}
	return all, errors.Join(err, rows.Err(), rows.Close())
}

func column[T any](v *T) []any { return []any{v} }

// millis scans a column of milliseconds into a time. NULL gives the zero time.
type millis struct{ into *time.Time }

func (m millis) Scan(value any) error {
	var n sql.NullInt64
	if err := n.Scan(value); err != nil {
		return err
	}
	*m.into = time.Time{}
	if n.Valid {
		*m.into = time.UnixMilli(n.Int64).UTC()
	}
	return nil
}

// jsonColumn scans a column of JSON text into the value that it points at.
type jsonColumn struct{ into any }

func (j jsonColumn) Scan(value any) error {
	text, _ := value.(string)
	return json.Unmarshal([]byte(text), j.into)
}

func boolToInt(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func orNull(s string) sql.NullString { return sql.NullString{String: s, Valid: s != ""} }

// jsonText encodes plain data for a column that jsonColumn reads.
func jsonText(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}
