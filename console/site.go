package console

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strings"

	"golang.org/x/net/netutil"

	"github.com/gatehouse/gatehouse/internal/home"
	"github.com/gatehouse/gatehouse/sentinel/config"
)

// Port is the console's port unless the owner chooses one. It is the same for
// every broker, so each keeps its cells from the consoles of all.
const Port = 64283

// maxConns keeps strangers from using up the broker's descriptors.
const maxConns = 128

// Site is where the console listens, and what browsers call it.
type Site struct {
	Address netip.AddrPort
	Origin  string
	// certificates is the folder with the TLS files. It is "" on loopback.
	certificates string
}

// SiteOf applies the owner's settings. By default each call gives a new address.
//
// Whoever serves an origin while the console does not can leave a script in a
// browser that visits, and that would outlast any token. So unless the owner
// fixes one, no plain origin is used twice, and none can be foreseen.
func SiteOf(settings config.Console, dirs home.Dirs) (Site, error) {
	site := Site{Address: settings.Listen}
	if !site.Address.IsValid() {
		if settings.URL != "" {
			return site, errors.New("the console's url needs an address that stays the same; set listen under [console]")
		}
		site.Address = netip.AddrPortFrom(freshLoopback(), Port)
	}
	scheme, usual := "http://", ":80"
	if !site.Address.Addr().IsLoopback() {
		scheme, usual, site.certificates = "https://", ":443", dirs.Config
	}
	named := strings.Replace(settings.URL, "*", strings.ToLower(rand.Text()), 1)
	site.Origin = cmp.Or(named, scheme+strings.TrimSuffix(site.Address.String(), usual))
	switch {
	case site.Address.Addr().IsUnspecified() && settings.URL == "":
		return site, errors.New("the console would listen on every address, and its link needs one; set url under [console]")
	case site.certificates != "" && plain(site.Origin):
		return site, errors.New("off loopback the console speaks only TLS; make its url under [console] start with https://")
	}
	return site, nil
}

// freshLoopback is never 127.0.0.1, where cells' ports are published.
func freshLoopback() netip.Addr {
	var r [3]byte
	_, _ = rand.Read(r[:]) // it cannot fail
	return netip.AddrFrom4([4]byte{127, 1 + r[0]%254, r[1], 1 + r[2]%254})
}

// plain reports whether browsers reach an origin without TLS, and so cannot tell who serves it.
func plain(origin string) bool { return !strings.HasPrefix(origin, "https://") }

// answersTo reports whether a request's Host is the console's. Any other is a
// stranger's name that has been made to resolve here.
func (s Site) answersTo(host string) bool {
	_, own, _ := strings.Cut(s.Origin, "://")
	return strings.EqualFold(host, own) || host == s.Address.String() // a proxy may send the address
}

func (s Site) listen() (net.Listener, error) {
	if s.certificates != "" {
		if _, err := s.certificate(nil); err != nil {
			return nil, err
		}
	}
	listener, err := net.Listen("tcp", s.Address.String())
	if err != nil {
		return nil, fmt.Errorf("the console cannot listen (%w); end the program that has its address, or set listen under [console]", err)
	}
	if listener = netutil.LimitListener(listener, maxConns); s.certificates == "" {
		return listener, nil
	}
	return tls.NewListener(listener, &tls.Config{GetCertificate: s.certificate, NextProtos: []string{"h2", "http/1.1"}}), nil
}

// certificate reads the files at each handshake, so that a renewal holds at
// once. They are beside config.toml because no cell can see that folder.
func (s Site) certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	certFile, keyFile := filepath.Join(s.certificates, "console.crt"), filepath.Join(s.certificates, "console.key")
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("off loopback the console needs TLS (%w); put a certificate in %s and its key in %s", err, certFile, keyFile)
	}
	return &pair, nil
}
