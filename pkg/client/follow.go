package client

// This file reads server-sent events. It follows a run (the work on one request), and reconnects if the stream breaks.

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"sandchain/pkg/event"
)

const (
	// followTries is how many connections in a row may fail. They take about a minute, enough for a server to restart.
	followTries  = 16
	maxLineBytes = 256 << 20
)

// Event is one step of a run. Package event names the types, and gives the shape of each one's data.
type Event struct {
	Type string
	Data json.RawMessage
}

// Follow waits for a run to end. If observe is set, it is given each of the run's events once and in order, from
// the first to the terminal one. A stream that breaks is resumed. Ending ctx does not cancel the run.
func (c *Client) Follow(ctx context.Context, id string, observe func(Event)) (Run, error) {
	s := stream{client: c, path: runPath(id) + "/events", observe: observe}
	var run Run
	for failures := 0; ; failures++ {
		wasDone, before := run.Status == "done", s.lastID
		alive, err := s.read(ctx)
		if err == nil {
			err = c.call(ctx, http.MethodGet, runPath(id), &run)
		}
		// A proxy may end a stream cleanly at any point, so a run that is done may still have events to give.
		if err == nil && run.Status == "done" && (s.lastType == run.Type || wasDone && s.lastID == before) {
			return run, nil
		}
		if alive {
			failures = 0
		}
		if failures == followTries || !c.waitToRetry(ctx, err, failures) {
			return Run{}, fmt.Errorf("follow run %s: %w", id, cmp.Or(ctx.Err(), err, errors.New("the stream keeps closing")))
		}
	}
}

// stream is a position in a route's server-sent events, kept so that a new connection can resume from it.
type stream struct {
	client           *Client
	path             string
	opened           func() // if set, is called when the server accepts a connection
	observe          func(Event)
	lastID, lastType string
}

// read makes one connection and delivers its events. Alive says whether the server sent an event or a heartbeat.
func (s *stream) read(ctx context.Context) (alive bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(s.client.idleTimeout, cancel)
	defer watchdog.Stop()
	resp, err := s.client.send(ctx, http.MethodGet, s.path, nil, func(r *http.Request) {
		r.Header.Set("Accept", "text/event-stream")
		if s.lastID != "" {
			r.Header.Set("Last-Event-ID", s.lastID)
		}
	})
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	if s.opened != nil {
		s.opened()
	}

	lines := bufio.NewScanner(resp.Body)
	lines.Buffer(nil, maxLineBytes)
	var id, name string
	var data [][]byte
	for lines.Scan() {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case string(field) == "id":
			id = string(value)
		case string(field) == "event":
			name = string(value)
		case string(field) == "data":
			data = append(data, bytes.Clone(value))
		case len(lines.Bytes()) == 0: // only a blank line ends an event, so one that is cut short is asked for again
			if name != "" {
				s.lastID, s.lastType = cmp.Or(id, s.lastID), event.Prefix+name
				if s.observe != nil {
					s.observe(Event{s.lastType, bytes.Join(data, []byte("\n"))})
				}
			}
			alive, id, name, data = alive || name != "error", "", "", nil
		}
		watchdog.Reset(s.client.idleTimeout)
	}
	return alive, lines.Err()
}

// readLive makes one connection to a stream that comes straight from a sandbox, and gives each its events until that fails.
// Such a stream reports the server's failure as an event, which is returned as an *Error.
func (s *stream) readLive(ctx context.Context, each func(name string, data []byte) error) (alive bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var failure error
	s.observe = func(e Event) {
		if failure != nil {
			return
		}
		if name := e.Type[len(event.Prefix):]; name != "error" {
			failure = each(name, e.Data)
		} else {
			var problem struct {
				Status int
				Detail string
			}
			_ = json.Unmarshal(e.Data, &problem) // It is a failure whatever it says.
			failure = &Error{StatusCode: problem.Status, Detail: problem.Detail}
		}
		if failure != nil {
			cancel()
		}
	}
	alive, err = s.read(ctx)
	return alive, cmp.Or(failure, err)
}
