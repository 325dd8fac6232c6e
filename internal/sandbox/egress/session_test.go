package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"sandchain/pkg/event"
)

// offline is a session whose lookups and dials are only noted: nothing reaches a network.
type offline struct {
	*Session
	lookedUp, dialled []string
}

func newOffline(t *testing.T, list, answers string) *offline {
	t.Helper()
	p, err := Parse(list)
	if err != nil {
		t.Fatal(err)
	}
	o := &offline{Session: p.NewSession()}
	o.resolve = func(_ context.Context, _, name string) (addrs []netip.Addr, _ error) {
		o.lookedUp = append(o.lookedUp, name)
		for _, a := range strings.Fields(answers) {
			addrs = append(addrs, netip.MustParseAddr(a))
		}
		return addrs, nil
	}
	o.dial = func(_ context.Context, _, address string) (net.Conn, error) {
		o.dialled = append(o.dialled, address)
		conn, _ := net.Pipe()
		return conn, nil
	}
	t.Cleanup(func() { o.Close() })
	return o
}

func TestWhatIsDialled(t *testing.T) {
	for _, c := range []struct {
		list, host    string
		port          int
		answers, want string
	}{
		{"a.test", "a.test", 443, "1.2.3.4", "1.2.3.4:443"},
		{"A.test.", "a.TEST.", 80, "1.2.3.4", "1.2.3.4:80"},
		{"bücher.test", "xn--bcher-kva.test", 80, "1.2.3.4", "1.2.3.4:80"},
		{"a.test:8443", "a.test", 8443, "1.2.3.4", "1.2.3.4:8443"},
		{"*.a.test", "x.y.a.test", 443, "2a00::1", "[2a00::1]:443"},
		{"*.a.test", "r1---x.a.test", 443, "1.2.3.4", "1.2.3.4:443"},
		{"a.test", "a.test", 443, "10.0.0.1 1.2.3.4 ::1", "1.2.3.4:443"},
		{"a.test:81,10.0.0.0/8", "a.test", 81, "::ffff:10.0.0.1", "10.0.0.1:81"},
		{"10.0.0.0/24:81", "10.0.0.7", 81, "", "10.0.0.7:81"},
		{"[fd00::/8]:81", "[fd00::7]", 81, "", "[fd00::7]:81"},
		{"fd00::7", "fd00::7", 443, "", "[fd00::7]:443"},
		{"0.0.0.0/0", "1.2.3.4", 443, "", "1.2.3.4:443"},

		{"a.test", "a.test", 443, "10.0.0.1 ::1", ""},
		{"a.test", "a.test", 443, "64:ff9b::10.0.0.1", ""},
		{"a.test,10.0.0.1:81", "a.test", 443, "10.0.0.1", ""},
		{"a.test,0.0.0.0/0", "a.test", 443, "169.254.1.1", ""},
		{"::/0", "::1", 443, "", ""},
		{"64:ff9b::/96", "64:ff9b::10.0.0.1", 443, "", ""},
		{"0.0.0.0/0", "127.0.0.1", 443, "", ""},
		{"10.0.0.0/24", "10.0.0.7", 22, "", ""},
		{"fe80::/10", "fe80::1%eth0", 443, "", ""},
		{"a.test", "1.2.3.4", 443, "1.2.3.4", ""},
	} {
		o := newOffline(t, c.list, c.answers)
		_, err := o.Dial(t.Context(), c.host, c.port)
		got := o.Close()[0]
		if strings.Join(o.dialled, " ") != c.want || got.Address != c.want || got.Allowed != (c.want != "") ||
			errors.Is(err, ErrDenied) != (c.want == "") {
			t.Errorf("%+v: dialled %v, recorded %+v, %v", c, o.dialled, got, err)
		}
	}
}

func TestUnlistedNamesAreNeverLookedUp(t *testing.T) {
	o := newOffline(t, "a.test,*.b.test,c.test:81,127.0.0.0/8", "1.2.3.4")
	for host, port := range map[string]int{
		"x.a.test": 443, "b.test": 443, "xb.test": 443, ".b.test": 443, "a.test.evil.test": 443, "a.test": 22, "c.test": 443,
		"evil.test\x00.b.test": 443, "evil.test/.b.test": 443, "": 443, "2130706433": 80, "x.b.test": 443 + 65536, "y.b.test": 0,
		strings.Repeat("\xff.", 5000) + "b.test": 443,
	} {
		if _, err := o.Dial(t.Context(), host, port); !errors.Is(err, ErrDenied) {
			t.Errorf("%.30q:%d: got %v", host, port, err)
		}
	}
	if len(o.lookedUp)+len(o.dialled) > 0 {
		t.Errorf("looked up %q, dialled %q", o.lookedUp, o.dialled)
	}
	for _, c := range o.Close() {
		if len(c.Host) > 4*maxHostBytes || strings.Contains(c.Host, "\x00") || !utf8.ValidString(c.Host) || c.Error == "" {
			t.Errorf("recorded %+v", c)
		}
	}
}

func TestNilPolicyAllowsNothing(t *testing.T) {
	if _, err := newOffline(t, "", "1.2.3.4").Dial(t.Context(), "a.test", 443); !errors.Is(err, ErrDenied) {
		t.Fatal(err)
	}
}

func TestNextAddressIsTriedWhenOneIsDead(t *testing.T) {
	o := newOffline(t, "a.test", "2a00::1 1.2.3.4")
	dial := o.dial
	o.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address[0] == '[' {
			return nil, errors.New("no route")
		}
		return dial(ctx, network, address)
	}
	if _, err := o.Dial(t.Context(), "a.test", 80); err != nil || o.Close()[0].Address != "1.2.3.4:80" {
		t.Fatal(err, o.Close())
	}
}

func TestLimits(t *testing.T) {
	o := newOffline(t, "a.test", "1.2.3.4")
	var last net.Conn
	for i := range maxAttempts + 5 {
		if i == maxOpen+1 {
			last.Close()
		}
		conn, err := o.Dial(t.Context(), "a.test", 80)
		if want := i < maxOpen || i == maxOpen+1; (err == nil) != want {
			t.Fatalf("attempt %d: %v", i, err)
		} else if want {
			last = conn
		}
	}
	if list := o.Close(); len(list) != maxAttempts+1 || !strings.HasPrefix(list[maxAttempts].Error, "5 more") {
		t.Fatalf("%d entries, the last %+v", len(list), list[len(list)-1])
	}
}

func TestCloseInterruptsADial(t *testing.T) {
	o := newOffline(t, "a.test", "1.2.3.4")
	began := make(chan struct{})
	o.dial = func(ctx context.Context, _, _ string) (net.Conn, error) {
		close(began)
		<-ctx.Done()
		return nil, ctx.Err()
	}
	go func() { _, _ = o.Dial(t.Context(), "a.test", 80) }()
	<-began
	if got := o.Close()[0]; !got.Allowed || got.Error != context.Canceled.Error() {
		t.Fatalf("%+v", got)
	}
	if _, err := o.Dial(t.Context(), "a.test", 80); !errors.Is(err, ErrDenied) {
		t.Fatalf("after Close: %v", err)
	}
}

func listen(t *testing.T) (net.Listener, int) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l, l.Addr().(*net.TCPAddr).Port
}

func TestRealConnectionIsCountedAndClosed(t *testing.T) {
	listed, port := listen(t)
	_, otherPort := listen(t)
	p, err := Parse(listed.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	s := p.NewSession()
	conn, err := s.Dial(t.Context(), "127.0.0.1", port)
	if err != nil {
		t.Fatal(err)
	}
	peer, err := listed.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer peer.Close()
	_, _ = io.WriteString(conn, "ping")
	_ = conn.(interface{ CloseWrite() error }).CloseWrite()
	if got, _ := io.ReadAll(peer); string(got) != "ping" {
		t.Fatalf("the server read %q", got)
	}
	_, _ = io.WriteString(peer, "pong!!")
	if _, err := io.ReadFull(conn, make([]byte, 6)); err != nil {
		t.Fatal(err)
	}
	_, refusal := s.Dial(t.Context(), "127.0.0.1", otherPort)

	want := []event.Connection{
		{Host: "127.0.0.1", Port: port, Address: listed.Addr().String(), Allowed: true, BytesSent: 4, BytesReceived: 6},
		{Host: "127.0.0.1", Port: otherPort, Error: errors.Unwrap(refusal).Error()},
	}
	if got := s.Close(); !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("read after Close: %v", err)
	}
}
