// Package checkout turns a purchase that the owner has approved into a card
// that is worth nothing afterwards.
//
// Issuers have no lock to a merchant, to one use or to minutes, so those live
// here, in the answers to the issuer's webhook. What a card may do is kept in
// memory only: after a restart every earlier card is declined, and the ledger
// says which are still to be cancelled. The card itself passes through
// [Desk.Issue] and is kept nowhere.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/proto"
)

// Options are a desk's parts. All are required.
type Options struct {
	DB     *store.DB
	Issuer Issuer
	// Window is how long the next card may be used.
	Window func() time.Duration
	// Record writes to the audit log, and is called concurrently. If it fails,
	// no card is handed out and no charge is approved.
	Record func(Event) error
}

// Event is a step of a purchase, for the audit log. It never holds the card.
type Event struct {
	// Purchase is the action's id. It is empty when a card is declined for not being in the ledger.
	Purchase string
	// Kind is [Issued], [Authorized], [Declined] or [Cancelled].
	Kind    string
	Summary string
}

// The kinds of event.
const (
	Issued     = "issued"
	Authorized = "authorized"
	Declined   = "declined"
	Cancelled  = "cancelled"
)

// closeTimeout is how long Close goes on trying to cancel cards.
const closeTimeout = 10 * time.Second

// Desk issues cards, answers for them and cancels them.
type Desk struct {
	issuer Issuer
	ledger ledger
	window func() time.Duration
	record func(Event) error

	// closing ends when Close is called, and working when Close gives up.
	closing, working     context.Context
	beginClose, stopWork context.CancelFunc
	running              sync.WaitGroup

	mu   sync.Mutex
	open map[string]*purchase // by id, until the card is cancelled
}

// Open starts a desk. Cards that a crash left behind are cancelled in the
// background, for as long as that takes.
func Open(ctx context.Context, options Options) (*Desk, error) {
	if options.DB == nil || options.Issuer == nil || options.Window == nil || options.Record == nil {
		return nil, errors.New("checkout needs a database, an issuer, a window and an audit log")
	}
	d := &Desk{issuer: options.Issuer, ledger: ledger{options.DB}, window: options.Window, record: options.Record,
		open: map[string]*purchase{}}
	left, err := d.ledger.unended(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the ledger: %w", err)
	}
	d.working, d.stopWork = context.WithCancel(context.WithoutCancel(ctx))
	d.closing, d.beginClose = context.WithCancel(d.working)
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, entry := range left {
		p := d.track(entry)
		p.inherited = true
		p.end(errRestarted)
		go d.retire(p)
	}
	return d, nil
}

// track needs d.mu, and a call of retire to follow.
func (d *Desk) track(entry Purchase) *purchase {
	p := newPurchase(d.closing, entry)
	d.open[entry.ID] = p
	d.running.Add(1)
	return p
}

// Issue makes the card for an approved order. An id gets one try: whatever
// became of that, another is an error.
func (d *Desk) Issue(ctx context.Context, id string, order proto.Order) (proto.Card, error) {
	p, err := d.begin(Purchase{ID: id, Order: order, Started: time.Now()})
	if err != nil {
		return proto.Card{}, err
	}
	card, err := d.makeCard(ctx, p)
	if err != nil {
		p.end(errNotIssued)
	}
	go d.retire(p)
	return card, err
}

func (d *Desk) begin(entry Purchase) (*purchase, error) {
	switch {
	case entry.ID == "":
		return nil, errors.New("a purchase needs the id of its action")
	case !entry.Order.NeedsCard:
		return nil, errors.New("this order is paid with a card on file, so none is issued")
	case entry.Order.Total.Minor <= 0 || entry.Order.Total.Minor > maxTotal:
		return nil, errors.New("the total is not an amount that a card can be issued for; check the page")
	case site(entry.Order.Merchant) == "":
		return nil, errors.New("the merchant is not the origin of a web page, so no card can be held to it")
	case d.closing.Err() != nil:
		return nil, errClosing
	}
	if err := d.ledger.begin(entry); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closing.Err() != nil {
		return nil, errClosing
	}
	return d.track(entry), nil
}

func (d *Desk) makeCard(ctx context.Context, p *purchase) (proto.Card, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.usable, cancel)()

	id, err := d.issuer.Create(ctx, p.Purchase)
	if err != nil {
		return proto.Card{}, err
	}
	d.mu.Lock()
	p.Card = id
	d.mu.Unlock()
	if err := d.ledger.setCard(p.Purchase); err != nil {
		return proto.Card{}, fmt.Errorf("writing the ledger: %w", err)
	}
	card, err := d.issuer.Activate(ctx, p.Purchase)
	if err != nil {
		return proto.Card{}, err
	}
	window := d.window()
	summary := fmt.Sprintf("a card for one payment of up to %s to %s, within %s", p.Order.Total, p.Order.Merchant, window)
	if err := d.record(Event{p.ID, Issued, summary}); err != nil {
		return proto.Card{}, fmt.Errorf("writing the audit log: %w", err)
	}
	if err := context.Cause(p.usable); err != nil {
		return proto.Card{}, err
	}
	p.start(window)
	return card, nil
}

// Settle waits until the card has been used or its window has ended (with
// abandon, for neither), and then until it is cancelled. It can be repeated.
//
// An error, which is also in Failure, means that the card is not known to be
// cancelled. The desk goes on trying.
func (d *Desk) Settle(ctx context.Context, id string, abandon bool) (proto.Settlement, error) {
	settlement, err := d.settle(ctx, id, abandon)
	if err != nil {
		settlement.Failure = err.Error()
	}
	return settlement, err
}

func (d *Desk) settle(ctx context.Context, id string, abandon bool) (proto.Settlement, error) {
	d.mu.Lock()
	p := d.open[id]
	d.mu.Unlock()
	if p == nil {
		return d.ledger.settlement(ctx, id)
	}
	try := p.nextTry()
	if abandon {
		p.end(errAbandoned)
	}
	select {
	case <-try.done:
		return p.settlement(), try.err
	case <-ctx.Done():
		return p.settlement(), ctx.Err()
	}
}

// Webhook answers the issuer. It is meant for a listener of its own, and takes any path.
func (d *Desk) Webhook() http.Handler { return d.issuer.Webhook(d.approve) }

// Close cancels every live card. Those that it cannot are left to the next [Open].
func (d *Desk) Close() error {
	d.mu.Lock()
	d.beginClose()
	d.mu.Unlock()
	defer d.stopWork()
	defer time.AfterFunc(closeTimeout, d.stopWork).Stop()
	d.running.Wait()

	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.open) > 0 {
		return fmt.Errorf("%d card(s) could not be cancelled; start Gatehouse again when the issuer can be reached", len(d.open))
	}
	return nil
}
