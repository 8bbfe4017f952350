package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"

	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/checkout"
	"github.com/gatehouse/gatehouse/internal/seal"
	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/audit"
)

// till is the checkout desk, the owner's issuers and Stripe's webhook.
type till struct {
	// changing is held while an account is replaced.
	changing sync.Mutex

	mu      sync.Mutex
	desk    *checkout.Desk
	issuers map[string]checkout.Issuer
	webhook *http.Server
	port    uint16
}

func (b *broker) handleTill(mux control.Mux) {
	control.AddStripe.Handle(mux, b.connectStripe)
	control.AddLink.Handle(mux, b.connectLink)
	control.Rehearse.Handle(mux, b.rehearse)
	b.handleListing(mux, control.Purchases, (*checkout.Desk).Entries)
	b.handleListing(mux, control.Reconciled, (*checkout.Desk).Reconcile)
	control.Budgets.Handle(mux, func(ctx context.Context, profile string, answer control.Answer[checkout.Standing]) error {
		standings, err := b.budgets(ctx, profile)
		return errors.Join(err, answer.SendAll(standings))
	})
	control.CancelCard.Handle(mux, func(ctx context.Context, id string, _ control.Answer[control.None]) error {
		return b.cancelCard(ctx, id)
	})
}

func (b *broker) handleListing(mux control.Mux, op control.Op[control.None, checkout.Entry], list func(*checkout.Desk, context.Context) ([]checkout.Entry, error)) {
	op.Handle(mux, func(ctx context.Context, _ control.None, answer control.Answer[checkout.Entry]) error {
		counter, err := b.counter("")
		if err != nil {
			return err
		}
		entries, err := list(counter.Desk, ctx)
		return errors.Join(err, answer.SendAll(entries))
	})
}

// purchases lists those that are recent or live, newest first, without asking any issuer.
func (b *broker) purchases(ctx context.Context) ([]checkout.Entry, error) {
	counter, err := b.counter("")
	if err != nil {
		return nil, err
	}
	return counter.Recent(ctx)
}

// budgets says what is spent and left of a profile's budgets.
func (b *broker) budgets(ctx context.Context, profile string) ([]checkout.Standing, error) {
	if _, err := b.config.Get(profile); err != nil {
		return nil, err
	}
	counter, err := b.counter(profile)
	if err != nil {
		return nil, err
	}
	return counter.Standings(ctx, counter.Budgets)
}

// cancelCard ends the card of a purchase before its window does.
func (b *broker) cancelCard(ctx context.Context, id string) error {
	counter, err := b.counter("")
	if err != nil {
		return err
	}
	return b.change("cancelled the purchase "+id, func() error { return counter.Cancel(ctx, id) })
}

func (t *task) issuer() (sentinel.Issuer, error) { return t.broker.counter(t.Profile) }

// counter never falls back from Stripe to Link, which has fewer locks, and
// offers Stripe only while its webhook listens.
func (b *broker) counter(profile string) (checkout.Counter, error) {
	chosen := b.profile(profile)
	settings, t := chosen.Checkout, &b.till
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.desk == nil {
		return checkout.Counter{}, errors.New("the ledger of purchases is not open, and the broker's log says why")
	}
	using := settings.Issuer
	for _, name := range []string{stripeIssuer, linkIssuer} {
		if using == "" && t.issuers[name] != nil {
			using = name
		}
	}
	if using == stripeIssuer && t.webhook == nil {
		using = ""
	}
	return checkout.Counter{Desk: t.desk, Using: using, Window: settings.Window, Budgets: settings.Budgets, Browser: chosen.Browser.Profile}, nil
}

func (t *till) issuerNamed(name string) (checkout.Issuer, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.issuers[name] == nil {
		return nil, fmt.Errorf("the card issuer is not connected, which the owner can mend with `gatehouse connect %s`", name)
	}
	return t.issuers[name], nil
}

func (t *till) setIssuer(name string, issuer checkout.Issuer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.issuers[name] = issuer
}

func (t *till) ports() []uint16 {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.webhook == nil {
		return nil
	}
	return []uint16{t.port}
}

// busy reports whether the broker has to stay, to answer for a card or cancel it.
func (t *till) busy() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.desk != nil && t.desk.Busy()
}

// openTill starts the desk with the stored accounts. Whatever of that fails,
// the rest of Gatehouse still works.
func (b *broker) openTill() {
	b.till.issuers = map[string]checkout.Issuer{}
	listen, err := b.loadStripe()
	err = errors.Join(err, b.loadLink())
	failure := b.openDesk()
	if failure == nil && listen != "" {
		failure = b.listenForStripe(listen)
	}
	if err := errors.Join(err, failure); err != nil {
		slog.Error("not every card can be issued", "error", err)
	}
}

func (b *broker) openDesk() error {
	key, err := b.vault.Derive("ledger")
	if err != nil {
		return err
	}
	desk, err := checkout.Open(b.ctx, checkout.Options{DB: b.shared, Box: seal.New(key), Issuer: b.till.issuerNamed, Record: b.recordCard})
	b.till.mu.Lock()
	defer b.till.mu.Unlock()
	b.till.desk = desk
	return err
}

func (b *broker) recordCard(event checkout.Event) error {
	durability := store.Synced
	switch event.Kind {
	case checkout.Authorized, checkout.Declined:
		durability = store.Written // the ledger has just synced the answer, and the issuer is waiting
	case checkout.Alert:
		defer b.alert()
	}
	return b.log.Append(audit.Record{Event: audit.Card, ID: event.Purchase, Class: proto.Purchase, Summary: "card " + event.Kind + ": " + event.Summary}, durability)
}

func (t *till) close() (err error) {
	t.mu.Lock()
	desk := t.desk
	t.mu.Unlock()
	if desk != nil {
		err = desk.Close()
	}
	// The webhook goes last, to decline for as long as any card lives.
	t.stopListening()
	return err
}
