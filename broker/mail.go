package broker

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/authd"
	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/internal/secret"
	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/mailgate"
)

// mailPrefix and an address name a mail account in the vault.
const mailPrefix = "mail:"

func (b *broker) connectMail(ctx context.Context, request control.MailAccount, _ control.Answer[control.None]) error {
	password := secret.New(request.Password)
	gate := b.mailGate(request.Account, func(context.Context) (secret.Value, error) { return password, nil })
	if err := gate.Check(ctx); err != nil {
		return err
	}
	settings, err := json.Marshal(request.Account)
	if err != nil {
		return err
	}
	credential := authd.Credential{Name: mailPrefix + strings.ToLower(request.User), Settings: settings}
	if err := b.store(credential, password, "connected the mail account "+request.User); err != nil {
		return err
	}
	b.mail.stopAll()
	return nil
}

func (b *broker) mailGate(account mailgate.Account, password func(context.Context) (secret.Value, error)) *mailgate.Gate {
	return &mailgate.Gate{Account: account, Password: password, Dial: b.dialOwn, Roots: func() *x509.CertPool { return b.basePolicy().Roots }}
}

// mailWorkerFor returns the worker of the account that a call names, or of the
// only one.
func (b *broker) mailWorkerFor(args []byte) (*worker, error) {
	var addresses []string
	for _, credential := range b.vault.List() {
		if address, ok := strings.CutPrefix(credential.Name, mailPrefix); ok {
			addresses = append(addresses, address)
		}
	}
	var named struct {
		Account string `json:"account"`
	}
	_ = json.Unmarshal(args, &named) // the worker checks the arguments
	address := strings.ToLower(strings.TrimSpace(named.Account))
	switch {
	case len(addresses) == 0:
		return nil, errors.New("no mail account is connected; the owner can add one with `gatehouse connect mail --user ADDRESS`")
	case address == "" && len(addresses) == 1:
		address = addresses[0]
	case !slices.Contains(addresses, address):
		return nil, fmt.Errorf("say which account, with \"account\" set to one of %s", strings.Join(addresses, ", "))
	}
	return b.mail.get(address, func() (*worker, error) { return b.startMailWorker(mailPrefix + address) })
}

// startMailWorker gives the worker two ways out, the gates, and no network.
func (b *broker) startMailWorker(name string) (*worker, error) {
	credential, _ := b.vault.Lookup(name)
	var account mailgate.Account
	if err := json.Unmarshal(credential.Settings, &account); err != nil {
		return nil, errors.New("the account's settings cannot be read; the owner can mend that with `gatehouse connect mail`")
	}
	judge := &sentinel.Worker{Account: account.User}
	gate := b.mailGate(account, func(ctx context.Context) (secret.Value, error) { return b.vault.RevealFor(ctx, credential) })
	gate.Redeem = judge.Redeem
	return b.startWorker(b.ctx, workerPlan{kind: mailWorker, settings: proto.Settings{Account: account.User}, judge: judge,
		connect: func(ctx context.Context, c *cell.Cell) error {
			for address, serve := range map[string]func(context.Context, net.Conn){proto.IMAPGate: gate.ServeIMAP, proto.SMTPGate: gate.ServeSMTP} {
				listener, err := c.Listen(netip.MustParseAddrPort(address))
				if err != nil {
					return err
				}
				context.AfterFunc(ctx, func() { _ = listener.Close() })
				go accept(listener, spawn(func(conn net.Conn) { serve(ctx, conn) }))
			}
			return nil
		}})
}
