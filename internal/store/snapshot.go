package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"strings"

	"sandchain/pkg/audit"
)

// ErrUnreadable marks a failure of the database while a Snapshot was read. It says nothing of what the record holds.
var ErrUnreadable = errors.New("the record could not be read")

// Snapshot is the record, and the rows that serve it to users, at one moment. It is an audit.Source.
type Snapshot struct {
	ctx context.Context
	q   querier
}

// Snapshot calls fn with a view that writes do not disturb.
func (s *Record) Snapshot(ctx context.Context, fn func(*Snapshot) error) (result error) {
	err := s.db.snapshot(ctx, func(q querier) error {
		result = fn(&Snapshot{ctx, q})
		return nil
	})
	return cmp.Or(result, unreadable(err))
}

// Live returns a view that writes do show in, and that holds nothing open, for a reader that may be slow.
func (s *Record) Live(ctx context.Context) audit.Source { return &Snapshot{ctx, s.db} }

// unreadable marks every error but those that say that something is missing.
func unreadable(err error) error {
	if err == nil || err == io.EOF || errors.Is(err, ErrNotFound) || errors.Is(err, errNoHead) { //nolint:errorlint // A wrapped EOF is a broken connection.
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnreadable, err)
}

// Head returns the signed head.
func (s *Snapshot) Head() ([]byte, error) {
	signed, err := readSignedHead(s.ctx, s.q)
	return signed, unreadable(err)
}

// Lines yields the record's entries.
func (s *Snapshot) Lines() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for row, err := range recordRows(s.ctx, s.q) {
			if !yield(row.line, unreadable(err)) {
				return
			}
		}
	}
}

type recordRow struct {
	n      int64
	tenant string
	line   []byte
}

func recordRows(ctx context.Context, q querier) iter.Seq2[recordRow, error] {
	return func(yield func(recordRow, error) bool) {
		for after := int64(math.MinInt64); ; {
			page, err := scanAll(ctx, q, func(r *recordRow) []any { return []any{&r.n, &r.tenant, &r.line} },
				`SELECT n, tenant, line FROM record_entries WHERE n > $1 ORDER BY n LIMIT 500`, after)
			if err != nil {
				yield(recordRow{}, err)
			}
			if err != nil || len(page) == 0 {
				return
			}
			for _, r := range page {
				if after = r.n; !yield(r, nil) {
					return
				}
			}
		}
	}
}

// Open finds a body the way a download does, so that what verifies is what users get.
func (s *Snapshot) Open(e audit.Entry, name string) (io.ReadCloser, error) {
	digest := e.Bodies[name]
	if !strings.HasPrefix(name, audit.InputPrefix) {
		var err error
		if digest, err = artifactDigest(s.ctx, s.q, e.Tenant, e.Execution, name); err != nil {
			return nil, notExist(err)
		}
	}
	blob, err := openBlob(s.ctx, s.q, e.Tenant, digest)
	if err != nil {
		return nil, notExist(err)
	}
	return body{blob}, nil
}

type body struct{ io.ReadCloser }

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	return n, notExist(err)
}

func notExist(err error) error {
	if errors.Is(err, ErrNotFound) {
		return fs.ErrNotExist
	}
	return unreadable(err)
}

// ListedExecution is an execution as users are shown it.
type ListedExecution struct {
	Execution
	// Artifacts counts the bodies that can be downloaded.
	Artifacts int
	// Events holds its request and all that its step logged, unless they have been deleted.
	Events []Event
}

// Execution returns what the index and the event log hold for an execution.
func (s *Snapshot) Execution(id string) (x ListedExecution, err error) {
	if err := scanOne(s.ctx, s.q, selectExecution+`WHERE id = $1`, args{id}, executionFields(&x.Execution)...); err != nil {
		return x, unreadable(err)
	}
	if err := scanOne(s.ctx, s.q, `SELECT count(*) FROM artifacts WHERE execution_id = $1`, args{id}, &x.Artifacts); err != nil {
		return x, unreadable(err)
	}
	x.Events, err = scanAll(s.ctx, s.q, eventFields, selectEvent+`WHERE run_id = $1 AND (id = $2 OR parent_id = $2) ORDER BY seq`, x.RunID, x.eventID)
	return x, unreadable(err)
}

// CountExecutions returns the number of rows in the index.
func (s *Snapshot) CountExecutions() (n int64, err error) {
	err = scanOne(s.ctx, s.q, `SELECT count(*) FROM executions`, nil, &n)
	return n, unreadable(err)
}

// DamagedEvent returns the first logged event whose data does not match its digest, or ErrNotFound.
func (s *Snapshot) DamagedEvent() (Event, error) {
	rows, err := s.q.query(s.ctx, `SELECT run_id, seq, type, data, digest FROM events`)
	if err != nil {
		return Event{}, unreadable(err)
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var (
			e      Event
			digest string
		)
		if err := rows.Scan(&e.RunID, &e.Seq, &e.Type, &e.Data, &digest); err != nil || audit.Digest(e.Data) != digest {
			return e, unreadable(err)
		}
	}
	if err := rows.Err(); err != nil {
		return Event{}, unreadable(err)
	}
	return Event{}, ErrNotFound
}
