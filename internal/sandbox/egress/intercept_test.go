package egress

import (
	"compress/zlib"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"
)

const (
	testValue       = `v4lue/"of+the-secret`
	testPlaceholder = PlaceholderPrefix + "0123456789abcdef0123456789abcdef"
)

func TestWhenASecretIsSent(t *testing.T) {
	received := make(chan string, 1)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		received <- r.Header.Get("X-Key")
		w.Header().Set("Link", testValue)
		w.WriteHeader(http.StatusEarlyHints)
		w.Header().Set("Trailer", "X-Last")
		w.Header().Set("Content-Encoding", r.URL.Query().Get("encoding"))
		body := zlib.NewWriter(w)
		fmt.Fprint(body, "echo ", testValue)
		_ = body.Close()
		w.Header().Set("X-Last", testValue)
	})
	secure, plain := httptest.NewTLSServer(handler), httptest.NewServer(handler)
	defer secure.Close()
	defer plain.Close()
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	authority, err := NewAuthority(key)
	if err != nil {
		t.Fatal(err)
	}
	stars := strings.Repeat("*", len(testValue))
	for name, c := range map[string]struct {
		url, sni, host string
		untrusted      bool
		// sent is what the host receives, if anything.
		sent, reply string
	}{
		"all agree":           {url: "https://example.com/?encoding=deflate", sent: testValue, reply: "echo " + stars + "[" + stars + "] [" + stars + "]"},
		"another Host":        {url: "https://example.com/?encoding=deflate", host: "other.example.com", sent: testPlaceholder, reply: "echo " + stars},
		"another SNI":         {url: "https://example.com", sni: "other.example.com", sent: testPlaceholder},
		"another CONNECT":     {url: "https://other.example.com", sni: "example.com", host: "example.com", sent: testPlaceholder},
		"no TLS":              {url: "http://example.com", sent: testPlaceholder},
		"a bad certificate":   {url: "https://example.com", untrusted: true, reply: "certificate"},
		"unknown compression": {url: "https://example.com/?encoding=br", sent: testValue, reply: "cannot be masked"},
	} {
		t.Run(name, func(t *testing.T) {
			allowlist, _ := Parse("example.com, *.example.com")
			hosts, _ := ParseHosts([]string{"EXAMPLE.com"})
			s := allowlist.NewSession()
			s.Secrets, s.Authority, s.roots = []Secret{{"KEY", testPlaceholder, testValue, hosts}}, authority, x509.NewCertPool()
			if !c.untrusted {
				s.roots.AddCert(secure.Certificate())
			}
			s.resolve = func(context.Context, string, string) ([]netip.Addr, error) {
				return []netip.Addr{netip.MustParseAddr("1.2.3.4")}, nil
			}
			s.dial = func(_ context.Context, network, address string) (net.Conn, error) {
				return net.Dial(network, map[string]*httptest.Server{"1.2.3.4:443": secure, "1.2.3.4:80": plain}[address].Listener.Addr().String())
			}
			request, _ := http.NewRequest(http.MethodGet, c.url, nil)
			request.Host, request.Header["X-Key"] = c.host, []string{testPlaceholder}
			response, err := (&http.Transport{
				TLSClientConfig: &tls.Config{ServerName: c.sni, InsecureSkipVerify: true},
				DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
					return s.Dial(ctx, request.URL.Hostname(), map[string]int{"http": 80, "https": 443}[request.URL.Scheme])
				},
			}).RoundTrip(request)
			if err != nil {
				t.Fatal(err)
			}
			body, _ := io.ReadAll(response.Body)
			reply, sent := string(body)+fmt.Sprint(response.Header["Link"], response.Trailer["X-Last"]), ""
			if len(received) > 0 {
				sent = <-received
			}
			if recorded := s.Close()[0]; sent != c.sent || !strings.Contains(reply, c.reply) || sent == testValue && recorded.Secrets != "KEY" {
				t.Errorf("the host got %q, the code %q, and the record %+v", sent, reply, recorded)
			}
		})
	}
}

func TestAValueIsMaskedHoweverItIsSplitOrSpelt(t *testing.T) {
	m := newMask([]Secret{{Value: testValue}, {Value: testValue[:9]}})
	for _, form := range []string{
		testValue, `v4lue/\"of+the-secret`, "v4lue%2F%22of%2Bthe-secret", base64.StdEncoding.EncodeToString([]byte(":" + testValue)),
		base64.StdEncoding.EncodeToString([]byte("a:" + testValue)), base64.StdEncoding.EncodeToString([]byte("ab:" + testValue)),
	} {
		text := "v4l " + form + " v4lue"
		for _, source := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			got, _ := io.ReadAll(&maskedReader{source: source, mask: m})
			if len(got) != len(text) || strings.Count(string(got), "*") < len(testValue) || !strings.HasSuffix(string(got), " v4lue") {
				t.Errorf("%q became %q", text, got)
			}
		}
	}
}

func TestWhatIsHeldBackTellsNothingOfAValue(t *testing.T) {
	m, padding := newMask([]Secret{{Value: testValue}}), strings.Repeat("-", 100)
	arrives := func(text string) int {
		got, _ := io.ReadAll(&maskedReader{source: io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF)), mask: m})
		return len(got)
	}
	if right, wrong, line := arrives(padding+"v4lue"), arrives(padding+"v4lux"), arrives("data: v4lue\n"); right != wrong || line != 12 {
		t.Errorf("%d bytes come before a right guess, %d before a wrong one, and %d of a line", right, wrong, line)
	}
}

func TestEachWebSocketFrameIsMaskedAndPassedOnWhole(t *testing.T) {
	frames := func(value string) string {
		return "\x81\x02v4" + "\x81\x00" + "\x81\x7e\x00\xc8" + fmt.Sprintf("%200s", value)
	}
	got, _ := io.ReadAll(&maskedFrames{
		source: io.MultiReader(strings.NewReader(frames(testValue)), iotest.ErrReader(io.ErrUnexpectedEOF)), mask: newMask([]Secret{{Value: testValue}}),
	})
	if string(got) != frames(strings.Repeat("*", len(testValue))) {
		t.Errorf("%q", got)
	}
}

func TestAHeaderCannotGrowWithoutBound(t *testing.T) {
	headers := http.Header{"A": {strings.Repeat(testPlaceholder, 1000)}}
	if used := fill(headers, []Secret{{Name: "A", Placeholder: testPlaceholder, Value: testPlaceholder + "!"}}); len(used) != maxReplacements || strings.Count(headers.Get("A"), "!") != len(used) {
		t.Errorf("%d were replaced", len(used))
	}
}
