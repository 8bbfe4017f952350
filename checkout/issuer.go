package checkout

import (
	"context"
	"net/http"
	"time"

	"github.com/gatehouse/gatehouse/proto"
)

// Purchase is an approved order, as the ledger has it.
type Purchase struct {
	// ID is the action's.
	ID      string
	Order   proto.Order
	Started time.Time
	// Card is the issuer's id for the card. It is empty until the card is made.
	Card string
}

// Issuer makes cards. Its errors are shown, so they never hold a card or a key.
type Issuer interface {
	// Create makes a card that cannot be used yet, and returns its id. Making
	// and activating are apart so that no usable card is missing from the ledger.
	Create(ctx context.Context, p Purchase) (string, error)
	// Activate makes the card usable and reveals it.
	Activate(ctx context.Context, p Purchase) (proto.Card, error)
	// Cancel ends the card for good, and can be repeated. If p.Card is empty,
	// Create's answer was lost, and it cancels whatever that may have made.
	Cancel(ctx context.Context, p Purchase) error
	// Outcomes lists the attempts on the card that the issuer has finished
	// deciding, oldest first.
	Outcomes(ctx context.Context, p Purchase) ([]Outcome, error)
	// Webhook serves the issuer's questions. It passes only authentic ones to
	// approve, and declines the rest.
	Webhook(approve func(Request) bool) http.Handler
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
	Authorization string
	// Held is what it may capture, in the minor unit of the card's currency.
	Held int64
	// Declined is the reason, if it was. It is never a merchant's text.
	Declined string
}
