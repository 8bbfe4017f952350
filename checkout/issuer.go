package checkout

import (
	"context"
	"time"

	"github.com/gatehouse/gatehouse/proto"
)

// Issuer makes cards. Its errors are shown, so they never hold a card or a key.
type Issuer interface {
	// Locks says, for the owner, what a card for the order would be held to, or
	// why there can be none. It makes no request.
	Locks(order proto.Order, window time.Duration) (string, error)
	// Room says why the account's own limits would refuse a card for the order,
	// if that can be known before one is asked for.
	Room(ctx context.Context, order proto.Order) error
	// Asks reports whether the issuer puts each charge to [Desk.Approve].
	Asks() bool
	// Create makes a card that cannot be used yet, and returns its id. Making
	// and activating are apart so that no usable card is missing from the ledger.
	Create(ctx context.Context, p Purchase) (string, error)
	// Activate makes the card usable and reveals it.
	Activate(ctx context.Context, p Purchase) (proto.Card, error)
	// Cancel ends the card for good, and can be repeated. If p.Card is empty,
	// Create's answer was lost, and it cancels whatever that may have made.
	Cancel(ctx context.Context, p Purchase) error
	// Lost reports whether a failure to cancel is for good, and the card has ended by itself.
	Lost(p Purchase, failure error) bool
	// Outcomes lists the attempts on the card that the issuer has finished
	// deciding, oldest first.
	Outcomes(ctx context.Context, p Purchase) ([]Outcome, error)
	// Statements says what has really moved on the purchases' cards, by card.
	// It leaves out a card of which it can say nothing, and may leave out one on
	// which nothing has moved since the given time.
	Statements(ctx context.Context, purchases []Purchase, since time.Time) (map[string]Statement, error)
}

// Request is an issuer's question whether a card may be charged.
type Request struct {
	// Event is the same only in a repeat of this question.
	Event string
	// Authorization is the same in a request to raise an earlier amount.
	Authorization string
	Card          string
	// Amount is what the merchant asks for, beyond what it already holds.
	// Billed is that in the card's currency.
	Amount, Billed proto.Money
	Merchant       Merchant
}

// Merchant is all that a card network says of who is charging.
type Merchant struct {
	// Name is as on a statement.
	Name      string
	NetworkID string
	// URL comes only with 3-D Secure.
	URL string
}

// Outcome is what became of an authorization.
type Outcome struct {
	Authorization string `json:"authorization"`
	// Held is what it may capture, in the minor unit of the card's currency.
	Held int64 `json:"held"`
	// Captured says that the merchant has taken its money.
	Captured bool `json:"captured,omitempty"`
	// Declined is the reason, if it was. It is never a merchant's text.
	Declined string `json:"declined,omitempty"`
}

// Statement is the money that a card has moved, in the minor unit of its currency.
type Statement struct{ Captured, Refunded int64 }
