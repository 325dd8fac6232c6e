package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/sandboxtest"
	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

var smallLimits = sandbox.Limits{MemoryBytes: 1, CPUs: 1, Processes: 1, DiskBytes: 3 << 12, Files: 4, FileBytes: 40, OutputBytes: 200}

// fake is a runner that says what a test tells it to.
type fake struct {
	*wire.Conn
	raw io.Writer
	// session, and below it link, are set once the handshake is over. Conn is then the stream for cells.
	session *wire.Session
	link    *wire.Conn
}

// bubble is synctest.Test. yamux pools its timers, and one must not pass from bubble to bubble; two collections empty a pool.
func bubble(t *testing.T, test func(*testing.T)) {
	empty := func() { runtime.GC(); runtime.GC() }
	empty()
	defer empty()
	synctest.Test(t, test)
}

func (f fake) file(name string, size int64) error {
	return errors.Join(f.SendJSON(wire.KindFile, sandbox.File{Name: name, Size: size}), f.SendBody(strings.NewReader(strings.Repeat("x", 100)), min(max(size, 0), 100)))
}

func (f fake) result(change func(*wire.Result)) error {
	r := wire.Result{ID: "e1", Status: event.StatusOK}
	change(&r)
	return f.SendJSON(wire.KindResult, r)
}

func (f fake) ok() error { return f.result(func(*wire.Result) {}) }

func (f fake) openTunnel(owner, address string) (*wire.Stream, error) {
	stream, err := f.session.Open(wire.MaxReplyBytes)
	if err == nil {
		err = stream.SendJSON(wire.KindTunnel, wire.Tunnel{Owner: owner, Address: address})
	}
	return stream, err
}

func forever(send func(i int) error) error {
	for i := 0; ; i++ {
		if err := send(i); err != nil {
			return err
		}
	}
}

// dialFake connects to a runner that reads the hello and then does as told.
func dialFake(t *testing.T, behave func(fake)) (*Client, error) {
	host, guest := net.Pipe()
	t.Cleanup(func() { _, _ = host.Close(), guest.Close() })
	go func() {
		f := fake{Conn: wire.NewConn(guest, wire.MaxRequestBytes), raw: guest}
		_, _ = f.Read()
		behave(f)
	}()
	return Connect(t.Context(), host, Config{ID: "box", Limits: smallLimits})
}

// welcome ends the handshake, and reads up to the first request about cells.
func (f fake) welcome() (_ fake, err error) {
	_ = f.SendJSON(wire.KindWelcome, wire.Welcome{Version: wire.Version, Now: time.Now(), HoldsFiles: true})
	f.link, f.session = f.Conn, wire.NewRunnerSession(f.Conn, f.raw.(io.Closer), func() {})
	cells, err := f.session.Accept(wire.MaxRequestBytes)
	if err == nil {
		f.Conn, f.raw = cells.Conn, cells.Raw()
		_, err = f.Read()
	}
	return f, err
}

// connectFake connects to a runner that holds the file "given", and answers the first Run as told.
func connectFake(t *testing.T, answer func(fake) error) (*Client, sandbox.Execution) {
	blobs := &sandboxtest.Blobs{}
	given := blobs.File("given", []byte("g"))
	c := connectTo(t, func(f fake) {
		if _, err := f.Read(); err == nil {
			_ = errors.Join(f.SendJSON(wire.KindHeld, given), f.Send(wire.KindSynced))
		}
		if _, err := f.Read(); err == nil {
			_ = answer(f)
		}
	})
	return c, sandbox.Execution{ID: "e1", Timeout: time.Minute, Files: sandbox.NewFileSet(given), Blobs: blobs}
}

func connectTo(t *testing.T, behave func(fake)) *Client {
	c, err := dialFake(t, func(f fake) {
		if f, err := f.welcome(); err == nil {
			behave(f)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestHostileReplies(t *testing.T) {
	for _, test := range []struct {
		name, want string
		answer     func(fake) error
	}{
		{"silence", "in time", func(fake) error { return nil }},
		{"garbage", "past the limit", func(f fake) error { _, err := io.WriteString(f.raw, "Traceback (most"); return err }},
		{"an unknown frame", "out of place", func(f fake) error { return f.Send('?') }},
		{"bad JSON", "malformed", func(f fake) error { return f.Send(wire.KindResult, []byte("{")) }},
		{"endless output", "more stdout", func(f fake) error { return forever(func(int) error { return f.Send(wire.KindStdout, []byte("y")) }) }},
		{"endless nothing", "empty piece", func(f fake) error { return forever(func(int) error { return f.Send(wire.KindStderr) }) }},
		{"a drip", "in time", func(f fake) error {
			return forever(func(int) error { time.Sleep(time.Second); return f.Send(wire.KindStdout, []byte("y")) })
		}},
		{"endless displays", "too many displays", func(f fake) error {
			return forever(func(int) error { return f.Send(wire.KindDisplay, []byte("text/html\x00")) })
		}},
		{"a script as a display", "display of type", func(f fake) error { return f.Send(wire.KindDisplay, []byte("text/javascript\x00x")) }},
		{"an output that was not asked for", "out of place", func(f fake) error { return f.Send(wire.KindOutput, []byte("{")) }},
		{"a name that climbs", `".."`, func(f fake) error { return f.file("a/../../b", 1) }},
		{"an absolute name", "slash", func(f fake) error { return f.file("/etc/x", 1) }},
		{"the record", "history", func(f fake) error { return f.file("history/e1.py", 1) }},
		{"a file below a file", "name of its folder", func(f fake) error { return f.file("given/x", 1) }},
		{"a file over a folder", "same name", func(f fake) error { return errors.Join(f.file("d/x", 1), f.file("d", 1)) }},
		{"a large file", "for one file", func(f fake) error { return f.file("a", 1<<62) }},
		{"a negative size", "negative", func(f fake) error { return f.file("a", -1) }},
		{"too many files", "4 files", func(f fake) error { return forever(func(i int) error { return f.file(string(rune('a'+i)), 0) }) }},
		{"too many bytes", "for all files", func(f fake) error { return forever(func(i int) error { return f.file(string(rune('a'+i)), 40) }) }},
		{"one file for ever", "twice", func(f fake) error { return forever(func(int) error { return f.file("a", 1) }) }},
		{"a file longer than it says", "longer than", func(f fake) error {
			return errors.Join(f.SendJSON(wire.KindFile, sandbox.File{Name: "a", Size: 1}), f.Send(wire.KindData, []byte("xx")))
		}},
		{"a file cut short", "short", func(f fake) error {
			return errors.Join(f.SendJSON(wire.KindFile, sandbox.File{Name: "a", Size: 1}), f.ok())
		}},
		{"a file that never comes", "in time", func(f fake) error { return f.SendJSON(wire.KindFile, sandbox.File{Name: "a", Size: 1}) }},
		{"removing a stranger", "never given", func(f fake) error { return f.Send(wire.KindRemoved, []byte("other")) }},
		{"another's result", "another execution", func(f fake) error { return f.result(func(r *wire.Result) { r.ID = "e0" }) }},
		{"a status that is the host's", "status", func(f fake) error { return f.result(func(r *wire.Result) { r.Status = event.StatusNotRun }) }},
		{"a made-up limit", "limit", func(f fake) error { return f.result(func(r *wire.Result) { r.Limit = "<b>" }) }},
		{"ok, but failed", "exit code", func(f fake) error { return f.result(func(r *wire.Result) { r.ExitCode = 1 }) }},
		{"gone, to a Run", "forgotten", func(f fake) error {
			return f.SendJSON(wire.KindRefused, sandbox.Refusal{Cause: sandbox.NotFound, Reason: "forgotten"})
		}},
		{"a process's input", "out of place", func(f fake) error { return f.Send(wire.KindStdin, []byte("x")) }},
		{"a process's status", "status", func(f fake) error { return f.result(func(r *wire.Result) { r.Status = event.StatusPending }) }},
		{"a ping", "out of place", func(f fake) error { return f.link.Send(wire.KindSession, []byte{0, 2, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0}) }},
		{"endless streams", "too many tunnels", func(f fake) error {
			return forever(func(int) error { synctest.Wait(); _, err := f.session.Open(1); return err })
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				c, e := connectFake(t, test.answer)
				_, err := c.Run(t.Context(), e)
				if err == nil || !strings.Contains(err.Error(), test.want) || errors.Is(err, sandbox.ErrNotStarted) || errors.Is(err, sandbox.ErrGone) {
					t.Errorf("Run: %v, want an error about %q", err, test.want)
				}
				<-c.Done()
				if _, err := c.Run(t.Context(), e); !errors.Is(err, sandbox.ErrNotStarted) {
					t.Errorf("the next Run: %v, want ErrNotStarted", err)
				}
				time.Sleep(time.Minute) // The fake wakes, and finds the stream closed.
			})
		})
	}
}

func TestTunnelsReachOnlyWellFormedAddressesOfTheirOwnExecution(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var answers []wire.Kind
		c, e := connectFake(t, func(f fake) error {
			for _, asked := range [][2]string{{"e1", "a\r\nb:80"}, {"e1", "site.test:0"}, {"e1", ":80"}, {"e1", "site.test"}, {"e0", "site.test:80"}, {"e1", "site.test:80"}} {
				stream, _ := f.openTunnel(asked[0], asked[1])
				frame, _ := stream.Read()
				answers = append(answers, frame.Kind)
			}
			return f.ok()
		})
		defer c.Close()
		var open atomic.Int32
		e.Dial = func(_ context.Context, host string, port int) (net.Conn, error) {
			if host != "site.test" || port != 80 {
				t.Errorf("Dial(%q, %d)", host, port)
			}
			near, far := net.Pipe()
			open.Add(1)
			go func() { _, _ = far.Write(make([]byte, 1<<20)); open.Add(-1) }() // The runner never reads this.
			return near, nil
		}
		if _, err := c.Run(t.Context(), e); err != nil || string(answers) != "nnnnny" {
			t.Errorf("Run: %v, with the answers %q", err, answers)
		}
		if synctest.Wait(); open.Load() != 0 {
			t.Errorf("%d connections were left open", open.Load())
		}
	})
}

func TestHostileListsOfFiles(t *testing.T) {
	for want, name := range map[string]string{"too many files": "a", "bad name": "../a"} {
		bubble(t, func(t *testing.T) {
			c := connectTo(t, func(f fake) {
				_, _ = f.Read()
				_ = forever(func(int) error { return f.SendJSON(wire.KindHeld, sandbox.File{Name: name}) })
			})
			if _, err := c.Save(t.Context(), sandbox.FileSet{}, nil); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Save: %v, want an error about %q", err, want)
			}
		})
	}
}

func TestHostileAnswersEndOnlyTheirOwnCall(t *testing.T) {
	list := func(c *Client) error { _, err := c.List(context.Background(), ".", 1); return err }
	for _, test := range []struct {
		want    string
		replies []any // The last is sent for ever.
		call    func(*Client) error
	}{
		{"in time", nil, list},
		{"past the limit", []any{sandbox.Entry{Path: "/a", Type: "file"}}, list},
		{"unknown type", []any{sandbox.Entry{Path: "/a", Type: "<b>"}}, list},
		{"SANDCHAIN_MAX_FILE", []any{1 << 40}, func(c *Client) error { _, err := c.ReadFile(context.Background(), "f"); return err }},
		{"out of order", []any{nil, sandbox.Output{Stream: "stdout", Data: []byte("x")}}, func(c *Client) error {
			return c.FollowProcess(context.Background(), "p", 0, func(sandbox.Output) error { return nil })
		}},
		{"out of place", []any{nil}, func(c *Client) error { _, err := c.ProcessOutcome(context.Background(), "p"); return err }},
	} {
		bubble(t, func(t *testing.T) {
			c := connectTo(t, func(f fake) {
				if stream, err := f.session.Accept(wire.MaxRequestBytes); err == nil && test.replies != nil {
					for i := 0; i < 2*sandbox.MaxEntries && stream.Reply(test.replies[min(i, len(test.replies)-1)], nil) == nil; i++ {
					}
				}
			})
			defer c.Close()
			if err := test.call(c); err == nil || !strings.Contains(err.Error(), test.want) || c.connCtx.Err() != nil {
				t.Errorf("got %v, want an error about %q; the connection: %v", err, test.want, c.connCtx.Err())
			}
		})
	}
}

func TestHostileHandshakes(t *testing.T) {
	for want, behave := range map[string]func(fake){
		"in time":    func(fake) {},
		"protocol 0": func(f fake) { _ = f.SendJSON(wire.KindWelcome, wire.Welcome{Now: time.Now()}) },
		"clock is off by -1h": func(f fake) {
			_ = f.SendJSON(wire.KindWelcome, wire.Welcome{Version: wire.Version, Now: time.Now().Add(-time.Hour)})
		},
	} {
		bubble(t, func(t *testing.T) {
			if _, err := dialFake(t, behave); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Connect: %v, want an error about %q", err, want)
			}
		})
	}
}

func TestSpeakingUnaskedEndsTheConnection(t *testing.T) {
	bubble(t, func(t *testing.T) {
		c, e := connectFake(t, func(f fake) error { return errors.Join(f.ok(), f.ok()) })
		if _, err := c.Run(t.Context(), e); err != nil {
			t.Fatal(err)
		}
		<-c.Done()
	})
}

func TestIgnoredCancelDoesNotWaitForTheTimeout(t *testing.T) {
	bubble(t, func(t *testing.T) {
		c, e := connectFake(t, func(fake) error { return nil })
		e.Timeout = time.Hour
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if _, err := c.Run(ctx, e); !errors.Is(err, errTimeout) || time.Since(start) != time.Second+stopTimeout {
			t.Errorf("Run: %v, after %s on the test's clock", err, time.Since(start))
		}
	})
}

func TestArchiveWaitsForNoReplyAndNotForEver(t *testing.T) {
	bubble(t, func(t *testing.T) {
		c := connectTo(t, func(fake) {})
		if err := c.Archive(t.Context(), "e1.result.json", nil); err != nil {
			t.Errorf("Archive to a runner that says nothing: %v", err)
		}
		if err := c.Archive(t.Context(), "e1.meta.json", make([]byte, 1<<20)); !errors.Is(err, errTimeout) {
			t.Errorf("Archive to a runner that has stopped reading: %v", err)
		}
	})
}

func record(say func(fake) error) []byte {
	var out bytes.Buffer
	_ = say(fake{Conn: wire.NewConn(&out, 0), raw: &out})
	return out.Bytes()
}
