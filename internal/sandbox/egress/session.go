package egress

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"sandchain/pkg/event"
)

// ErrDenied marks a connection that the policy or a limit refused, as against one that failed.
var ErrDenied = errors.New("connection not allowed")

const (
	maxAttempts  = 1000
	maxOpen      = 128
	maxHostBytes = 255
	dialTimeout  = 30 * time.Second
	// addressTimeout keeps one dead address, often an IPv6 one, from using up dialTimeout.
	addressTimeout = 5 * time.Second
)

// Session is one execution's use of the network. Every connection that it makes is in the list that Close
// returns, and none outlives Close. It may be used from many goroutines.
type Session struct {
	// Observe may be replaced before the first Dial. It is given the record of attempt n, to be saved in case this
	// process dies: once before any byte can cross, and again when the connection's user closes it.
	Observe func(n int, c event.Connection)

	// Secrets and Authority may be set before the first Dial, both or neither.
	Secrets   []Secret
	Authority *Authority

	policy  *Policy
	roots   *x509.CertPool // verifies the hosts that get secrets; nil for the machine's own
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dial    func(ctx context.Context, network, address string) (net.Conn, error)

	closed  context.Context
	cancel  context.CancelFunc
	dialing sync.WaitGroup
	open    chan struct{} // holds a token for each connection that is open or being made

	mu       sync.Mutex
	attempts []*attempt
	overflow int
}

// attempt belongs to the Dial that made it until that returns. After that, mu guards the fields below it.
type attempt struct {
	n    int
	conn *meteredConn

	mu sync.Mutex
	event.Connection
	// ended is set once its bytes are counted, and final once Close has returned it.
	ended, final bool
}

// NewSession returns a session with no connections. The caller must Close it.
func (p *Policy) NewSession() *Session {
	if p == nil {
		p = &Policy{}
	}
	s := &Session{
		Observe: func(int, event.Connection) {},
		policy:  p,
		resolve: net.DefaultResolver.LookupNetIP,
		dial:    (&net.Dialer{Timeout: addressTimeout}).DialContext,
		open:    make(chan struct{}, maxOpen),
	}
	s.closed, s.cancel = context.WithCancel(context.Background())
	return s
}

// Dial opens a TCP connection if the policy allows it. Host and port are untrusted. The context bounds only the
// dialling. Unless secrets may go to the host, the connection has a CloseWrite method.
func (s *Session) Dial(ctx context.Context, host string, port int) (net.Conn, error) {
	a, err := s.dialUpstream(ctx, host, port)
	if err != nil {
		return nil, err
	}
	host = canonicalHost(host)
	if secrets := secretsFor(s.Secrets, host, port); len(secrets) > 0 {
		return (&interception{session: s, attempt: a, host: host, port: port, secrets: secrets}).start(), nil
	}
	return a.conn, nil
}

func (s *Session) dialUpstream(ctx context.Context, host string, port int) (*attempt, error) {
	a, err := s.begin(host, port)
	if err != nil {
		return nil, err
	}
	defer s.dialing.Done()
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	defer context.AfterFunc(s.closed, cancel)()

	if err := s.connect(ctx, a, host); err != nil {
		s.update(a, func() { a.Error = err.Error() })
		return nil, fmt.Errorf("%s: %w", net.JoinHostPort(a.Host, strconv.Itoa(port)), err)
	}
	s.update(a, func() {})
	a.conn.closed = sync.OnceFunc(func() {
		sent, received := a.conn.finish()
		s.update(a, func() { a.BytesSent, a.BytesReceived, a.ended = sent, received, true })
	})
	return a, nil
}

// update changes an attempt's record, and has it observed. Once the session is closed it does neither, and reports false.
func (s *Session) update(a *attempt, change func()) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.final {
		return false
	}
	change()
	c := a.Connection
	if c.Error == "" && !a.ended {
		c.Error = "the server stopped while this connection was open, so its bytes were not counted"
	}
	s.Observe(a.n, c)
	return true
}

func (s *Session) begin(host string, port int) (*attempt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed.Err() != nil {
		return nil, fmt.Errorf("%w: the execution has ended", ErrDenied)
	}
	if len(s.attempts) == maxAttempts {
		s.overflow++
		return nil, fmt.Errorf("%w: an execution may make %d attempts to connect", ErrDenied, maxAttempts)
	}
	quoted := strconv.QuoteToGraphic(host[:min(len(host), maxHostBytes)])
	a := &attempt{n: len(s.attempts), Connection: event.Connection{Host: quoted[1 : len(quoted)-1], Port: port}}
	s.attempts = append(s.attempts, a)
	s.dialing.Add(1)
	return a, nil
}

// connect dials the very addresses that it checked, so a name cannot change its answer in between.
func (s *Session) connect(ctx context.Context, a *attempt, host string) error {
	select {
	case s.open <- struct{}{}:
	default:
		return fmt.Errorf("%w: an execution may have %d connections open at once", ErrDenied, maxOpen)
	}
	release := func() { <-s.open }

	addrs, err := s.addresses(ctx, host, a.Port)
	a.Allowed = !errors.Is(err, ErrDenied)
	for _, addr := range addrs {
		a.Address = netip.AddrPortFrom(addr, uint16(a.Port)).String()
		var conn net.Conn
		if conn, err = s.dial(ctx, "tcp", a.Address); err == nil {
			a.conn = &meteredConn{Conn: conn, release: sync.OnceFunc(release)}
			return nil
		}
		if ctx.Err() != nil {
			break
		}
	}
	release()
	return err
}

// addresses returns at least one address that may be dialled for host, or an error. A name that is not listed is
// never looked up, as a lookup can itself carry data out.
func (s *Session) addresses(ctx context.Context, host string, port int) ([]netip.Addr, error) {
	unlisted := fmt.Errorf("%w: the host and port are not on the allowlist (SANDCHAIN_ALLOWED_DOMAINS, or the tenant's own)", ErrDenied)
	if port < 1 || port > 65535 {
		return nil, unlisted
	}
	var found []netip.Addr
	if addr, err := netip.ParseAddr(unbracket(host)); err == nil && s.policy.listsAddress(addr.Unmap(), port) {
		found = append(found, addr)
	} else if name, ok := canonicalName(host); !ok || !s.policy.listsName(name, port) {
		return nil, unlisted
	} else if found, err = s.resolve(ctx, "ip", name); err != nil || len(found) == 0 {
		return nil, errors.New("the name did not resolve") // the resolver's own words would name the DNS server
	}

	var allowed []netip.Addr
	var refusal error
	for _, addr := range found {
		if refusal = s.policy.checkAddress(addr.Unmap(), port); refusal == nil {
			allowed = append(allowed, addr.Unmap())
		}
	}
	if len(allowed) == 0 {
		return nil, refusal
	}
	return allowed, nil
}

// Close ends every connection and returns the attempts in the order they began. Attempts past the limit share
// one last entry.
func (s *Session) Close() []event.Connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel()
	s.dialing.Wait()

	var list []event.Connection
	for _, a := range s.attempts {
		a.mu.Lock()
		if a.final = true; a.conn != nil {
			a.BytesSent, a.BytesReceived = a.conn.finish()
		}
		list = append(list, a.Connection)
		a.mu.Unlock()
	}
	if s.overflow > 0 {
		list = append(list, event.Connection{
			Error: fmt.Sprintf("%d more attempts were refused, past the limit of %d", s.overflow, maxAttempts),
		})
	}
	return list
}
