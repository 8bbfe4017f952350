package checkout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gatehouse/gatehouse/proto"
)

// LongestWindow is the most that a shop that charges later can be given.
const LongestWindow = 30 * 24 * time.Hour

// Counter is the desk as one task meets it, under its profile's settings.
type Counter struct {
	*Desk
	// Using names the issuer of new cards. It is empty if none is ready.
	Using   string
	Window  time.Duration
	Budgets []Budget
	// Browser names the task's browser profile, or is empty for a fresh one.
	Browser string
}

// Admit says how an order would be paid, or why the owner need not be asked.
func (c Counter) Admit(ctx context.Context, order proto.Order) (string, error) {
	payment, err := c.payment(order)
	if err != nil {
		return "", err
	}
	now := time.Now()
	others, err := c.ledger.list(ctx, counting, Month.start(now).UnixNano())
	if err := cmp.Or(err, afford(c.Budgets, others, order, now)); err != nil || !order.NeedsCard {
		return payment, err
	}
	issuer, err := c.Issuer(c.Using)
	if err != nil {
		return payment, err
	}
	return payment, issuer.Room(ctx, order)
}

func (c Counter) payment(order proto.Order) (string, error) {
	total, limit := order.Total, order.Limit()
	switch {
	case order.Unsure && (order.NeedsCard || order.Lasting()):
		return "", errors.New("a step that only may pay gets no card")
	case total.Minor <= 0 && !unpriced(order) || limit.Minor > maxTotal:
		return "", errors.New("the order has no total that could be paid")
	case limit.Currency != total.Currency || limit.Minor < total.Minor:
		return "", errors.New("the ceiling is less than the total")
	case order.Lasting() != (order.Window != 0) || order.Window < 0 || order.Window > LongestWindow:
		return "", errors.New("a ceiling needs a window, of at most " + Span(LongestWindow))
	case site(order.Merchant) == "":
		return "", errors.New("the merchant is not the origin of a web page")
	case !order.NeedsCard:
		return "a card or wallet that the shop already has, on which Gatehouse can put no lock", nil
	case c.Using == "":
		return "", errors.New("no card issuer is ready, which the owner can mend with `gatehouse connect stripe` or `gatehouse connect link`")
	}
	issuer, err := c.Issuer(c.Using)
	if err != nil {
		return "", err
	}
	return issuer.Locks(order, cmp.Or(order.Window, c.Window))
}

// Issue enters an approved order in the ledger and makes its card, if it needs
// one. An id gets one try: whatever became of that, another is an error.
func (c Counter) Issue(ctx context.Context, id string, order proto.Order) (proto.Card, error) {
	payment, err := c.payment(order)
	if err != nil {
		return proto.Card{}, err
	}
	items, _ := json.Marshal(append([]string{}, order.Items...)) // strings always encode
	p := Purchase{ID: id, Order: order, Started: time.Now(), ended: !order.NeedsCard,
		answers: answers{Unsure: order.Unsure}, items: c.Box.Seal(string(items)), recurrence: c.Box.Seal(order.Recurrence)}
	if !order.NeedsCard {
		return proto.Card{}, c.ledger.reserve(p, c.Budgets)
	}
	if !c.claim(id, c.Browser) {
		return proto.Card{}, cmp.Or(c.closing.Err(), ErrRepeated)
	}
	p.issuer = c.Using
	if err := c.ledger.reserve(p, c.Budgets); err != nil {
		c.release(id)
		return proto.Card{}, err
	}
	card, err := c.makeCard(ctx, p, payment)
	if err != nil {
		card = proto.Card{}
		_, _ = c.close(id, errNotIssued) // failing that, its deadline ends it
	}
	go c.tend(id)
	return card, err
}

func (c Counter) makeCard(ctx context.Context, p Purchase, payment string) (card proto.Card, err error) {
	ctx, cancel := context.WithDeadline(ctx, p.deadline())
	defer cancel()
	defer context.AfterFunc(c.closing, cancel)()

	issuer, err := c.Issuer(p.issuer)
	if err != nil {
		return card, err
	}
	if p.Card, err = issuer.Create(ctx, p); err != nil {
		return card, err
	}
	if _, err := c.change(p.ID, func(stored *Purchase) { stored.Card = p.Card }); err != nil {
		return card, err
	}
	if card, err = issuer.Activate(ctx, p); err != nil {
		return card, err
	}
	if err := c.Record(Event{p.ID, Issued, p.Order.Merchant + " gets " + payment}); err != nil {
		return card, fmt.Errorf("writing the audit log: %w", err)
	}
	expires := time.Now().Add(cmp.Or(p.Order.Window, c.Window))
	if p, err = c.change(p.ID, func(p *Purchase) { p.expires = expires }); err == nil && p.closed != "" {
		err = errors.New(p.closed)
	}
	return card, err
}

// Screen refuses a page of a shop that holds a live card, since the page could
// show the card in any spelling. A card that is left with the shop closes it to
// all. One that is being used closes it to the browsers that share its cookies,
// but for calls that are paying themselves, which tell the agent nothing meanwhile.
func (c Counter) Screen(ctx context.Context, call, page string) error {
	open, err := c.ledger.list(ctx, unended)
	paying := slices.ContainsFunc(open, func(p Purchase) bool { return p.ID == call })
	for _, p := range open {
		switch {
		case site(p.Order.Merchant) != site(page):
		case p.kept:
			return fmt.Errorf("this shop holds a live card, so its pages are closed until it has charged or the owner runs `gatehouse purchases cancel %s`", p.ID)
		case !paying && c.Browser != "" && c.browserOf(p.ID) == c.Browser:
			return errors.New("a payment to this shop is under way in the same browser profile, so its pages are closed until that has ended")
		}
	}
	return err
}

// Span writes a length of time for people: "3 days", "1h30m", "5m".
func Span(length time.Duration) string {
	const day = 24 * time.Hour
	if length > day && length%day == 0 {
		return fmt.Sprintf("%d days", length/day)
	}
	return strings.Replace(strings.Replace(length.String(), "m0s", "m", 1), "h0m", "h", 1)
}
