package egress

import (
	"net/netip"
	"strings"
	"testing"
)

func TestParseEmptyList(t *testing.T) {
	for _, list := range []string{"", " ", " , ,"} {
		if p, err := Parse(list); p != nil || err != nil {
			t.Errorf("Parse(%q) = %v, %v", list, p, err)
		}
	}
}

func TestParseNamesTheBadEntryAndTheRemedy(t *testing.T) {
	for entry, want := range map[string]string{
		"https://a.test": "not a URL", "a.test:0": "1 to 65535", "a.test:65536": "1 to 65535", "a.test:": "1 to 65535",
		"*": "expected a domain", "*.": "expected a domain", "a.*.test": "expected a domain", "*a.test": "expected a domain",
		".a.test": "expected a domain", "a.test/simple": "expected a domain", "a.test;b.test": "expected a domain",
		"10.0.0.256": "expected a domain", "10.0.0.0/33": "expected a domain", "127.1": "expected a domain",
		"fe80::1%eth0": "expected a domain", "10.1.2.3/8": "10.0.0.0/8", "::ffff:10.0.0.0/104": "IPv4 form",
	} {
		_, err := Parse("ok.test, " + entry)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), entry) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}

func TestAddressClasses(t *testing.T) {
	for want, addrs := range map[string]string{
		"public":            "1.2.3.4 172.32.0.1 100.128.0.1 2a00::1 ::ffff:1.2.3.4 64:ff9b::1.2.3.4 2002:102:304::1",
		"loopback":          "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 64:ff9b::127.0.0.1 2002:7f00:1::",
		"private":           "10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 fd00::1 ::ffff:10.0.0.1 2002:c0a8:101::1",
		"link-local":        "169.254.1.1 fe80::1 fe80::1%eth0 ::ffff:169.254.1.1 64:ff9b::169.254.1.1",
		"carrier-grade NAT": "100.64.0.1 100.127.255.255 64:ff9b::100.64.0.1",
		"multicast":         "224.0.0.1 ff02::1",
		"unspecified":       "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0",
		"reserved":          "255.255.255.255 198.18.0.1 ::10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b:1::10.0.0.1 2001::1 fec0::1",
	} {
		for _, addr := range strings.Fields(addrs) {
			b, restricted := restrictedBlock(netip.MustParseAddr(addr))
			if !restricted {
				b.kind = "public"
			}
			if b.kind != want {
				t.Errorf("%s is %s, want %s", addr, b.kind, want)
			}
		}
	}
}
