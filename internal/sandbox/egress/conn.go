package egress

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
)

// meteredConn counts the bytes that cross a connection, those of a call that Close interrupts included.
type meteredConn struct {
	net.Conn
	release        func()       // frees its place among the open connections
	closed         func()       // calls finish, and reports the counts
	busy           sync.RWMutex // read-locked during each Read and Write
	sent, received atomic.Int64
}

func (c *meteredConn) Read(p []byte) (int, error) {
	c.busy.RLock()
	defer c.busy.RUnlock()
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}

func (c *meteredConn) Write(p []byte) (int, error) {
	c.busy.RLock()
	defer c.busy.RUnlock()
	n, err := c.Conn.Write(p)
	c.sent.Add(int64(n))
	return n, err
}

// CloseWrite tells the peer that nothing more will be sent.
func (c *meteredConn) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

func (c *meteredConn) Close() error {
	err := c.Conn.Close()
	c.closed()
	return err
}

// finish closes the connection and returns its final counts.
func (c *meteredConn) finish() (sent, received int64) {
	_ = c.Conn.Close() // its user may have closed it already
	c.release()
	c.busy.Lock()
	defer c.busy.Unlock()
	return c.sent.Load(), c.received.Load()
}
