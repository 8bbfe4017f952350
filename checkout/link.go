package checkout

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/internal/secret"
	"github.com/gatehouse/gatehouse/proto"
)

// Link is the [Issuer] for Stripe Link, a consumer's wallet. Its card belongs to
// a spend request, which the owner approves in Link too. Link puts no charge to
// us, so all that we can do is cancel the request.
type Link struct {
	// Token returns a current access token.
	Token func(context.Context) (secret.Value, error)
	// Refused, if set, is told of a token that Link did not take, so that Token gives a new one.
	Refused func(secret.Value) error
	// PaymentMethod is the id of what the wallet pays with.
	PaymentMethod string
	// Transport reaches api.link.com.
	Transport http.RoundTripper
}

const (
	linkCardLife = 12 * time.Hour
	// linkMost is Link's limit on one card, in US cents.
	linkMost = 50_000
	// linkRoomTimeout is short, since the owner can be asked without knowing the wallet's limits.
	linkRoomTimeout = 5 * time.Second
	// linkMemory is how long a purchase is looked at for refunds. Each costs a request.
	linkMemory = 120 * 24 * time.Hour
)

// Locks implements [Issuer].
func (Link) Locks(order proto.Order, window time.Duration) (string, error) {
	if window > linkCardLife {
		return "", errors.New("a Link card lasts " + Span(linkCardLife) + " at most, so the window has to be shorter")
	}
	if limit := order.Limit(); limit.Currency == "USD" && limit.Minor > linkMost {
		return "", fmt.Errorf("a Link card is for %s at most, so this purchase has to be left to the owner", proto.Money{Minor: linkMost, Currency: "USD"})
	}
	// Stripe counts these in other units than ISO 4217 does, so the card would be out by a factor of 100.
	if slices.Contains([]string{"ISK", "MGA", "UGX"}, order.Total.Currency) {
		return "", errors.New("a Link card cannot be held to an amount in " + order.Total.Currency + ", so the shop has to be switched to another currency")
	}
	return fmt.Sprintf("a one-time Link card for %s, which you approve in Link too; Gatehouse cancels it after %s, and cannot hold it to this merchant",
		order.Limit(), Span(window)), nil
}

// Room implements [Issuer]. Only Link can tell: wallets have different limits, and
// other programs spend from them too. If it does not say, it still enforces them later.
func (l Link) Room(ctx context.Context, order proto.Order) error {
	cost := order.Limit()
	if cost.Currency != "USD" { // Link converts the rest, at a rate of its own
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, linkRoomTimeout)
	defer cancel()
	user, err := linkCall[linkUser](ctx, l, "show the wallet's limits", http.MethodGet, "/userinfo", nil)
	if err == nil && !user.affords(cost.Minor) { // no amounts, since the agent is told
		return errors.New("it would pass a spending limit of the owner's Link wallet, so it has to wait or be left to the owner")
	}
	return nil
}

// Asks implements [Issuer].
func (Link) Asks() bool { return false }

// Lost implements [Issuer]. Link ends a card by itself, also in a wallet that is no longer connected.
func (Link) Lost(p Purchase, failure error) bool {
	return (errors.Is(failure, errLinkUnknown) || errors.Is(failure, errLinkSignIn)) && time.Since(p.Started) > issueLimit+linkCardLife
}

// Create implements [Issuer].
func (l Link) Create(ctx context.Context, p Purchase) (string, error) {
	limit := p.Order.Limit()
	made, err := linkCall[spendRequest](ctx, l, "make a spend request", http.MethodPost, "/spend_requests", &newSpendRequest{
		PaymentMethod: l.PaymentMethod, CredentialType: "card", Metadata: metadata(p),
		Amount: limit.Minor, Currency: strings.ToLower(limit.Currency), MerchantName: site(p.Order.Merchant), MerchantURL: p.Order.Merchant,
		// Link wants 100 characters or more.
		Context: fmt.Sprintf("Gatehouse asks for a card to pay at most %s to %s. This is the purchase %s, which you have just approved in Gatehouse.",
			limit, p.Order.Merchant, p.ID),
	})
	if err == nil && made.ID == "" {
		err = errors.New("Link's answer has no spend request; try again later")
	}
	return made.ID, err
}

// Activate implements [Issuer]. It waits for the owner to approve in Link.
func (l Link) Activate(ctx context.Context, p Purchase) (proto.Card, error) {
	if _, err := linkCall[struct{}](ctx, l, "ask for your approval", http.MethodPost, requestPath(p.Card)+"/request_approval", nil); err != nil {
		return proto.Card{}, err
	}
	for delay := glance / 4; pause(ctx, delay, nil); delay = min(2*delay, 2*pollInterval) {
		r, err := l.get(ctx, p.Card, "?include=card")
		switch {
		case errors.Is(err, errLinkAway): // one lost poll should not waste the owner's yes
		case err != nil:
			return proto.Card{}, err
		case r.Status == "approved" && (r.Card == nil || r.Card.Number == "" || r.Amount != p.Order.Limit().Minor):
			return proto.Card{}, errors.New("Link approved, but gave no card for this amount; see the request in Link")
		case r.Status == "approved":
			c := r.Card
			return proto.Card{Number: c.Number, CVC: c.CVC, ExpMonth: c.ExpMonth, ExpYear: c.ExpYear, Name: c.Billing.Name, PostalCode: c.Billing.PostalCode}, nil
		case r.over():
			return proto.Card{}, fmt.Errorf("the request in Link ended as %s; approve the next one there within ten minutes", r.Status)
		case r.Status == "requires_action" && r.Details.Required.Next.Resolution != "auto_resume":
			return proto.Card{}, errors.New("Link wants something from you first; open Link, and then have the purchase proposed again")
		}
	}
	return proto.Card{}, fmt.Errorf("the request was not approved in Link: %w", ctx.Err())
}

// Cancel implements [Issuer].
func (l Link) Cancel(ctx context.Context, p Purchase) error {
	if p.Card == "" {
		open, err := linkCall[struct{ Data []spendRequest }](ctx, l, "list spend requests", http.MethodGet, "/spend_requests", nil)
		i := slices.IndexFunc(open.Data, func(r spendRequest) bool { return marked(r.Metadata, p) })
		if i < 0 {
			return err
		}
		p.Card = open.Data[i].ID
	}
	_, err := linkCall[struct{}](ctx, l, "cancel the card", http.MethodPost, requestPath(p.Card)+"/cancel", nil)
	if err != nil {
		// One that is over, or on its way to the bank, cannot be cancelled.
		if r, getErr := l.get(ctx, p.Card, ""); getErr == nil && (r.over() || r.charged() > 0) {
			return nil
		}
	}
	return err
}

// Outcomes implements [Issuer].
func (l Link) Outcomes(ctx context.Context, p Purchase) ([]Outcome, error) {
	r, err := l.get(ctx, p.Card, "")
	switch {
	case r.charged() > 0:
		return []Outcome{{Authorization: p.Card, Held: r.charged(), Captured: true}}, err
	case r.Status == "failed":
		return []Outcome{{Authorization: p.Card, Declined: "Link could not take the payment from the owner's wallet"}}, err
	}
	return nil, err
}

// Statements implements [Issuer].
func (l Link) Statements(ctx context.Context, purchases []Purchase, _ time.Time) (map[string]Statement, error) {
	statements := map[string]Statement{}
	for _, p := range purchases {
		if time.Since(p.Started) > linkMemory {
			continue
		}
		r, err := l.get(ctx, p.Card, "")
		if errors.Is(err, errLinkUnknown) { // it was made in a wallet that was connected before
			continue
		}
		if err != nil {
			return nil, err
		}
		statement := Statement{Captured: r.charged()}
		if r.Payment != nil && r.Payment.Refund.State != "failed" {
			statement.Refunded = r.Payment.Refund.Amount
		}
		statements[p.Card] = statement
	}
	return statements, nil
}

func requestPath(id string) string { return "/spend_requests/" + url.PathEscape(id) }

func (l Link) get(ctx context.Context, id, query string) (spendRequest, error) {
	return linkCall[spendRequest](ctx, l, "show the spend request", http.MethodGet, requestPath(id)+query, nil)
}
