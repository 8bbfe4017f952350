// Package mail is the connector for one mail account.
//
// It holds no credential. Each tool proposes what it would do, and then uses
// the verdict's ticket as its password at Sentinel's gate, which signs in to
// the real server.
package mail

import (
	"context"
	"net"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

// Dialer connects to [proto.IMAPGate] or [proto.SMTPGate].
type Dialer func(ctx context.Context, gate string) (net.Conn, error)

// Connector offers mail.search, mail.read and mail.send.
func Connector() *connectors.Connector {
	return ConnectorVia(func(ctx context.Context, gate string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", gate)
	})
}

// ConnectorVia is [Connector] for use outside a cell, where the gates are elsewhere.
func ConnectorVia(dial Dialer) *connectors.Connector {
	w, c := &worker{dial: dial}, connectors.New("mail")
	connectors.Add(c, proto.Tool{Name: "mail.search", Class: proto.Read,
		Description: "Lists the mail in the inbox, newest first. One-time codes and sign-in links are removed before the query is matched."}, w.search)
	connectors.Add(c, proto.Tool{Name: "mail.read", Class: proto.Read,
		Description: "Reads one mail as text, without marking it as read. One-time codes and sign-in links are removed."}, w.read)
	connectors.Add(c, proto.Tool{Name: "mail.send", Class: proto.Write,
		Description: "Sends a plain-text mail from the owner's account."}, w.send)
	return c
}

type worker struct {
	dial  Dialer
	cache cache
}

// accountArg is the argument by which the broker chooses a worker.
type accountArg struct {
	Account string `json:"account,omitempty" jsonschema:"the address of the owner's account, if several are connected"`
}

// check guards against acting on another account than the one asked for.
func (a accountArg) check(call *connectors.Call) error {
	if a.Account != "" && !strings.EqualFold(a.Account, call.Settings.Account) {
		return connectors.Fail("That account is not connected; leave account out, or ask the owner to connect it.", nil)
	}
	return nil
}

// patience is how long a server may take over one call. It starts after the verdict.
const patience = 5 * time.Minute

// connect reaches a gate. The connection closes when ctx ends or patience runs out.
func (w *worker) connect(ctx context.Context, gate string) (net.Conn, error) {
	conn, err := w.dial(ctx, gate)
	if err != nil {
		return nil, connectors.Fail("Sentinel's mail gate does not answer; try again.", err)
	}
	limit := time.AfterFunc(patience, func() { conn.Close() })
	context.AfterFunc(ctx, func() { limit.Stop(); conn.Close() })
	return conn, nil
}
