package egress

import "net/netip"

// block is a range of addresses that are not on the public internet.
type block struct {
	prefix netip.Prefix
	kind   string
}

var blocks = []block{
	{netip.MustParsePrefix("0.0.0.0/8"), "unspecified"},
	{netip.MustParsePrefix("10.0.0.0/8"), "private"},
	{netip.MustParsePrefix("100.64.0.0/10"), "carrier-grade NAT"},
	{netip.MustParsePrefix("127.0.0.0/8"), "loopback"},
	{netip.MustParsePrefix("168.63.129.16/32"), "private"}, // Azure's host agent, in public address space
	{netip.MustParsePrefix("169.254.0.0/16"), "link-local"},
	{netip.MustParsePrefix("172.16.0.0/12"), "private"},
	{netip.MustParsePrefix("192.0.0.0/24"), "reserved"},
	{netip.MustParsePrefix("192.0.2.0/24"), "reserved"},
	{netip.MustParsePrefix("192.88.99.0/24"), "reserved"},
	{netip.MustParsePrefix("192.168.0.0/16"), "private"},
	{netip.MustParsePrefix("198.18.0.0/15"), "reserved"},
	{netip.MustParsePrefix("198.51.100.0/24"), "reserved"},
	{netip.MustParsePrefix("203.0.113.0/24"), "reserved"},
	{netip.MustParsePrefix("224.0.0.0/4"), "multicast"},
	{netip.MustParsePrefix("240.0.0.0/4"), "reserved"},
	{netip.MustParsePrefix("::/128"), "unspecified"},
	{netip.MustParsePrefix("::1/128"), "loopback"},
	{netip.MustParsePrefix("2001::/23"), "reserved"}, // includes Teredo tunnels
	{netip.MustParsePrefix("2001:db8::/32"), "reserved"},
	{netip.MustParsePrefix("fc00::/7"), "private"},
	{netip.MustParsePrefix("fe80::/10"), "link-local"},
	{netip.MustParsePrefix("ff00::/8"), "multicast"},
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// ipv4Embeddings are the IPv6 ranges that lead to the IPv4 address which follows their prefix: NAT64 and 6to4.
	ipv4Embeddings = []netip.Prefix{netip.MustParsePrefix("64:ff9b::/96"), netip.MustParsePrefix("2002::/16")}
)

// restrictedBlock returns the block that keeps addr from being public, if there is one.
func restrictedBlock(addr netip.Addr) (block, bool) {
	addr = addr.WithZone("").Unmap()
	for _, b := range blocks {
		if b.prefix.Contains(addr) {
			return b, true
		}
	}
	for _, c := range ipv4Embeddings {
		if c.Contains(addr) {
			inner, restricted := restrictedBlock(netip.AddrFrom4([4]byte(addr.AsSlice()[c.Bits()/8:])))
			return block{netip.PrefixFrom(addr, c.Bits()+inner.prefix.Bits()), inner.kind}, restricted
		}
	}
	return block{netip.PrefixFrom(addr, 48), "reserved"}, !addr.Is4() && !globalIPv6.Contains(addr)
}
