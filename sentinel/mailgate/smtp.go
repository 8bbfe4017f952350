package mailgate

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net"
	"strings"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/gatehouse/gatehouse/internal/secret"
	"github.com/gatehouse/gatehouse/proto"
)

// ServeSMTP serves one connection of a worker, and closes it. No command is
// relayed: the gate takes the whole mail, has it checked, and submits it itself.
//
// A refusal means that nothing was sent. When the gate cannot tell, it hangs
// up without an answer, as the server did.
func (g *Gate) ServeSMTP(ctx context.Context, conn net.Conn) {
	ctx, cut := context.WithCancel(ctx)
	defer cut()
	worker := &workerConn{conn, cut}
	defer worker.Close()
	context.AfterFunc(ctx, func() { conn.Close() })

	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) {
		return &smtpSession{ctx: ctx, gate: g, worker: worker}, nil
	}))
	server.Domain = "gatehouse"
	server.AllowInsecureAuth = true // the password is a ticket, and the line is inside the cell
	server.MaxRecipients = maxRecipients
	server.MaxMessageBytes = proto.MaxMessage
	server.ReadTimeout = time.Minute
	server.ErrorLog = log.New(io.Discard, "", 0)
	_ = server.Serve(&oneConn{ctx: ctx, conn: worker}) // always an error: the connection has ended
}

// workerConn ends the session when it is closed.
type workerConn struct {
	net.Conn
	cut func()
}

func (c *workerConn) Close() error {
	c.cut()
	return c.Conn.Close()
}

// oneConn is a listener for a connection that exists, since go-smtp serves only listeners.
type oneConn struct {
	ctx      context.Context
	conn     net.Conn
	accepted bool
}

func (l *oneConn) Accept() (net.Conn, error) {
	if l.accepted {
		<-l.ctx.Done()
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *oneConn) Close() error   { return nil }
func (l *oneConn) Addr() net.Addr { return l.conn.LocalAddr() }

type smtpSession struct {
	ctx    context.Context
	gate   *Gate
	worker *workerConn
	pass   Pass
	mail   proto.Mail
}

func (s *smtpSession) AuthMechanisms() []string { return []string{sasl.Plain} }
func (s *smtpSession) Reset()                   { s.mail = proto.Mail{} }
func (s *smtpSession) Logout() error            { return nil }

func (s *smtpSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, _, ticket string) error {
		pass, admitted := s.gate.admit(s.ctx, ticket, proto.Write, s.worker.cut)
		if !admitted || pass.Send == nil {
			return smtp.ErrAuthFailed
		}
		s.pass = pass
		return nil
	}), nil
}

func (s *smtpSession) Mail(from string, _ *smtp.MailOptions) error {
	if s.pass.Send == nil {
		return smtp.ErrAuthRequired
	}
	// The owner takes the sender for the account that sends.
	if !strings.EqualFold(from, s.gate.Account.User) {
		return refusal("the sender is not this account")
	}
	s.mail = proto.Mail{From: from}
	return nil
}

func (s *smtpSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.mail.To = append(s.mail.To, to)
	return nil
}

func (s *smtpSession) Data(r io.Reader) (err error) {
	mail := s.mail
	if mail.Message, err = io.ReadAll(r); err != nil {
		return err
	}
	if err := checkWire(mail); err != nil {
		return refusal(err.Error())
	}
	if s.pass.Send == nil || s.pass.Send(mail) != nil {
		return refusal("this is not the approved mail, or it was sent already")
	}
	err = s.gate.submit(s.ctx, mail)
	if errors.Is(err, errUnknown) {
		return s.worker.Close()
	}
	if err != nil {
		return refusal(err.Error())
	}
	return nil
}

func refusal(why string) error {
	return &smtp.SMTPError{Code: 554, EnhancedCode: smtp.EnhancedCode{5, 0, 0}, Message: oneLine(why)}
}

var errUnknown = errors.New("the server did not say whether it took the mail")

// submit sends to all recipients or to none.
func (g *Gate) submit(ctx context.Context, mail proto.Mail) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	client, err := g.openSMTP(ctx)
	if err != nil {
		return err
	}
	if err := client.Mail(mail.From, nil); err != nil {
		return err
	}
	for _, to := range mail.To {
		if err := client.Rcpt(to, nil); err != nil {
			return errors.Join(errors.New(to+":"), err)
		}
	}
	data, err := client.Data()
	if err != nil {
		return err
	}
	if _, err := data.Write(mail.Message); err != nil {
		return err
	}
	err = data.Close()
	if _, answered := errors.AsType[*smtp.SMTPError](err); err != nil && !answered {
		return errUnknown
	}
	client.CommandTimeout = time.Second
	_ = client.Quit() // a courtesy: the mail's fate is settled
	return err
}

// openSMTP returns a signed-in client, which lasts until ctx ends.
func (g *Gate) openSMTP(ctx context.Context) (client *smtp.Client, err error) {
	s, err := g.Account.smtpServer()
	if err != nil {
		return nil, err
	}
	err = g.signIn(ctx, s, func(conn net.Conn, startTLS *tls.Config, password secret.Value) (err error) {
		if startTLS == nil {
			client = smtp.NewClient(conn)
		} else if client, err = smtp.NewClientStartTLS(conn, startTLS); err != nil {
			return err
		}
		if err := client.Hello("localhost"); err != nil {
			return err
		}
		mechanism := sasl.NewPlainClient("", s.login, password.Reveal())
		if !client.SupportsAuth(sasl.Plain) {
			mechanism = sasl.NewLoginClient(s.login, password.Reveal())
		}
		err = client.Auth(mechanism)
		if answer, ok := errors.AsType[*smtp.SMTPError](err); ok && !answer.Temporary() {
			return errRefused
		}
		return err
	})
	return client, err
}
