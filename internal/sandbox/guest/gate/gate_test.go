package gate

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
)

// echo serves behind a gate, and returns a way to connect to it.
func echo(t *testing.T, pod string, key Key) func() net.Conn {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = inner.Close() })
	guarded, err := NewListener(inner, pod, key.Public())
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		for c, err := guarded.Accept(); err == nil; c, err = guarded.Accept() {
			go func() {
				_, _ = io.Copy(c, c)
				_ = c.Close()
			}()
		}
	}()
	return func() net.Conn {
		c, err := net.Dial("tcp", inner.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = c.Close() })
		return c
	}
}

func TestOnlyTheFirstSignedClaimEnters(t *testing.T) {
	key := NewKey("secret")
	dial := echo(t, "pod-a", key)
	dial() // A peer that says nothing.
	for _, try := range []struct {
		name       string
		key        Key
		pod, claim string
		enters     bool
	}{
		{"another key", NewKey("other"), "pod-a", "early", false},
		{"another pod", key, "pod-b", "early", false},
		{"no claim", key, "pod-a", "", false},
		{"the holder", key, "pod-a", "mine", true},
		{"another claim", key, "pod-a", "late", false},
		{"the holder, restarted", NewKey("secret\n"), "pod-a", "mine", true},
	} {
		c := dial()
		err := try.key.Authenticate(c, try.pod, try.claim)
		if try.enters && err != nil || !try.enters && !errors.Is(err, ErrRefused) {
			t.Errorf("%s: %v", try.name, err)
		}
		_, _ = io.WriteString(c, "ping\n")
		if got, _ := readLine(c); (got == "ping") != try.enters {
			t.Errorf("%s was answered %q", try.name, got)
		}
	}
}

func TestAnAnswerServesOneConnection(t *testing.T) {
	key := NewKey("secret")
	dial := echo(t, "pod", key)
	var said bytes.Buffer
	first := dial()
	err := key.Authenticate(struct {
		io.Reader
		io.Writer
	}{first, io.MultiWriter(first, &said)}, "pod", "claim")
	if err != nil {
		t.Fatal(err)
	}
	second := dial()
	_, _ = second.Write(said.Bytes())
	if reply, _ := io.ReadAll(second); !strings.Contains(string(reply), "not signed") {
		t.Errorf("a repeated answer got %q", reply)
	}
}

func TestBadInput(t *testing.T) {
	for _, key := range []string{"", "not base64", "c2hvcnQ="} {
		if _, err := NewListener(nil, "pod", key); err == nil {
			t.Errorf("NewListener took the key %q", key)
		}
	}
	if err := NewKey("secret").Authenticate(bytes.NewBufferString(strings.Repeat("x", 1<<20)), "pod", "claim"); err == nil {
		t.Error("Authenticate took an endless challenge")
	}
}
