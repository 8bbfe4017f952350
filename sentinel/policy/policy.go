package policy

import (
	"crypto/x509"
	"iter"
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

	AskTimeout time.Duration
	// Unattended denies whatever would ask.
	Unattended bool
	// TaintedBytes is how much a tainted session may send under one grant.
	TaintedBytes int64
}

// Policy is Settings made ready to judge by. It never changes; a reload makes
// a new one.
type Policy struct {
	Settings
	// byName files each rule under the name in its host pattern, so that a
	// verdict costs the same however many other hosts have rules. Rules for
	// tools alone and for "*" are under "".
	byName map[string][]*Rule
	ports  []uint16
}

// New indexes the settings, which must not be changed afterwards.
func New(settings Settings) *Policy {
	p := &Policy{Settings: settings, byName: map[string][]*Rule{}}
	for i := range p.Rules {
		rule := &p.Rules[i]
		p.byName[rule.Host.Name] = append(p.byName[rule.Host.Name], rule)
		p.ports = append(p.ports, rule.Host.Port)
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

// parents yields a.b.c, b.c, c and "".
func parents(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(host) && host != "" {
			_, host, _ = strings.Cut(host, ".")
		}
	}
}
