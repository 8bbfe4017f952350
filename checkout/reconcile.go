package checkout

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Reconcile brings the ledger up to date with the money that has really moved, and then lists it.
// No lock applies to a capture, so one that goes too far can only be noticed.
func (d *Desk) Reconcile(ctx context.Context) ([]Entry, error) {
	changed := d.nextChange()
	all, err := d.catchUp(ctx, map[string]time.Time{})
	if err != nil {
		return nil, err
	}
	select {
	case <-changed:
		return d.Entries(ctx)
	default:
		return d.entries(all, nil)
	}
}

// catchUp returns the ledger as it was before. upTo says until when it is up to date
// with each issuer, and moves on only for one that is connected and has answered.
func (d *Desk) catchUp(ctx context.Context, upTo map[string]time.Time) ([]Purchase, error) {
	began := time.Now()
	all, err := d.ledger.list(ctx, everything)
	if err != nil {
		return nil, err
	}
	byIssuer := map[string][]Purchase{}
	for _, p := range all {
		if p.Card != "" {
			byIssuer[p.issuer] = append(byIssuer[p.issuer], p)
		}
	}
	for name, purchases := range byIssuer {
		issuer, gone := d.Issuer(name)
		if gone != nil {
			continue
		}
		if failure := d.reconcile(ctx, issuer, purchases, upTo[name]); failure != nil {
			err = errors.Join(err, failure)
		} else {
			upTo[name] = began
		}
	}
	return all, err
}

func (d *Desk) reconcile(ctx context.Context, issuer Issuer, purchases []Purchase, since time.Time) error {
	statements, err := issuer.Statements(ctx, purchases, since)
	if err != nil {
		return err
	}
	for _, p := range purchases {
		if statement, ok := statements[p.Card]; ok && (statement != p.statement || p.excess() != "" && p.alert != p.excess()) {
			err = errors.Join(err, d.amend(p.ID, func(p *Purchase) []Event { return p.post(statement) }))
		}
	}
	return err
}

// post takes in a statement, and returns what is new in it.
func (p *Purchase) post(statement Statement) (events []Event) {
	if statement.Captured != p.statement.Captured {
		events = append(events, Event{p.ID, Captured, fmt.Sprintf("%s in all, by %s", p.money(statement.Captured), p.Order.Merchant)})
	}
	if statement.Refunded != p.statement.Refunded {
		events = append(events, Event{p.ID, Refunded, fmt.Sprintf("%s in all, by %s", p.money(statement.Refunded), p.Order.Merchant)})
	}
	p.statement = statement
	if statement.Captured > checkAmount {
		p.close(errUsed)
	}
	if excess := p.excess(); excess != "" && excess != p.alert {
		p.alert = excess
		events = append(events, Event{p.ID, Alert, excess})
	}
	return events
}

// excess says what was captured without leave, if anything.
func (p *Purchase) excess() string {
	const advice = "; dispute it with the issuer"
	captured := p.money(p.statement.Captured)
	switch {
	case captured.Minor > p.Order.Limit().Minor:
		return fmt.Sprintf("%s was captured, but %s was approved%s", captured, p.Order.Limit(), advice)
	case p.ended && captured.Minor > p.charged:
		return fmt.Sprintf("%s was captured, but %s was authorized%s", captured, p.money(p.charged), advice)
	}
	return ""
}
