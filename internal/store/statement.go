package store

// This file holds the helpers that run SQL and scan its rows. Several statements can go to PostgreSQL in one round trip, so
// a statement is a value, which says where its results are to be put.

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"
)

// args is a statement's arguments, where a function needs its variadic place for something else.
type args = []any

// rows is the part of *sql.Rows that the store uses.
type rows interface {
	Next() bool
	Scan(into ...any) error
	Err() error
	Close() error
}

type querier interface {
	query(ctx context.Context, statement string, args ...any) (rows, error)
}

// statement is some SQL, and what to do with its result.
type statement struct {
	text string
	args args
	// scan is called for each row. It is nil for a statement that gives none.
	scan func(rows) error
	// done, if set, is then told whether any row was given or changed.
	done func(matched bool) error
}

// change is a statement that gives no rows.
func change(text string, args ...any) statement { return statement{text: text, args: args} }

// one is a query of at most one row. If there is none, into stays as it is.
func one(text string, args args, into ...any) statement {
	return statement{text: text, args: args, scan: func(r rows) error { return r.Scan(into...) }}
}

// all is a query whose rows are appended to into. fields lists the places in a T that the columns go to.
func all[T any](into *[]T, fields func(*T) []any, text string, args ...any) statement {
	return statement{text: text, args: args, scan: func(r rows) error {
		var row T
		err := r.Scan(fields(&row)...)
		*into = append(*into, row)
		return err
	}}
}

// noting has a statement set matched to whether it gave or changed any row.
func (s statement) noting(matched *bool) statement {
	s.done = func(m bool) error { *matched = m; return nil }
	return s
}

// read takes what came of sending a statement that has a scan.
func (s statement) read(r rows, err error) error {
	if err != nil {
		return err
	}
	matched := false
	for err == nil && r.Next() {
		matched, err = true, s.scan(r)
	}
	if err = errors.Join(err, r.Err(), r.Close()); err != nil {
		return err
	}
	return s.finish(matched)
}

func (s statement) finish(matched bool) error {
	if s.done == nil {
		return nil
	}
	return s.done(matched)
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

// scanAll reads every row. fields is as in all.
func scanAll[T any](ctx context.Context, q querier, fields func(*T) []any, statement string, args ...any) ([]T, error) {
	found := []T{}
	err := all(&found, fields, statement).read(q.query(ctx, statement, args...))
	return found, err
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
