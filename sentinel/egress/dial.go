package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/gatehouse/gatehouse/sentinel/policy"
)

const (
	dialLimit = 30 * time.Second
	// headStart is how long one address is tried before the next is too (RFC 8305).
	headStart = 250 * time.Millisecond
)

func systemResolve(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

func systemDial(ctx context.Context, to netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", to.String())
}

// refusedAddress says that an allowed name leads where nothing may go.
type refusedAddress struct{ reason string }

func (e *refusedAddress) Error() string { return e.reason }

// ownError is a failure in Gatehouse's own words, which a cell may be shown.
// Other errors can quote the server, or a URL with a credential in it.
type ownError string

func (e ownError) Error() string { return string(e) }

// Dial connects the broker itself to a server that the owner has named. It
// follows routes and the upstream proxy, and the address may be a private one.
func (p *Proxy) Dial(ctx context.Context, rules *policy.Policy, hostport string) (net.Conn, error) {
	to, err := policy.ParseHostPattern(hostport)
	if err != nil || to.Below || to.Port == 0 {
		return nil, fmt.Errorf("%q is not a host and a port; write it like mail.example.com:993", hostport)
	}
	return p.dial(ctx, rules, to.Name, to.Port, true)
}

// dial is the only place where a name is looked up. It connects to the very
// addresses that it has checked, so a second look-up cannot change them.
func (p *Proxy) dial(ctx context.Context, rules *policy.Policy, host string, port uint16, ownersOwn bool) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	to := policy.HostPattern{Name: host, Port: port}
	target, routed := rules.Route(host, port)
	if routed {
		to, _ = policy.ParseHostPattern(target) // routes are checked when they are read
	}
	upstream := rules.Upstream
	proxied := upstream.URL != nil && !slices.ContainsFunc(upstream.Except, func(except policy.HostPattern) bool { return except.MightMatch(host, port) })
	if _, err := netip.ParseAddr(to.Name); err != nil && proxied && upstream.Resolves {
		return p.tunnel(ctx, rules, net.JoinHostPort(to.Name, strconv.Itoa(int(to.Port))))
	}

	addrs, err := p.resolve(ctx, to.Name, to.Port)
	if err != nil && proxied {
		return nil, ownError(host + " cannot be looked up; if only the proxy can do that, the owner has to set proxy_resolves = true under [network]")
	} else if err != nil {
		return nil, ownError(host + " cannot be looked up; check the name")
	}
	for _, addr := range addrs {
		reason := rules.RefuseAddress(host, port, addr)
		if reason == "" && !routed && thisMachine(addr.Addr()) {
			reason = host + " is this machine, which the owner has not named under [network] hosts"
		}
		if reason != "" && !ownersOwn {
			return nil, &refusedAddress{reason}
		}
	}
	return race(ctx, addrs, func(ctx context.Context, addr netip.AddrPort) (net.Conn, error) {
		if proxied && !policy.Private(addr.Addr()) {
			return p.tunnel(ctx, rules, addr.String())
		}
		return p.options.Dial(ctx, addr)
	})
}

func (p *Proxy) resolve(ctx context.Context, host string, port uint16) (addrs []netip.AddrPort, err error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return []netip.AddrPort{netip.AddrPortFrom(addr, port)}, nil
	}
	found, err := p.options.Resolve(ctx, host)
	if len(found) == 0 {
		return nil, errors.Join(err, errors.New(host+" has no address"))
	}
	for _, addr := range found {
		addrs = append(addrs, netip.AddrPortFrom(addr.Unmap(), port))
	}
	// If one family is broken, the second try should be of the other.
	if i := slices.IndexFunc(addrs, func(a netip.AddrPort) bool { return a.Addr().Is4() != addrs[0].Addr().Is4() }); i > 1 {
		addrs[1], addrs[i] = addrs[i], addrs[1]
	}
	return addrs, nil
}

// thisMachine finds the machine's public addresses. Coming from inside, a
// connection to one would reach services that the firewall hides.
func thisMachine(addr netip.Addr) bool {
	if policy.Private(addr) {
		return false
	}
	own, _ := net.InterfaceAddrs() // without the list there is nothing to compare
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(addr.AsSlice())
	})
}

// race returns the first connection that any of the addresses gives.
func race(ctx context.Context, addrs []netip.AddrPort, dial func(context.Context, netip.AddrPort) (net.Conn, error)) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type result struct {
		conn net.Conn
		err  error
	}
	results := make(chan result)
	for started, failed := 0, 0; ; {
		var next <-chan time.Time
		if started < len(addrs) {
			go func(addr netip.AddrPort) {
				conn, err := dial(ctx, addr)
				select {
				case results <- result{conn, err}:
				case <-ctx.Done():
					if err == nil {
						conn.Close()
					}
				}
			}(addrs[started])
			started, next = started+1, time.After(headStart)
		}
		select {
		case r := <-results:
			if failed++; r.err == nil || failed == len(addrs) {
				return r.conn, r.err
			}
		case <-next:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// tunnel asks the upstream proxy for a connection.
func (p *Proxy) tunnel(ctx context.Context, rules *policy.Policy, target string) (net.Conn, error) {
	via := rules.Upstream
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if via.Secret != "" {
		login, err := p.options.Vault.Reveal(ctx, via.Secret)
		if err != nil {
			return nil, ownError("the upstream proxy's secret " + via.Secret + " cannot be read; the owner has to store it with `gatehouse secret set`")
		}
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(login.Reveal())))
	}
	const unreachable = ownError("the upstream proxy cannot be reached; the owner has to check proxy under [network]")
	port, _ := strconv.ParseUint(via.URL.Port(), 10, 16) // it is checked when it is read
	addrs, err := p.resolve(ctx, via.URL.Hostname(), uint16(port))
	if err != nil {
		return nil, unreachable
	}
	raw, err := race(ctx, addrs, p.options.Dial)
	if err != nil {
		return nil, unreachable
	}
	conn := raw
	if via.URL.Scheme == "https" {
		conn = tls.Client(raw, &tls.Config{ServerName: via.URL.Hostname(), RootCAs: rules.Roots, MinVersion: tls.VersionTLS12})
	}
	stop := context.AfterFunc(ctx, func() { raw.Close() })
	status, err := connect(conn, request)
	if stop() && status == http.StatusOK {
		return conn, nil
	}
	raw.Close()
	if err != nil {
		return nil, unreachable
	}
	return nil, ownError(fmt.Sprintf("the upstream proxy answered %d; the owner has to check proxy, proxy_secret and proxy_resolves under [network]", status))
}

func connect(conn net.Conn, request *http.Request) (status int, err error) {
	if err := request.Write(conn); err != nil {
		return 0, err
	}
	response, err := http.ReadResponse(bufio.NewReader(byteByByte{io.LimitReader(conn, maxHeaderBytes)}), request) //nolint:bodyclose // its body is the tunnel
	if err != nil {
		return 0, err
	}
	return response.StatusCode, nil
}

// byteByByte keeps a buffer from taking the greeting of a server that speaks first.
type byteByByte struct{ io.Reader }

func (b byteByByte) Read(p []byte) (int, error) { return b.Reader.Read(p[:min(1, len(p))]) }
