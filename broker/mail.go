package broker

import (
	"context"
	"crypto/x509"
	"net"
	"net/netip"

	"github.com/gatehouse/gatehouse/authd"
	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/internal/secret"
	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/mailgate"
)

func (b *broker) connectMail(ctx context.Context, request control.MailAccount, _ control.Answer[control.None]) error {
	if err := b.mailGate(request.Account, request.OAuth, trial(request.SignIn)).Check(ctx); err != nil {
		return err
	}
	defer b.mail.stop(accountName(mailWorker, request.User))
	return storeAccount(b, mailWorker, request.User, request.Account, request.SignIn)
}

func (b *broker) mailGate(account mailgate.Account, oauth bool, password func(context.Context) (secret.Value, error)) *mailgate.Gate {
	return &mailgate.Gate{Account: account, OAuth: oauth, Password: password, Dial: b.dialOwn, Roots: func() *x509.CertPool { return b.basePolicy().Roots }}
}

func (b *broker) mailWorkerFor(args []byte) (*worker, error) {
	credential, err := b.accountFor(mailWorker, args)
	if err != nil {
		return nil, err
	}
	return b.mail.get(credential.Name, func() (*worker, error) { return b.startMailWorker(credential) })
}

// startMailWorker gives the worker one way out, the gate, and no network.
func (b *broker) startMailWorker(credential authd.Credential) (*worker, error) {
	account, err := settingsOf[mailgate.Account](credential)
	if err != nil {
		return nil, err
	}
	gate := b.mailGate(account, credential.OAuth, func(ctx context.Context) (secret.Value, error) { return b.vault.RevealFor(ctx, credential) })
	if credential.OAuth {
		gate.Refused = func(token secret.Value) error { return b.vault.Refused(credential.Name, token) }
	}
	judge := &sentinel.Worker{Account: account.User, Mailbox: gate}
	gate.Redeem = judge.Redeem
	return b.startWorker(b.ctx, workerPlan{kind: mailWorker, settings: proto.Settings{Account: account.User, Server: account.IMAPHost()}, judge: judge,
		connect: func(ctx context.Context, c *cell.Cell) error {
			listener, err := c.Listen(netip.MustParseAddrPort(proto.IMAPGate))
			if err != nil {
				return err
			}
			context.AfterFunc(ctx, func() { _ = listener.Close() })
			go accept(listener, spawn(func(conn net.Conn) { gate.ServeIMAP(ctx, conn) }))
			return nil
		}})
}
