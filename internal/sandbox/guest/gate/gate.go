// Package gate authenticates connections to a runner, the process that executes code in a sandbox's pod. Only the
// holder of the pod's claim (the SandboxClaim that reserves it) may connect. The runner wraps its listener with
// NewListener, and the host calls Key.Authenticate on each connection.
//
// Three lines come before the runner's own protocol:
//
//	runner: a random challenge
//	host:   the claim, a space, and a signature of the challenge, the pod's name and the claim
//	runner: "ok", or why not
//
// The first claim that is signed for the pod is the only one that it will ever admit. A sandbox holds no secret, and a
// signature cannot be replayed on another connection. The stream is not encrypted.
package gate

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	admitted     = "ok"
	maxLineBytes = 512
)

// ErrRefused means that the runner answered, and will not serve this claim.
var ErrRefused = errors.New("the runner refused the claim")

// Key is the host's private key, with which it answers challenges.
type Key struct{ private ed25519.PrivateKey }

// NewKey derives a key from a random secret, about which the key reveals nothing.
func NewKey(secret string) Key {
	seed := sha256.Sum256([]byte("sandchain claim key\x00" + strings.TrimSpace(secret)))
	return Key{ed25519.NewKeyFromSeed(seed[:])}
}

// Public returns the public key, in the form that NewListener takes.
func (k Key) Public() string {
	return base64.StdEncoding.EncodeToString(k.private.Public().(ed25519.PublicKey))
}

// Authenticate proves to the runner in pod that we hold claim. The caller bounds the time that it may take.
func (k Key) Authenticate(stream io.ReadWriter, pod, claim string) error {
	challenge, err := readLine(stream)
	if err != nil {
		return fmt.Errorf("read the runner's challenge: %w", err)
	}
	signature := ed25519.Sign(k.private, signedMessage(challenge, pod, claim))
	if _, err := fmt.Fprintln(stream, claim, base64.StdEncoding.EncodeToString(signature)); err != nil {
		return err
	}
	verdict, err := readLine(stream)
	if err != nil {
		return fmt.Errorf("read the runner's verdict: %w", err)
	}
	if verdict != admitted {
		return fmt.Errorf("%w: %.200q", ErrRefused, verdict)
	}
	return nil
}

func signedMessage(challenge, pod, claim string) []byte {
	return fmt.Appendf(nil, "sandchain gate 1 %q %q %q", challenge, pod, claim)
}

// readLine reads byte by byte, so as to take nothing of what follows the line.
func readLine(r io.Reader) (string, error) {
	var line [maxLineBytes]byte
	for n := range line {
		if _, err := io.ReadFull(r, line[n:n+1]); err != nil {
			return "", err
		}
		if line[n] == '\n' {
			return string(line[:n]), nil
		}
	}
	return "", fmt.Errorf("a line is longer than %d bytes", maxLineBytes)
}
