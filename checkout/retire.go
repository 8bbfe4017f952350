package checkout

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gatehouse/gatehouse/proto"
)

const (
	// answerLifetime is a little more than an issuer waits for the webhook. By
	// then an approval has either taken effect or been discarded.
	answerLifetime = 3 * time.Second
	pollInterval   = 100 * time.Millisecond
	firstRetry     = 250 * time.Millisecond
	slowestRetry   = 30 * time.Second
)

// retire waits for the end of a card's life, and cancels it however many tries that takes.
func (d *Desk) retire(p *purchase) {
	defer d.running.Done()
	<-p.usable.Done()
	d.awaitApprovals(p)
	for delay := firstRetry; ; delay = min(2*delay, slowestRetry) {
		err := d.cancel(p)
		if err == nil {
			d.mu.Lock()
			delete(d.open, p.ID)
			d.mu.Unlock()
		}
		last := err == nil || d.closing.Err() != nil
		p.finishTry(err, last)
		if last {
			return
		}
		sleep(d.closing, delay)
	}
}

// awaitApprovals lets what we approved take effect. A cancellation that
// overtook our answer would fail the very payment that the card was for.
// Nothing new is approved meanwhile.
func (d *Desk) awaitApprovals(p *purchase) {
	p.mu.Lock()
	waiting := slices.DeleteFunc(slices.Clone(p.outcomes), func(o Outcome) bool { return o.Held == 0 })
	ctx, cancel := context.WithDeadline(d.working, p.approved.Add(answerLifetime))
	p.mu.Unlock()
	defer cancel()
	for delay := pollInterval / 8; len(waiting) > 0 && sleep(ctx, delay); delay = min(2*delay, pollInterval) {
		decided, _ := d.issuer.Outcomes(ctx, p.Purchase) // without an answer, the deadline decides
		waiting = slices.DeleteFunc(waiting, func(ours Outcome) bool {
			return slices.ContainsFunc(decided, func(o Outcome) bool { return o.Authorization == ours.Authorization })
		})
	}
}

func (d *Desk) cancel(p *purchase) error {
	if err := d.issuer.Cancel(d.working, p.Purchase); err != nil {
		return fmt.Errorf("the card is declined from now on, but is not yet cancelled: %w", err)
	}
	if p.Card != "" {
		outcomes, err := d.issuer.Outcomes(d.working, p.Purchase)
		if err != nil && p.inherited {
			return fmt.Errorf("the card is cancelled, but whether it was charged is unknown: %w", err)
		}
		d.reconcile(p, outcomes)
	}
	settlement := p.settlement()
	if err := d.ledger.end(p.ID, settlement); err != nil {
		return fmt.Errorf("the card is cancelled, but the ledger could not be written: %w", err)
	}
	if p.Card != "" {
		charged := proto.Money{Minor: settlement.Amount.Minor, Currency: p.Order.Total.Currency}
		// The card is dead and the ledger says so, whether or not this is written.
		_ = d.record(Event{p.ID, Cancelled, fmt.Sprintf("%s; %s was charged", context.Cause(p.usable), charged)})
	}
	return nil
}

// reconcile takes the issuer's word over ours. It declines some requests
// without asking, discards an answer that comes late, and can be set to approve
// when it gets none.
func (d *Desk) reconcile(p *purchase, outcomes []Outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, theirs := range outcomes {
		ours, _ := p.outcome(theirs.Authorization)
		p.outcomes = p.with(theirs)
		switch {
		case theirs.Declined != "" && ours.Declined == "":
			p.declined = theirs.Declined
			_ = d.record(Event{p.ID, Declined, theirs.Declined})
		case theirs.Held > ours.Held && !p.inherited:
			held := proto.Money{Minor: theirs.Held, Currency: p.Order.Total.Currency}
			_ = d.record(Event{p.ID, Authorized,
				fmt.Sprintf("%s, by the issuer without Gatehouse's approval; set it to decline when the webhook fails", held)})
		}
	}
}

// sleep reports whether the whole delay passed.
func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
