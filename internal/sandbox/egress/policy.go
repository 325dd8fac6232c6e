// Package egress decides where sandboxed code may connect, makes those connections, and records them. Parse reads the
// operator's allowlist into a Policy. Each execution then dials through a Session of its own, which also puts its tenant's
// secrets into the requests that may have them.
package egress

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// Policy is an operator's allowlist. It never changes, and a nil Policy allows nothing.
type Policy struct {
	domains []domainRule
	ranges  []rangeRule
}

type domainRule struct {
	name string
	// below makes the rule match the names under name, and not name itself.
	below bool
	port  rulePort
}

type rangeRule struct {
	prefix netip.Prefix
	port   rulePort
}

// rulePort is the port that an entry names, or 0 if it names none.
type rulePort int

// anyPort stands in for 0 among a secret's hosts.
const anyPort rulePort = -1

func (p rulePort) allows(port int) bool {
	return int(p) == port || p == anyPort || p == 0 && (port == 80 || port == 443)
}

// Parse reads a comma-separated list of domains, *.domains, IP addresses and CIDR ranges, each with an optional
// :port (80 and 443 without one). The Policy of an empty list is nil.
func Parse(list string) (*Policy, error) {
	entries := strings.FieldsFunc(list, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	if len(entries) == 0 {
		return nil, nil
	}
	p := &Policy{}
	for _, entry := range entries {
		if err := p.add(entry, 0); err != nil {
			return nil, fmt.Errorf("allowlist entry %q: %w", entry, err)
		}
	}
	return p, nil
}

// ParseHosts reads the hosts that may receive a secret. They are written as in an allowlist, but with no port an entry
// stands for every port.
func ParseHosts(entries []string) (*Policy, error) {
	p := &Policy{}
	for _, entry := range entries {
		if err := p.add(strings.TrimSpace(entry), anyPort); err != nil {
			return nil, fmt.Errorf("%.100q: %w", entry, err)
		}
	}
	return p, nil
}

func (p *Policy) add(entry string, usualPort rulePort) error {
	if strings.Contains(entry, "://") {
		return errors.New("give the host alone, such as example.com or example.com:8443, not a URL")
	}
	host, port, err := splitPort(entry)
	if err != nil {
		return err
	}
	port = cmp.Or(port, usualPort)
	if addr, err := netip.ParseAddr(host); err == nil && addr.Zone() == "" {
		host = netip.PrefixFrom(addr.Unmap(), addr.Unmap().BitLen()).String()
	}
	if prefix, err := netip.ParsePrefix(host); err == nil {
		if prefix.Addr().Is4In6() {
			return errors.New("write an IPv4 range in its IPv4 form")
		}
		if prefix != prefix.Masked() {
			return fmt.Errorf("write %s for the whole range, or %s for one address", prefix.Masked(), prefix.Addr())
		}
		p.ranges = append(p.ranges, rangeRule{prefix, port})
		return nil
	}
	host, below := strings.CutPrefix(host, "*.")
	name, ok := canonicalName(host)
	if !ok {
		return errors.New("expected a domain (example.com, *.example.com), an IP address or a CIDR range, with an optional :port")
	}
	p.domains = append(p.domains, domainRule{name, below, port})
	return nil
}

// splitPort separates an entry's port. An IPv6 address or range has one only if it is in brackets.
func splitPort(entry string) (host string, port rulePort, err error) {
	host = entry
	if strings.Count(entry, ":") == 1 || strings.Contains(entry, "]:") {
		at := strings.LastIndexByte(entry, ':')
		n, err := strconv.ParseUint(entry[at+1:], 10, 16)
		if err != nil || n == 0 {
			return "", 0, errors.New("the port must be a number from 1 to 65535")
		}
		host, port = entry[:at], rulePort(n)
	}
	return unbracket(host), port, nil
}

func unbracket(host string) string {
	if strings.HasPrefix(host, "[") && strings.HasSuffix(host, "]") {
		return host[1 : len(host)-1]
	}
	return host
}

var nameProfile = idna.New(idna.MapForLookup(), idna.VerifyDNSLength(true), idna.BidiRule(), idna.CheckHyphens(false))

// canonicalName returns the one spelling of a domain that is both matched and resolved. It refuses a name whose
// last label starts with a digit, as some resolvers read 127.1 or 0x7f000001 as an address.
func canonicalName(host string) (string, bool) {
	if len(host) > maxHostBytes {
		return "", false
	}
	name, err := nameProfile.ToASCII(strings.TrimSuffix(host, "."))
	last := name[strings.LastIndexByte(name, '.')+1:]
	return name, err == nil && last != "" && !unicode.IsDigit(rune(last[0]))
}

// canonicalHost is canonicalName that also takes an IP address. It returns "" for what is neither.
func canonicalHost(host string) string {
	if addr, err := netip.ParseAddr(unbracket(host)); err == nil {
		return addr.Unmap().String()
	}
	if name, ok := canonicalName(host); ok {
		return name
	}
	return ""
}

// lists takes a host from canonicalHost.
func (p *Policy) lists(host string, port int) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		return p.listsAddress(addr, port)
	}
	return p.listsName(host, port)
}

func (p *Policy) listsName(name string, port int) bool {
	for _, r := range p.domains {
		if r.port.allows(port) && (r.below && strings.HasSuffix(name, "."+r.name) || !r.below && name == r.name) {
			return true
		}
	}
	return false
}

func (p *Policy) listsAddress(addr netip.Addr, port int) bool {
	for _, r := range p.ranges {
		if r.port.allows(port) && r.prefix.Contains(addr) {
			return true
		}
	}
	return false
}

// checkAddress refuses an address that is not public, unless an entry names it. A range that is wider than the
// address's own block, such as 0.0.0.0/0, does not name it.
func (p *Policy) checkAddress(addr netip.Addr, port int) error {
	b, restricted := restrictedBlock(addr)
	if !restricted {
		return nil
	}
	for _, r := range p.ranges {
		if r.prefix.Contains(addr) && r.prefix.Bits() >= b.prefix.Bits() && (r.port == 0 || r.port.allows(port)) {
			return nil
		}
	}
	return fmt.Errorf("%w: the address is %s, and the allowlist does not name it", ErrDenied, b.kind)
}
