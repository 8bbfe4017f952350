// Package mailgate stands between a mail worker and the owner's servers.
//
// The worker parses strangers' mail, so it is taken to be hostile. It signs in
// here with a ticket; the gate dials, verifies TLS and signs in with the real
// password, and then lets through only commands that change nothing. Every
// change is made by the gate itself, from the copy that was approved.
package mailgate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/gatehouse/gatehouse/internal/secret"
)

// signInTimeout bounds a sign-in, the worker's to the gate or the gate's to a server.
const signInTimeout = 30 * time.Second

// Gate serves one account.
type Gate struct {
	Account  Account
	Password func(context.Context) (secret.Value, error)
	// OAuth says that Password gives an access token.
	OAuth bool
	// Refused, if set, is told of a token that a server did not take, so that Password may give another.
	Refused func(token secret.Value) error
	// Dial reaches a server of the account.
	Dial func(ctx context.Context, hostport string) (net.Conn, error)
	// Roots gives the CAs that may vouch for the servers. Nil means the system's.
	Roots func() *x509.CertPool
	// Redeem reports whether the ticket that a worker gave as its password allows
	// reading. done is closed when its call has ended, which cuts the connection.
	Redeem func(ticket string) (done <-chan struct{}, ok bool)

	reads, changes turns
	readers        readers
}

// Check tests the sign-in to both servers.
func (g *Gate) Check(ctx context.Context) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	if _, err := g.openIMAP(ctx); err != nil {
		return err
	}
	_, err := g.openSMTP(ctx)
	return err
}

// admit redeems a ticket, and calls cut when its call ends.
func (g *Gate) admit(ctx context.Context, ticket string, cut func()) bool {
	done, ok := g.Redeem(ticket)
	if ok {
		go func() {
			select {
			case <-done:
				cut()
			case <-ctx.Done():
			}
		}()
	}
	return ok
}

// A server's no to a sign-in is about the credentials, or only for now.
var (
	errRefused = errors.New("sign-in refused")
	errBusy    = errors.New("server busy")
)

// signIn connects to s and runs talk, which is given the TLS settings for
// STARTTLS unless conn is secure already. The connection closes when ctx ends.
// A provider can end a token early, so one that is refused is replaced once.
func (g *Gate) signIn(ctx context.Context, s server, talk func(net.Conn, *tls.Config, secret.Value) error) error {
	var tried secret.Value
	var failure error
	for range 2 {
		password, err := g.Password(ctx)
		if err != nil {
			return fmt.Errorf("cannot sign in as %s: %w", g.Account.User, err)
		}
		if failure != nil && password.Reveal() == tried.Reveal() {
			break
		}
		refused, err := g.try(ctx, s, password, talk)
		if !refused || failure != nil || g.Refused == nil || g.Refused(password) != nil {
			return err
		}
		tried, failure = password, err
	}
	return failure
}

func (g *Gate) try(ctx context.Context, s server, password secret.Value, talk func(net.Conn, *tls.Config, secret.Value) error) (refused bool, err error) {
	limited, cancel := context.WithTimeout(ctx, signInTimeout)
	defer cancel()
	raw, err := g.Dial(limited, s.address())
	if err != nil {
		return false, fmt.Errorf("cannot reach %s (%w); check the server's name and port", s.address(), err)
	}
	context.AfterFunc(ctx, func() { raw.Close() })
	defer context.AfterFunc(limited, func() { raw.Close() })()

	config := &tls.Config{ServerName: s.host, MinVersion: tls.VersionTLS12}
	if g.Roots != nil {
		config.RootCAs = g.Roots()
	}
	if s.startTLS {
		err = talk(raw, config, password)
	} else {
		err = talk(tls.Client(raw, config), nil, password)
	}
	if err == nil {
		return false, nil
	}
	raw.Close()
	return errors.Is(err, errRefused), g.explain(s, err)
}

// explain uses only our own words, since a server may echo the password.
func (g *Gate) explain(s server, err error) error {
	switch _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); {
	case untrusted:
		return fmt.Errorf("the certificate of %s is not trusted; check the server's name, or add its CA to network.roots", s.address())
	case errors.Is(err, errBusy):
		return fmt.Errorf("%s is busy, or %s has too many connections to it; try again later", s.address(), g.Account.User)
	case errors.Is(err, errRefused) && g.OAuth:
		return fmt.Errorf("%s refused the token of %s; run gatehouse connect mail with --oauth again, and sign in as that user", s.address(), g.Account.User)
	case errors.Is(err, errRefused):
		return fmt.Errorf("%s refused the sign-in of %s; run gatehouse connect mail with the right password (many providers want an app password)", s.address(), g.Account.User)
	}
	return fmt.Errorf("%s did not complete a sign-in over TLS; check the URL's scheme and port, or try again later", s.address())
}

// ErrUnknown says that the change may or may not have happened.
var ErrUnknown = errors.New("the server did not confirm the whole change")
