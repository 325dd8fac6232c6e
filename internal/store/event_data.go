package store

import (
	"context"
	"io"
)

const (
	// EventPageSize is the most events that Page returns.
	EventPageSize = 32
	// selectEventHead is selectEvent with the data's size, and with the data only if that is at most 16 KiB.
	selectEventHead = `SELECT ` + eventColumns + `, CASE WHEN length(e.data) <= 16384 THEN e.data END, length(e.data) FROM events e `
	// To give one piece of a value, a database reads all of it. So larger data comes in larger pieces.
	minPieceBytes, maxPieces = 256 << 10, 16
)

// EventHead is an event whose Data is nil if it is large. An event can hold many megabytes, and a client can leave
// it unread for minutes, so what is sent to clients is read this way, and then with WriteData.
type EventHead struct {
	Event
	Size int64
}

func eventHeadFields(e *EventHead) []any { return append(eventFields(&e.Event), &e.Size) }

// Page returns the run's next events after seq.
func (s *Events) Page(ctx context.Context, run Run, seq int64) ([]EventHead, error) {
	return scanAll(ctx, s.db, eventHeadFields, selectEventHead+`WHERE run_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, run.ID, seq, EventPageSize)
}

// Head returns one of a run's events.
func (s *Events) Head(ctx context.Context, run Run, id string) (e EventHead, err error) {
	err = scanOne(ctx, s.db, selectEventHead+`WHERE id = $1 AND run_id = $2`, args{id, run.ID}, eventHeadFields(&e)...)
	return e, err
}

// ResultHead returns the run's terminal event, or ErrNotFound while it has none.
func (s *Events) ResultHead(ctx context.Context, run Run) (e EventHead, err error) {
	err = scanOne(ctx, s.db, selectEventHead+whereTerminal, args{run.ID}, eventHeadFields(&e)...)
	return e, err
}

// WriteData writes an event's data to w, holding one piece of it in memory at a time.
func (s *Events) WriteData(ctx context.Context, w io.Writer, e EventHead) error {
	if e.Data != nil {
		_, err := w.Write(e.Data)
		return err
	}
	size := max(minPieceBytes, e.Size/maxPieces+1)
	for offset := int64(0); offset < e.Size; offset += size {
		piece, err := s.Events.readPiece(ctx, e.ID, offset, size)
		if err == nil {
			_, err = w.Write(piece)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Load returns the event with its data, for a caller that must decode that.
func (s *Events) Load(ctx context.Context, e EventHead) (_ Event, err error) {
	if e.Data == nil {
		e.Data, err = s.Events.readPiece(ctx, e.ID, 0, e.Size)
	}
	return e.Event, err
}

// readPiece reads part of a large event. Only one such read runs at a time, which leaves the database's connections to small ones.
func (s *Events) readPiece(ctx context.Context, id string, offset, size int64) (piece []byte, err error) {
	s.largeRead.Lock()
	defer s.largeRead.Unlock()
	err = scanOne(ctx, s.db, `SELECT substr(data, $2, $3) FROM events WHERE id = $1`, args{id, offset + 1, size}, &piece)
	return piece, err
}
