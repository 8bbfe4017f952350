package checkout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stripe/stripe-go/v76"
	"github.com/stripe/stripe-go/v76/issuing/authorization"
	"github.com/stripe/stripe-go/v76/issuing/transaction"

	"github.com/gatehouse/gatehouse/proto"
)

// The metadata by which a card is known as ours, and as which purchase's. The
// time tells apart two installations that drew the same id.
const (
	purchaseKey = "gatehouse_purchase"
	startedKey  = "gatehouse_started"
)

// clockError is how far our clock may be from the issuer's.
const clockError = 24 * time.Hour

func metadata(p Purchase) map[string]string {
	return map[string]string{purchaseKey: p.ID, startedKey: strconv.FormatInt(p.Started.UnixNano(), 10)}
}

func marked(found map[string]string, p Purchase) bool {
	want := metadata(p)
	return found[purchaseKey] == want[purchaseKey] && found[startedKey] == want[startedKey]
}

// Locks implements [Issuer].
func (s Stripe) Locks(order proto.Order, window time.Duration) (string, error) {
	if s.Currency != "" && s.Currency != order.Total.Currency {
		return "", errors.New("the owner's Stripe account issues cards in " + s.Currency + " only, so the shop has to be switched to that")
	}
	if !slices.Contains([]string{"USD", "EUR", "GBP"}, order.Total.Currency) {
		return "", errors.New("Stripe issues cards in USD, EUR and GBP only, so the shop has to be switched to one of those")
	}
	charges := "one payment of at most"
	if order.Lasting() {
		charges = "charges that add up to at most"
	}
	return fmt.Sprintf("a new Stripe card, for %s %s to this merchant within %s", charges, order.Limit(), Span(window)), nil
}

// Room implements [Issuer]. Stripe applies an account's limits to charges, not to cards.
func (Stripe) Room(context.Context, proto.Order) error { return nil }

// Asks implements [Issuer].
func (Stripe) Asks() bool { return true }

// Lost implements [Issuer]. A card of Stripe's lives for years.
func (Stripe) Lost(Purchase, error) bool { return false }

// Create implements [Issuer].
func (s Stripe) Create(ctx context.Context, p Purchase) (string, error) {
	total := p.Order.Limit()
	// With no webhook Stripe approves everything, and one can be removed at any time.
	if err := s.checkWebhook(ctx); err != nil {
		return "", err
	}
	made, err := s.cards().New(&stripe.IssuingCardParams{
		Params:     stripe.Params{Context: ctx, IdempotencyKey: stripe.String("gatehouse-" + p.ID)},
		Cardholder: &s.Cardholder,
		Currency:   stripe.String(strings.ToLower(total.Currency)),
		Type:       stripe.String(string(stripe.IssuingCardTypeVirtual)),
		Status:     stripe.String(string(stripe.IssuingCardStatusInactive)),
		Metadata:   metadata(p),
		SpendingControls: &stripe.IssuingCardSpendingControlsParams{
			SpendingLimits: []*stripe.IssuingCardSpendingControlsSpendingLimitParams{
				{Amount: &total.Minor, Interval: stripe.String("per_authorization")},
				// A shop's check may still be held when its charge comes.
				{Amount: stripe.Int64(total.Minor + checkAmount), Interval: stripe.String("all_time")},
			},
		},
	})
	if err != nil {
		return "", s.explain("make a card", err)
	}
	return made.ID, nil
}

// Activate implements [Issuer].
func (s Stripe) Activate(ctx context.Context, p Purchase) (proto.Card, error) {
	got, err := s.cards().Get(p.Card, &stripe.IssuingCardParams{
		Params: stripe.Params{Context: ctx},
		Expand: stripe.StringSlice([]string{"number", "cvc"}),
	})
	if err != nil {
		return proto.Card{}, s.explain("show the card", err)
	}
	if got.Number == "" || got.CVC == "" || got.Cardholder == nil {
		return proto.Card{}, errors.New("Stripe withheld the card's number; check that the key may read card details")
	}
	if err := s.setStatus(ctx, p.Card, stripe.IssuingCardStatusActive); err != nil {
		return proto.Card{}, s.explain("activate the card", err)
	}
	card := proto.Card{Number: got.Number, CVC: got.CVC, ExpMonth: int(got.ExpMonth), ExpYear: int(got.ExpYear), Name: got.Cardholder.Name}
	if billing := got.Cardholder.Billing; billing != nil && billing.Address != nil {
		card.PostalCode = billing.Address.PostalCode
	}
	return card, nil
}

// setStatus leaves the idempotency key random: under a fixed one, Stripe would
// answer every retry with the first failure.
func (s Stripe) setStatus(ctx context.Context, card string, status stripe.IssuingCardStatus) error {
	_, err := s.cards().Update(card, &stripe.IssuingCardParams{Params: stripe.Params{Context: ctx}, Status: stripe.String(string(status))})
	return err
}

// Cancel implements [Issuer].
func (s Stripe) Cancel(ctx context.Context, p Purchase) (err error) {
	if p.Card == "" {
		if p.Card, err = s.find(ctx, p); p.Card == "" {
			return err
		}
	}
	if err = s.setStatus(ctx, p.Card, stripe.IssuingCardStatusCanceled); err == nil {
		return nil
	}
	// A card that is cancelled already cannot be changed.
	got, getErr := s.cards().Get(p.Card, &stripe.IssuingCardParams{Params: stripe.Params{Context: ctx}})
	if getErr == nil && got.Status == stripe.IssuingCardStatusCanceled {
		return nil
	}
	return s.explain("cancel the card", err)
}

// find looks for the card of a Create whose answer was lost. Repeating the
// request instead would make a card where there was none.
func (s Stripe) find(ctx context.Context, p Purchase) (string, error) {
	cards := s.cards().List(&stripe.IssuingCardListParams{
		ListParams:   page(ctx),
		Status:       stripe.String(string(stripe.IssuingCardStatusInactive)),
		CreatedRange: &stripe.RangeQueryParams{GreaterThanOrEqual: p.Started.Add(-clockError).Unix()},
	})
	for cards.Next() {
		if card := cards.IssuingCard(); marked(card.Metadata, p) {
			return card.ID, nil
		}
	}
	return "", s.explain("list cards", cards.Err())
}

// Outcomes implements [Issuer].
func (s Stripe) Outcomes(ctx context.Context, p Purchase) ([]Outcome, error) {
	s.Transport = versioned{s.Transport, expiryVersion}
	list := authorization.Client{B: s.backend(), Key: s.Key.Reveal()}.List(
		&stripe.IssuingAuthorizationListParams{ListParams: page(ctx), Card: &p.Card})
	var outcomes []Outcome
	for list.Next() {
		a := list.IssuingAuthorization()
		if a.PendingRequest != nil || !a.Approved && len(a.RequestHistory) == 0 {
			continue // still being decided
		}
		outcome := Outcome{Authorization: a.ID}
		if a.Approved {
			outcome.Held, outcome.Captured = held(a), len(a.Transactions) > 0
		} else {
			outcome.Declined = whyDeclined(a.RequestHistory[len(a.RequestHistory)-1].Reason)
		}
		outcomes = append(outcomes, outcome)
	}
	slices.Reverse(outcomes)
	return outcomes, s.explain("list the card's charges", list.Err())
}

// held is what an approved authorization has taken or may take. One that has expired can still be captured.
func held(a *stripe.IssuingAuthorization) (minor int64) {
	if a.Status == "expired" {
		for _, request := range a.RequestHistory {
			if request.Approved {
				minor += request.Amount
			}
		}
		return max(minor, a.Amount)
	}
	if a.Status != stripe.IssuingAuthorizationStatusReversed {
		return a.Amount
	}
	for _, t := range a.Transactions {
		if t.Type == stripe.IssuingTransactionTypeCapture {
			minor -= t.Amount
		}
	}
	return minor
}

// Statements implements [Issuer]. One listing does for all the cards, or finds those that need one of their own.
func (s Stripe) Statements(ctx context.Context, purchases []Purchase, since time.Time) (map[string]Statement, error) {
	after := func(start time.Time) *stripe.IssuingTransactionListParams {
		return &stripe.IssuingTransactionListParams{ListParams: page(ctx), CreatedRange: &stripe.RangeQueryParams{GreaterThanOrEqual: start.Add(-clockError).Unix()}}
	}
	first := slices.MinFunc(purchases, func(a, b Purchase) int { return a.Started.Compare(b.Started) })
	if since.Before(first.Started) {
		since = first.Started
	}
	statements, err := s.addUp(after(since))
	for _, p := range purchases {
		if _, moved := statements[p.Card]; moved && err == nil && p.Started.Before(since) {
			var whole map[string]Statement
			whole, err = s.addUp(&stripe.IssuingTransactionListParams{ListParams: page(ctx), Card: &p.Card})
			statements[p.Card] = whole[p.Card]
		}
	}
	return statements, err
}

// addUp sums transactions by card.
func (s Stripe) addUp(which *stripe.IssuingTransactionListParams) (map[string]Statement, error) {
	list := transaction.Client{B: s.backend(), Key: s.Key.Reveal()}.List(which)
	statements := map[string]Statement{}
	for list.Next() {
		t := list.IssuingTransaction()
		if t.Card == nil {
			continue
		}
		// Amounts are as the account's balance sees them: a capture is negative.
		statement := statements[t.Card.ID]
		if t.Type == stripe.IssuingTransactionTypeRefund {
			statement.Refunded += t.Amount
		} else {
			statement.Captured -= t.Amount
		}
		statements[t.Card.ID] = statement
	}
	return statements, s.explain("list transactions", list.Err())
}

func whyDeclined(reason stripe.IssuingAuthorizationRequestHistoryReason) string {
	switch reason {
	case stripe.IssuingAuthorizationRequestHistoryReasonSpendingControls:
		return "Stripe declined the charge as over a spending limit"
	case stripe.IssuingAuthorizationRequestHistoryReasonWebhookTimeout, stripe.IssuingAuthorizationRequestHistoryReasonWebhookError:
		return "Stripe got no answer from Gatehouse in time; check that the webhook's URL leads to it"
	case stripe.IssuingAuthorizationRequestHistoryReasonWebhookDeclined:
		return "the webhook declined the charge; if the log gives no reason, check its signing secret"
	default:
		return fmt.Sprintf("Stripe declined the charge (%s)", reason)
	}
}
