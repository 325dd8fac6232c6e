package jupyter

import (
	"crypto/rand"
	"fmt"
	"net"
)

// Connection is the content of a kernel's connection file: where the kernel is to listen, and the key that signs
// its messages.
type Connection struct {
	Transport   string `json:"transport"`
	IP          string `json:"ip"`
	ShellPort   int    `json:"shell_port"`
	IOPubPort   int    `json:"iopub_port"`
	StdinPort   int    `json:"stdin_port"`
	ControlPort int    `json:"control_port"`
	BeatPort    int    `json:"hb_port"`
	Scheme      string `json:"signature_scheme"`
	Key         string `json:"key"`
}

// NewConnection picks a key, and free ports on the loopback.
func NewConnection() (Connection, error) {
	c := Connection{Transport: "tcp", IP: "127.0.0.1", Scheme: "hmac-sha256", Key: rand.Text()}
	for _, port := range []*int{&c.ShellPort, &c.IOPubPort, &c.StdinPort, &c.ControlPort, &c.BeatPort} {
		listener, err := net.Listen("tcp4", c.IP+":0")
		if err != nil {
			return c, err
		}
		defer func() { _ = listener.Close() }() // Each is held until the last is picked, so that they differ.
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return c, nil
}

func (c Connection) endpoint(port int) string { return fmt.Sprintf("tcp://%s:%d", c.IP, port) }
