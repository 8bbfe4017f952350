// Package mail is the connector for one mail account.
//
// It holds no credential. To read, a tool uses its verdict's ticket as the
// password at Sentinel's gate, which signs in to the real server. To change
// anything, it proposes the exact change, and Sentinel makes it.
package mail

import (
	"context"
	"net"

	"github.com/gatehouse/gatehouse/connectors"
	"github.com/gatehouse/gatehouse/proto"
)

// Dialer connects to [proto.IMAPGate].
type Dialer func(ctx context.Context) (net.Conn, error)

// Connector offers the mail tools.
func Connector() *connectors.Connector {
	return ConnectorVia(func(ctx context.Context) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", proto.IMAPGate)
	})
}

// ConnectorVia is [Connector] for use outside a cell, where the gate is elsewhere.
//
// Replying and forwarding are arguments of mail.send and not tools, so that a
// rule for that one tool covers every way in which mail can leave.
func ConnectorVia(dial Dialer) *connectors.Connector {
	w, c := &worker{dial: dial}, connectors.New("mail")
	read := func(name, description string) proto.Tool {
		return proto.Tool{Name: name, Class: proto.Read, Description: description}
	}
	write := func(name string, effect proto.Effect, description string) proto.Tool {
		return proto.Tool{Name: name, Class: proto.Write, Lookups: proto.Read, Effect: effect, Description: description}
	}
	add(c, read("mail.search", "Lists the mail in a folder, newest first. One-time codes and sign-in links are removed before the query is matched."), w.search)
	add(c, read("mail.folders", "Lists the folders."), w.folders)
	add(c, read("mail.read", "Reads one mail as text, without marking it as read. One-time codes and sign-in links are removed."), w.read)
	add(c, read("mail.read_thread", "Reads the conversation that a mail is part of, oldest first."), w.thread)
	add(c, read("mail.read_attachment", "Puts an attachment in a blob, for blob.get. Text is filtered; for any other file the owner is asked."), w.attachment)
	add(c, write(proto.SendMailTool, proto.Send, "Sends a mail from the owner's account: a new one, a reply or a forward."), w.send)
	add(c, write("mail.draft", proto.Draft, "Saves a mail in the Drafts folder, for the owner to send: a new one, a reply or a forward."), w.draft)
	add(c, write("mail.move", proto.Move, "Moves mail to another folder. Its ids change."), w.move)
	add(c, write("mail.flag", proto.Flag, "Marks mail as seen, flagged or answered, or takes the mark off."), w.flag)
	return c
}

// add gives a tool a context that ends with its call, and so hangs up on the gate.
func add[Args, Result any](c *connectors.Connector, tool proto.Tool, run func(context.Context, *connectors.Call, Args) (Result, error)) {
	connectors.Add(c, tool, func(ctx context.Context, call *connectors.Call, args Args) (Result, error) {
		ctx, hangUp := context.WithCancel(ctx)
		defer hangUp()
		return run(ctx, call, args)
	})
}

type worker struct {
	dial  Dialer
	cache cache
}
