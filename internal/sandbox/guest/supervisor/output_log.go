//go:build linux

package supervisor

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

const (
	// stallAfter is how long a process is held back for a reader that has taken nothing.
	stallAfter = 2 * time.Second
	// maxPieces bounds the log of a process that writes a byte to each stream in turn.
	maxPieces = 8192
)

// outputLog keeps the latest output of a process, for any number of readers. A process that prints faster than they
// read is slowed down, so they miss nothing. But a reader that stalls is left behind, and then finds a gap.
type outputLog struct {
	limit   int64
	printed *atomic.Int64 // counts the bytes of all logs

	mu      sync.Mutex
	pieces  []sandbox.Output
	size    int64
	ended   bool
	readers map[*reader]bool
	// awaited stands in for the first reader, who comes a moment after the process starts.
	awaited *reader
	changed chan struct{} // closed and replaced at each change
}

type reader struct {
	offset  int64
	stalled bool
}

func newOutputLog(limit int, printed *atomic.Int64) *outputLog {
	first := &reader{}
	return &outputLog{limit: int64(limit), printed: printed, readers: map[*reader]bool{first: true}, awaited: first, changed: make(chan struct{})}
}

func (l *outputLog) add(stream string, data []byte) {
	l.printed.Add(int64(len(data)))
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.pieces); n > 0 && l.pieces[n-1].Stream == stream && len(l.pieces[n-1].Data)+len(data) <= wire.ChunkBytes {
		l.pieces[n-1].Data = append(l.pieces[n-1].Data, data...)
	} else {
		l.pieces = append(l.pieces, sandbox.Output{Stream: stream, Offset: l.size, Data: slices.Clone(data)})
	}
	l.size += int64(len(data))
	l.announce()
	for len(l.pieces) > 1 && (l.size-l.pieces[1].Offset >= l.limit || len(l.pieces) > maxPieces) {
		if slow := l.readerBefore(l.pieces[1].Offset); slow == nil {
			l.pieces[0], l.pieces = sandbox.Output{}, l.pieces[1:]
		} else {
			l.awaitProgress(slow)
		}
	}
}

func (l *outputLog) readerBefore(offset int64) *reader {
	for r := range l.readers {
		if r.offset < offset && !r.stalled {
			return r
		}
	}
	return nil
}

func (l *outputLog) awaitProgress(r *reader) {
	ctx, cancel := context.WithTimeout(context.Background(), stallAfter)
	defer cancel()
	for offset := r.offset; l.readers[r] && r.offset == offset && !r.stalled; {
		r.stalled = l.awaitChange(ctx) != nil
	}
}

func (l *outputLog) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	l.announce()
}

// follow gives each piece from an offset on, until the log or ctx ends.
func (l *outputLog) follow(ctx context.Context, offset int64, each func(sandbox.Output) error) (err error) {
	r := &reader{offset: offset}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.readers, l.awaited)
	l.readers[r] = true
	defer l.announce()
	defer delete(l.readers, r)
	for err == nil && (r.offset < l.size || !l.ended) {
		if r.offset >= l.size {
			err = l.awaitChange(ctx)
			continue
		}
		piece := l.pieces[max(0, sort.Search(len(l.pieces), func(i int) bool { return l.pieces[i].Offset > r.offset })-1)]
		seen := max(0, r.offset-piece.Offset)
		piece.Offset, piece.Data = piece.Offset+seen, piece.Data[seen:]
		l.mu.Unlock()
		err = cmp.Or(each(piece), ctx.Err())
		l.mu.Lock()
		r.offset, r.stalled = piece.Offset+int64(len(piece.Data)), false
		l.announce()
	}
	return err
}

// announce and awaitChange are called with the lock held, which awaitChange lets go of while it waits.
func (l *outputLog) announce() {
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *outputLog) awaitChange(ctx context.Context) error {
	changed := l.changed
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
