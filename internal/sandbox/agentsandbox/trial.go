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

// trialPrefix starts the name of a trial's claim, which belongs to no run and takes no run's place.
const trialPrefix = "isolation-"

const trialCode = `import socket
try:
    socket.create_connection((%q, %d), timeout=3).close()
    print("reached")
except OSError:
    print("cut off")
`

// trial has a sandbox of its own, in which no user's code has run, try to connect to this process.
func (b *Backend) trial(ctx context.Context) (reached bool, err error) {
	name := trialPrefix + strings.ToLower(rand.Text()[:10])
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
	control, err := (&net.Dialer{Timeout: dialPatience}).DialContext(ctx, "tcp", target.String())
	if err != nil {
		return false, fmt.Errorf("the trial's listener cannot be reached at all: %w", err)
	}
	_ = control.Close()

	outcome, err := s.Run(ctx, sandbox.Execution{
		ID: name, Code: fmt.Appendf(nil, trialCode, target.IP.String(), target.Port), Timeout: time.Minute, Blobs: noBlobs{},
	})
	switch {
	case err != nil:
		return false, err
	case ctx.Err() != nil:
		return false, ctx.Err()
	case outcome.Status != event.StatusOK:
		return false, fmt.Errorf("the trial ended as %s: %.200s", outcome.Status, outcome.Reason+outcome.Stderr)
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
