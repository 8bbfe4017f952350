package policy

import (
	"fmt"
	"net/netip"
	"slices"
	"sync"
)

// PrivateRanges lists every address that is not a public host on the Internet.
// For IPv6 that includes the ranges that tunnel to an IPv4 address.
var PrivateRanges = sync.OnceValue(func() (ranges []netip.Prefix) {
	for _, text := range []string{
		"0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "168.63.129.16/32", "169.254.0.0/16", "172.16.0.0/12",
		"192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24",
		"203.0.113.0/24", "224.0.0.0/3",
		"::/3", "2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20", "4000::/2", "8000::/1",
	} {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
})

// Private reports whether addr is anything but a public host.
func Private(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	// On a network with only IPv6, NAT64 is how every IPv4 host is reached.
	if bytes := addr.As16(); addr.Is6() && [12]byte(bytes[:12]) == [12]byte{1: 0x64, 2: 0xff, 3: 0x9b} {
		addr = netip.AddrFrom4([4]byte(bytes[12:]))
	}
	return slices.ContainsFunc(PrivateRanges(), func(r netip.Prefix) bool { return r.Contains(addr) })
}

// RefuseAddress says why a host and port may not be reached at the address to
// which they lead, or "" if they may.
func (p *Policy) RefuseAddress(host string, port uint16, to netip.AddrPort) string {
	if !Private(to.Addr()) {
		return ""
	}
	if slices.Contains(p.OwnPorts, to.Port()) {
		return fmt.Sprintf("port %d is Gatehouse's own", to.Port())
	}
	if _, routed := p.Route(host, port); routed {
		return ""
	}
	name := to.Addr().Unmap().String()
	for _, rule := range p.byName[name] {
		if rule.Then == Allow && rule.Host.Match(name, to.Port()) && host == name {
			return ""
		}
	}
	return fmt.Sprintf("%s is at a private address, which the owner has not named under [network] hosts", host)
}

// address is where an action leads, if that is known without a look-up.
func (p *Policy) address(a *Action) (netip.AddrPort, bool) {
	if target, ok := p.Route(a.Host, a.Port); ok {
		to, err := netip.ParseAddrPort(target)
		return to, err == nil
	}
	addr := a.Addr
	if !addr.IsValid() {
		addr, _ = netip.ParseAddr(a.Host) // a name leaves it invalid
	}
	return netip.AddrPortFrom(addr, a.Port), addr.IsValid()
}
