package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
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

func (f fake) openTunnel(id int, address string) error {
	return f.Send(wire.KindTunnelOpen, []byte{0, 0, byte(id >> 8), byte(id)}, []byte(address))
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
		f := fake{wire.NewConn(guest, wire.MaxRequestBytes), guest}
		_, _ = f.Read()
		behave(f)
	}()
	return Connect(t.Context(), host, Config{ID: "box", Limits: smallLimits})
}

// connectFake connects to a runner that holds the file "given", and answers the first request as told.
func connectFake(t *testing.T, answer func(fake) error) (*Client, sandbox.Execution) {
	blobs := &sandboxtest.Blobs{}
	given := blobs.File("given", []byte("g"))
	c, err := dialFake(t, func(f fake) {
		_ = f.SendJSON(wire.KindHeld, given)
		_ = f.SendJSON(wire.KindWelcome, wire.Welcome{Version: wire.Version, Now: time.Now()})
		if _, err := f.Read(); err == nil {
			_ = answer(f)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return c, sandbox.Execution{ID: "e1", Timeout: time.Minute, Files: []sandbox.File{given}, Blobs: blobs}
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
		{"gone, to a Run", "refused", func(f fake) error { return f.SendJSON(wire.KindRefused, wire.Refusal{Gone: true}) }},
		{"a tunnel with no network", "which is off", func(f fake) error { return f.openTunnel(1, "site.test:80") }},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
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

func TestHostileTunnels(t *testing.T) {
	for _, test := range []struct {
		name, want string
		answer     func(fake) error
	}{
		{"too many", "too many tunnels", func(f fake) error { return forever(func(i int) error { return f.openTunnel(i, "site.test:80") }) }},
		{"one twice", "twice", func(f fake) error { return forever(func(int) error { return f.openTunnel(1, "site.test:80") }) }},
		{"past the window", "window", func(f fake) error {
			_ = f.openTunnel(0, "site.test:80")
			return forever(func(int) error { return f.Send(wire.KindTunnelData, make([]byte, 100)) })
		}},
		{"bad addresses", "in time", func(f fake) error {
			// Unread, the refusals would queue on a mutex, and the test's clock stands still while any does.
			go forever(func(int) error { _, err := f.Read(); return err }) //nolint:errcheck // It ends with the stream.
			return errors.Join(f.openTunnel(1, "a\r\nb:80"), f.openTunnel(2, "site.test:0"), f.openTunnel(3, ":80"), f.openTunnel(4, "site.test"))
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c, e := connectFake(t, test.answer)
				var open atomic.Int32
				e.Dial = func(_ context.Context, host string, port int) (net.Conn, error) {
					if host != "site.test" || port != 80 {
						t.Errorf("Dial(%q, %d)", host, port)
					}
					near, far := net.Pipe()
					open.Add(1)
					go func() { _, _ = far.Write(make([]byte, 1<<20)); open.Add(-1) }()
					return near, nil
				}
				if _, err := c.Run(t.Context(), e); err == nil || !strings.Contains(err.Error(), test.want) {
					t.Errorf("Run: %v, want an error about %q", err, test.want)
				}
				if synctest.Wait(); open.Load() != 0 {
					t.Errorf("%d connections were left open", open.Load())
				}
			})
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
		"too many files": func(f fake) {
			_ = forever(func(int) error { return f.SendJSON(wire.KindHeld, sandbox.File{Name: "a"}) })
		},
		"bad name": func(f fake) { _ = f.SendJSON(wire.KindHeld, sandbox.File{Name: "../a"}) },
	} {
		synctest.Test(t, func(t *testing.T) {
			if _, err := dialFake(t, behave); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("Connect: %v, want an error about %q", err, want)
			}
		})
	}
}

func TestSpeakingUnaskedEndsTheConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, e := connectFake(t, func(f fake) error { return errors.Join(f.ok(), f.ok()) })
		if _, err := c.Run(t.Context(), e); err != nil {
			t.Fatal(err)
		}
		<-c.Done()
	})
}

func TestIgnoredCancelDoesNotWaitForTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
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
	synctest.Test(t, func(t *testing.T) {
		c, _ := connectFake(t, func(fake) error { return nil })
		if err := c.Archive(t.Context(), "e1.result.json", nil); err != nil {
			t.Errorf("Archive to a runner that reads and says nothing: %v", err)
		}
		if err := c.Archive(t.Context(), "e1.meta.json", nil); !errors.Is(err, errTimeout) {
			t.Errorf("Archive to a runner that has stopped reading: %v", err)
		}
	})
}

func record(say func(fake) error) []byte {
	var out bytes.Buffer
	_ = say(fake{wire.NewConn(&out, 0), &out})
	return out.Bytes()
}
