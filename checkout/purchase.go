package checkout

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/proto"
)

// Why a card's life ended.
var (
	errUsed      = errors.New("the card has been used")
	errLate      = errors.New("the card's time ran out")
	errAbandoned = errors.New("the purchase was abandoned")
	errNotIssued = errors.New("the card was never handed out")
	errRestarted = errors.New("Gatehouse was restarted during the purchase")
	errClosing   = errors.New("Gatehouse is stopping")
)

// purchase is one whose card is not yet known to be cancelled.
type purchase struct {
	Purchase
	// inherited says that an earlier run began it, and took what it knew along.
	inherited bool
	// usable ends, with the reason, when nothing more is to be approved.
	usable context.Context
	end    context.CancelCauseFunc

	// mu is held from a decision until it is recorded, so racing requests see each other.
	mu        sync.Mutex
	expires   time.Time       // zero until the card is handed out
	events    map[string]bool // those already answered
	networkID string          // of the merchant first approved
	approved  time.Time       // when that last happened
	outcomes  []Outcome       // ours, until the issuer's replace them
	declined  string
	try       *try
}

// try is one attempt to cancel a card.
type try struct {
	done chan struct{}
	err  error
}

func newPurchase(desk context.Context, entry Purchase) *purchase {
	p := &purchase{Purchase: entry, events: map[string]bool{}, try: &try{done: make(chan struct{})}}
	p.usable, p.end = context.WithCancelCause(context.WithoutCancel(desk))
	stop := context.AfterFunc(desk, func() { p.end(errClosing) })
	context.AfterFunc(p.usable, func() { stop() })
	return p
}

func (p *purchase) start(window time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expires = time.Now().Add(window)
	timer := time.AfterFunc(window, func() { p.end(errLate) })
	context.AfterFunc(p.usable, func() { timer.Stop() })
}

func (p *purchase) nextTry() *try {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.try
}

// finishTry wakes those who wait in Settle. After the last try, later callers get its result too.
func (p *purchase) finishTry(err error, last bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.try.err = err
	close(p.try.done)
	if !last {
		p.try = &try{done: make(chan struct{})}
	}
}

// outcome returns what is known of an authorization. It needs p.mu.
func (p *purchase) outcome(authorization string) (Outcome, bool) {
	for _, known := range p.outcomes {
		if known.Authorization == authorization {
			return known, true
		}
	}
	return Outcome{Authorization: authorization}, false
}

// with returns the outcomes with one added or replaced. It needs p.mu.
func (p *purchase) with(outcome Outcome) []Outcome {
	others := slices.DeleteFunc(slices.Clone(p.outcomes), func(o Outcome) bool { return o.Authorization == outcome.Authorization })
	return append(others, outcome)
}

func (p *purchase) settlement() proto.Settlement {
	p.mu.Lock()
	defer p.mu.Unlock()
	var charged int64
	for _, payment := range payments(p.outcomes, p.Order.Total) {
		charged += payment.Held
	}
	return settled(proto.Money{Minor: charged, Currency: p.Order.Total.Currency}, p.declined)
}

func settled(charged proto.Money, declined string) proto.Settlement {
	if charged.Minor == 0 {
		return proto.Settlement{Declined: declined}
	}
	return proto.Settlement{Charged: true, Amount: charged, Declined: declined}
}
