package agentsandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

// probePrefix starts the name of a probe's SandboxClaim. Such claims do not count towards MaxSandboxes.
const probePrefix = "isolation-"

const probeCode = `import socket
try:
    socket.create_connection((%q, %d), timeout=3).close()
    print("reached")
except OSError:
    print("cut off")
`

// probe tests network isolation. It has a new sandbox, in which no user's code has run, try to connect to this
// process, and reports whether that succeeded.
func (b *Backend) probe(ctx context.Context) (reached bool, err error) {
	name := probePrefix + strings.ToLower(rand.Text()[:10])
	defer func() { _ = b.Release(context.WithoutCancel(ctx), name) }() // It expires if this fails.
	s, err := b.acquire(ctx, name, b.newClaim)
	if err != nil {
		return false, err
	}
	defer func() { _ = s.Close() }()

	// The kernel completes connections to a listener by itself, so nothing needs to accept them.
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: s.local.IP})
	if err != nil {
		return false, err
	}
	defer func() { _ = listener.Close() }()
	target := listener.Addr().(*net.TCPAddr)
	control, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", target.String())
	if err != nil {
		return false, fmt.Errorf("the probe's listener cannot be reached at all: %w", err)
	}
	_ = control.Close()

	outcome, err := s.Run(ctx, sandbox.Execution{
		ID: name, Code: fmt.Appendf(nil, probeCode, target.IP.String(), target.Port), Timeout: time.Minute, Blobs: noBlobs{},
	})
	switch {
	case err != nil:
		return false, err
	case ctx.Err() != nil:
		return false, ctx.Err()
	case outcome.Status != event.StatusOK:
		return false, fmt.Errorf("the probe ended as %s: %.200s", outcome.Status, outcome.Reason+outcome.Stderr)
	}
	return outcome.Stdout != "cut off\n", nil
}

// noBlobs serves code that is given no files and makes none.
type noBlobs struct{}

func (noBlobs) Open(context.Context, string) (io.ReadCloser, error) {
	return nil, errors.ErrUnsupported
}

func (noBlobs) Save(context.Context, io.Reader) (string, int64, error) {
	return "", 0, errors.ErrUnsupported
}
