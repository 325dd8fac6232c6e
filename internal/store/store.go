// Package store keeps all of Sandchain's state in SQL: runs and their events, workspaces, files, keys, documents and the
// record. Open one with OpenSQLite or OpenPostgres, and use its groups of methods, as in st.Runs.Get.
//
// The same SQL runs on both databases; what differs is behind the engine interface. A function whose first parameter is a *tx
// is part of a transaction that its caller began.
//
// On PostgreSQL, writes take named locks in this order, which prevents deadlocks: the tenant's admission lock, then the run's
// lock (which is its workspace's, if it has one), then the lock on the tenant's blobs, then the record's. No write takes two
// locks of one kind, and the lock on sandbox slots is taken alone. All tenants share those last two, so each is held for one
// round trip: from the reads that follow it until the COMMIT.
package store

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"time"

	"sandchain/internal/scheduler"
)

// ErrNotFound means that the tenant has no such thing.
var ErrNotFound = errors.New("not found")

// durability says whether a write must be on disk before it returns.
type durability bool

const (
	durable durability = true
	// A lazy write outlives the process, but a power cut may undo it until the next durable write.
	lazy durability = false
)

// engine is what differs between the databases.
type engine interface {
	querier
	// read runs queries in one round trip. Each sees the database as it then is.
	read(ctx context.Context, queries ...statement) error
	// write runs fn in a transaction. fn must not wait for anything but the database, and may be called twice (see tx.assume).
	write(ctx context.Context, d durability, fn func(*tx) error) error
	// snapshot runs fn on one unchanging view of the database.
	snapshot(ctx context.Context, fn func(querier) error) error
	now(ctx context.Context) (int64, error)
	close() error
}

// Store is safe for use by many goroutines, and by many processes on one database. Its methods are grouped by what they
// keep. Each group is the Store itself under another type, so all share one connection pool.
type Store struct {
	Keys            *Keys
	Runs            *Runs
	Events          *Events
	Steps           *Steps
	Slots           *Slots
	Conversations   *Conversations
	Workspaces      *Workspaces
	Blobs           *Blobs
	Executions      *Executions
	Record          *Record
	Documents       *Documents
	Passages        *Passages
	Readings        *Readings
	Tenants         *Tenants
	Secrets         *Secrets
	Actions         *Actions
	Processes       *Processes
	TimedWorkspaces *TimedWorkspaces

	db         engine
	watches    *watchers
	signer     *recordSigner
	slotLimits scheduler.Limits
	files      fileCache
	// largeRead is held while a piece of a large event is read.
	largeRead sync.Mutex
}

func newStore(db engine, watches *watchers) *Store {
	s := &Store{db: db, watches: watches, slotLimits: scheduler.Unlimited}
	s.Keys, s.Runs, s.Events, s.Steps, s.Slots = (*Keys)(s), (*Runs)(s), (*Events)(s), (*Steps)(s), (*Slots)(s)
	s.Conversations, s.Workspaces, s.Blobs = (*Conversations)(s), (*Workspaces)(s), (*Blobs)(s)
	s.Executions, s.Record, s.Documents, s.Passages = (*Executions)(s), (*Record)(s), (*Documents)(s), (*Passages)(s)
	s.Readings, s.Tenants, s.Secrets = (*Readings)(s), (*Tenants)(s), (*Secrets)(s)
	s.Actions, s.Processes, s.TimedWorkspaces = (*Actions)(s), (*Processes)(s), (*TimedWorkspaces)(s)
	return s
}

// Close waits for the writes under way, and closes the database.
func (s *Store) Close() error { return s.db.close() }

// Ping returns nil if the database answers.
func (s *Store) Ping(ctx context.Context) error {
	var n int
	return scanOne(ctx, s.db, `SELECT count(*) FROM record_head`, nil, &n)
}

// newID returns 32 hex digits: the time, which keeps new rows together in an index, and 80 random bits.
func newID() string {
	return fmt.Sprintf("%012x", time.Now().UnixMilli()) + randomHex(10)
}

func randomHex(bytes int) string {
	b := make([]byte, bytes)
	_, _ = rand.Read(b) // It never fails.
	return hex.EncodeToString(b)
}
