package policy

import (
	"crypto/x509"
	"iter"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Settings are what the owner's files say, for one profile.
type Settings struct {
	Rules []Rule
	// Routes say where a name leads, as "host:port". That names the address,
	// so it may be a private one.
	Routes map[HostPattern]string
	// Roots are the CAs trusted upstream. Nil means the system's.
	Roots *x509.CertPool
	// OwnPorts are the ports on which Gatehouse itself listens.
	OwnPorts []uint16
	// Blocked holds malicious hosts. Each stands for the names below it too.
	Blocked map[string]struct{}
	// Upstream is the proxy through which public hosts are reached, if any.
	Upstream Upstream

	AskTimeout time.Duration
	// Unattended denies whatever would ask.
	Unattended bool
	// TaintedBytes is how much a tainted session may send under one grant.
	TaintedBytes int64
}

// Upstream is a corporate proxy that takes CONNECT.
type Upstream struct {
	// URL is http://host:port or https://host:port; nil means no proxy.
	URL *url.URL
	// Secret names the vault's user:password for the proxy, if it needs one.
	Secret string
	// Resolves leaves look-ups, and so the check of the address, to the proxy.
	Resolves bool
	// Except are the hosts that are reached directly.
	Except []HostPattern
}

// Policy is Settings made ready to judge by. It never changes; a reload makes
// a new one.
type Policy struct {
	Settings
	index
	ports    []uint16
	programs []string
}

// New indexes the settings, which must not be changed afterwards.
func New(settings Settings) *Policy {
	p := &Policy{Settings: settings, index: newIndex(settings.Rules)}
	for _, rule := range p.Rules {
		p.ports = append(p.ports, rule.Host.Port)
		if rule.Program != "" {
			p.programs = append(p.programs, rule.Program)
		}
	}
	for pattern := range p.Routes {
		p.ports = append(p.ports, pattern.Port)
	}
	slices.Sort(p.ports)
	p.ports = slices.DeleteFunc(slices.Compact(p.ports), func(port uint16) bool { return port == 0 || webPort(port) })
	return p
}

// Ports are those, besides 80 and 443, that a rule or a route names.
func (p *Policy) Ports() []uint16 { return p.ports }

// Programs are those that a rule names.
func (p *Policy) Programs() []string { return p.programs }

// Route says where the owner has pointed a host and port, if anywhere. The
// most exact entry wins.
func (p *Policy) Route(host string, port uint16) (target string, ok bool) {
	for name := range parents(host) {
		if target, ok := p.Routes[HostPattern{Name: name, Below: name != host, Port: port}]; ok {
			return target, true
		}
	}
	return "", false
}

// PinnedFields names the fields that rules for a host look at.
func (p *Policy) PinnedFields(host string) (names []string) {
	for name := range parents(host) {
		if shelf := p.hosts[name]; shelf != nil {
			names = append(names, shelf.fields...)
		}
	}
	return names
}

// ExpectsHTTP reports whether a rule for the host and port has a condition that
// only an HTTP request can meet.
func (p *Policy) ExpectsHTTP(host string, port uint16) bool {
	for name := range parents(host) {
		for _, rule := range p.hosts[name].every() {
			if !rule.whole() && rule.Host.Match(host, port) {
				return true
			}
		}
	}
	return false
}

// parents yields a.b.c, b.c, c and "".
func parents(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(host) && host != "" {
			_, host, _ = strings.Cut(host, ".")
		}
	}
}
