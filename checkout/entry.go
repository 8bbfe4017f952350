package checkout

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"
)

// Entry is a purchase as the owner is shown it. Amounts are decimals of
// Currency. Merchant, Items and Recurrence are a page's text.
type Entry struct {
	ID       string    `json:"id"`
	Time     time.Time `json:"time"`
	Merchant string    `json:"merchant"`
	Items    []string  `json:"items"`
	// Card is "stripe", "link" or "on file".
	Card string `json:"card"`
	// State is "live", "cancelling", "authorized", "captured", "refunded" or
	// "unpaid", or for a card on file "sent", or "possible" after a step that only
	// may have paid. If its page showed no price, Currency is empty.
	State    string `json:"state"`
	Currency string `json:"currency"`
	Total    string `json:"total"`
	// Approved is the total, or the ceiling if there is one.
	Approved   string `json:"approved"`
	Authorized string `json:"authorized"`
	Captured   string `json:"captured"`
	Refunded   string `json:"refunded"`
	// Until is when a live card's window ends.
	Until      time.Time `json:"until,omitzero"`
	Recurrence string    `json:"recurrence,omitempty"`
	// Declined is why the latest attempt to use the card was refused.
	Declined string `json:"declined,omitempty"`
	// Alert is something that the owner has to see to.
	Alert string `json:"alert,omitempty"`
}

// Entries lists the ledger, newest first.
func (d *Desk) Entries(ctx context.Context) ([]Entry, error) {
	return d.entries(d.ledger.list(ctx, everything))
}

// Recent lists the newest 200 purchases, and any older one that has an alert or a card to cancel.
func (d *Desk) Recent(ctx context.Context) ([]Entry, error) {
	return d.entries(d.ledger.list(ctx, recent))
}

func (d *Desk) entries(purchases []Purchase, err error) ([]Entry, error) {
	entries := slices.Grow([]Entry(nil), len(purchases))
	for _, p := range purchases {
		entry := Entry{
			ID: p.ID, Time: p.Started, Merchant: p.Order.Merchant, Card: cmp.Or(p.issuer, "on file"), State: p.state(),
			Currency: p.Order.Total.Currency, Total: p.Order.Total.Decimal(), Approved: p.Order.Limit().Decimal(), Authorized: p.money(p.charged).Decimal(),
			Captured: p.money(p.statement.Captured).Decimal(), Refunded: p.money(p.statement.Refunded).Decimal(),
			Declined: p.declined, Alert: cmp.Or(p.alert, p.trouble),
		}
		entry.Recurrence, _ = d.Box.Open(p.recurrence) // it is under the same key as the items
		if items, err := d.Box.Open(p.items); err != nil || json.Unmarshal([]byte(items), &entry.Items) != nil {
			entry.Items = []string{"(sealed by another vault)"}
		}
		if entry.State == "live" {
			entry.Until = p.expires
		}
		entries = append(entries, entry)
	}
	return entries, err
}

func (p *Purchase) state() string {
	switch {
	case p.live(time.Now()):
		return "live"
	case !p.ended:
		return "cancelling"
	case p.sent() && p.Order.Unsure:
		return "possible"
	case p.sent():
		return "sent"
	case p.statement.Refunded > 0 && p.statement.Refunded >= p.statement.Captured:
		return "refunded"
	case p.statement.Captured > 0:
		return "captured"
	case p.charged > 0:
		return "authorized"
	}
	return "unpaid"
}
