package gate

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
)

// NewListener wraps the listener of the runner (the process that executes code) in pod. A connection carries no data
// until its peer has signed a challenge with the private key that matches publicKey.
func NewListener(inner net.Listener, pod, publicKey string) (net.Listener, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(publicKey))
	if err != nil || len(key) != ed25519.PublicKeySize {
		return nil, errors.New("the claim key is not an Ed25519 public key in base64")
	}
	return &listener{Listener: inner, pod: pod, key: key}, nil
}

type listener struct {
	net.Listener
	pod string
	key ed25519.PublicKey

	mu     sync.Mutex
	holder string
}

// Accept leaves the exchange to the connection's first use, so that a silent peer holds up nobody else.
func (l *listener) Accept() (net.Conn, error) {
	inner, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: inner, admit: sync.OnceValue(func() error { return l.admit(inner) })}, nil
}

func (l *listener) admit(stream net.Conn) error {
	challenge := rand.Text()
	if _, err := fmt.Fprintln(stream, challenge); err != nil {
		return err
	}
	answer, err := readLine(stream)
	if err != nil {
		return err
	}
	if err := l.verify(challenge, answer); err != nil {
		_, _ = fmt.Fprintln(stream, err)
		return err
	}
	_, err = fmt.Fprintln(stream, admitted)
	return err
}

// verify checks the signature, and that the claim (the pod's reservation) is the first one that was accepted.
func (l *listener) verify(challenge, answer string) error {
	claim, text, _ := strings.Cut(answer, " ")
	signature, err := base64.StdEncoding.DecodeString(text)
	if err != nil || claim == "" || !ed25519.Verify(l.key, signedMessage(challenge, l.pod, claim), signature) {
		return fmt.Errorf("the request is not signed for the pod %s with the key that it trusts", l.pod)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holder != "" && l.holder != claim {
		return errors.New("this sandbox belongs to another claim")
	}
	l.holder = claim
	return nil
}

type conn struct {
	net.Conn
	admit func() error
}

func (c *conn) Read(p []byte) (int, error) {
	if err := c.admit(); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

func (c *conn) Write(p []byte) (int, error) {
	if err := c.admit(); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}
