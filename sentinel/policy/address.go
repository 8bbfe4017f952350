package policy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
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
	return !addr.IsValid() || slices.ContainsFunc(PrivateRanges(), func(r netip.Prefix) bool { return r.Contains(addr) })
}

// RefuseAddress says why a host and port may not be reached at the address to
// which they lead, or "" if they may.
func (p *Policy) RefuseAddress(host string, port uint16, to netip.AddrPort) string {
	addr := to.Addr().Unmap().WithZone("")
	name := addr.String()
	if p.listed(name) {
		return host + " is at an address on a list of malicious sites"
	}
	named := false
	for _, rule := range p.hosts[name].every() {
		if rule.Then == Deny && host != name && rule.whole() && rule.Tool == "" && rule.Host.MightMatch(name, to.Port()) {
			return fmt.Sprintf("%s is at an address that the rule at %s denies", host, rule.Source)
		}
		named = named || rule.Then == Allow && host == name && rule.Host.Match(name, to.Port())
	}
	if !Private(addr) {
		return ""
	}
	if slices.Contains(p.OwnPorts, to.Port()) {
		return fmt.Sprintf("port %d is Gatehouse's own", to.Port())
	}
	if _, routed := p.Route(host, port); routed || named {
		return ""
	}
	if host == name {
		return host + " is a private address, and no allow rule names it with this port"
	}
	return host + " is at a private address, which the owner has not named under [network] hosts"
}

// address is where an action leads, if that is known without a look-up.
func (p *Policy) address(a *Action) (netip.AddrPort, bool) {
	host, port := a.Host, a.Port
	if target, ok := p.Route(host, port); ok {
		to, _ := ParseHostPattern(target) // routes are checked when they are read
		host, port = to.Name, to.Port
	}
	addr := a.Addr
	if !addr.IsValid() && literal(host) {
		addr, _ = netip.ParseAddr(host)
	}
	return netip.AddrPortFrom(addr, port), addr.IsValid()
}

// literal reports whether a canonical host is an address.
func literal(host string) bool {
	return strings.Contains(host, ":") || host != "" && strings.Trim(host, "0123456789.") == ""
}

// listed reports whether a host, or a domain above it, is a known malicious site.
func (p *Policy) listed(host string) bool {
	for name := range parents(host) {
		if _, ok := p.Blocked[name]; ok {
			return true
		}
	}
	return false
}
