package checkout

import (
	"fmt"
	"log/slog"
	"slices"
	"time"
)

const (
	// answerLifetime is a little more than an issuer waits for the webhook. By
	// then an approval has either taken effect or been discarded.
	answerLifetime = 3 * time.Second
	firstRetry     = 250 * time.Millisecond
	slowestRetry   = 30 * time.Second
	// An issuer that does not ask has to be asked whether a card was used, and
	// any issuer whether a shop that charges later has done so.
	pollInterval = time.Second
	keptInterval = time.Minute
	// overdue is how long a card's own machine is given to cancel it.
	overdue = 2 * time.Minute
)

// tend waits for the end of a card's life, and cancels it however many tries that takes.
func (d *Desk) tend(id string) {
	defer d.release(id)
	for delay := firstRetry; ; delay = min(2*delay, slowestRetry) {
		p, err := d.watch(id)
		if err == nil && !p.ended && p.closed != "" {
			err = d.cancel(p)
		}
		if err == nil {
			return
		}
		_, _ = d.change(id, func(p *Purchase) { p.trouble = err.Error() }) // it is tried again either way
		if delay < slowestRetry && 2*delay >= slowestRetry {               // once, when quick tries have not helped
			_ = d.Record(Event{id, Alert, err.Error()})
		}
		if !pause(d.closing, delay, nil) {
			return
		}
	}
}

// watch returns a purchase once it is closed, or if it is kept when the desk closes.
func (d *Desk) watch(id string) (Purchase, error) {
	for asked := time.Now(); ; {
		// Read before the purchase, so that one which was kept before the close is seen as kept.
		changed, closing := d.nextChange(), d.closing.Err() != nil
		p, err := d.ledger.get(d.working, id)
		switch {
		case err != nil, p.ended, p.closed != "", p.kept && closing:
			return p, err
		case closing:
			return d.close(id, errClosing)
		case !p.live(time.Now()):
			return d.close(id, errLate)
		}
		look, ask := glance, pollInterval
		if p.kept {
			look, ask = keptInterval, keptInterval
		}
		if issuer, err := d.Issuer(p.issuer); err == nil && (p.kept || !issuer.Asks()) && time.Since(asked) >= ask {
			asked = time.Now()
			_ = d.observe(issuer, p) // the deadline holds without it
		}
		pause(d.closing, min(look, time.Until(p.deadline())), changed)
	}
}

// patrol does what is due whether or not anything is being bought.
func (d *Desk) patrol() {
	const interval, reconcileEvery = time.Minute, 60
	reconciled := map[string]time.Time{}
	for round := 0; pause(d.closing, interval, nil); round++ {
		d.adoptOverdue(time.Now())
		if round%reconcileEvery != 0 {
			continue
		}
		if _, err := d.catchUp(d.closing, reconciled); err != nil && d.closing.Err() == nil {
			slog.Warn("cannot reconcile the purchases", "error", err)
		}
	}
}

// adoptOverdue takes over the cards of machines that have gone.
func (d *Desk) adoptOverdue(now time.Time) {
	open, _ := d.ledger.list(d.closing, unended) // there is a next round
	for _, p := range open {
		if now.After(p.deadline().Add(overdue)) {
			d.adopt(p.ID)
		}
	}
}

// awaitApprovals lets what we approved take effect. A cancellation that
// overtook our answer would fail the very payment that the card was for.
// Nothing new is approved meanwhile.
func (d *Desk) awaitApprovals(issuer Issuer, p Purchase) {
	waiting := slices.DeleteFunc(slices.Clone(p.answers.Outcomes), func(o Outcome) bool { return o.Held == 0 })
	until := p.answers.Approved.Add(answerLifetime)
	for delay := glance / 16; len(waiting) > 0 && time.Now().Before(until) && pause(d.working, delay, nil); delay = min(2*delay, glance) {
		decided, _ := issuer.Outcomes(d.working, p) // without an answer, the deadline decides
		waiting = slices.DeleteFunc(waiting, func(ours Outcome) bool {
			return slices.ContainsFunc(decided, func(o Outcome) bool { return o.Authorization == ours.Authorization })
		})
	}
}

func (d *Desk) cancel(p Purchase) error {
	issuer, err := d.Issuer(p.issuer)
	if err == nil {
		d.awaitApprovals(issuer, p)
		if err = issuer.Cancel(d.working, p); issuer.Lost(p, err) {
			return d.amend(p.ID, (*Purchase).writeOff)
		}
	}
	if err != nil {
		return fmt.Errorf("the card is not yet cancelled: %w", err)
	}
	// Where each charge was put to us, our own answers can stand in for the issuer's.
	if p.Card != "" {
		if err := d.observe(issuer, p); err != nil && (!issuer.Asks() || p.expires.IsZero()) {
			return fmt.Errorf("the card is cancelled, but whether it was charged is unknown: %w", err)
		}
	}
	defer d.pulse()
	first := false
	p, err = d.ledger.change(byID, p.ID, func(p *Purchase) { first, p.ended, p.trouble = !p.ended, true, "" })
	if err == nil && first && p.Card != "" {
		// The card is dead and the ledger says so, whether or not this is written.
		_ = d.Record(Event{p.ID, Cancelled, fmt.Sprintf("%s; %s was charged", p.closed, p.money(p.charged))})
	}
	return err
}

// writeOff ends a purchase of which the issuer can say no more. If its card was handed out, it counts in full.
func (p *Purchase) writeOff() []Event {
	p.ended, p.trouble = true, ""
	if p.expires.IsZero() {
		return []Event{{p.ID, Cancelled, p.closed + "; the card has lapsed"}}
	}
	p.charged, p.alert = p.Order.Limit().Minor, "the card has lapsed in a wallet that is no longer connected; look there to see whether it was charged"
	return []Event{{p.ID, Alert, p.alert}}
}

// observe takes the issuer's word over ours. It declines some requests without
// asking, discards an answer that comes late, and can be set to approve when it
// gets none.
func (d *Desk) observe(issuer Issuer, p Purchase) error {
	asked := time.Now()
	outcomes, err := issuer.Outcomes(d.working, p)
	if err != nil || len(outcomes) == 0 {
		return err
	}
	return d.amend(p.ID, func(p *Purchase) (events []Event) {
		if p.closed == "" && p.answers.Approved.Add(answerLifetime).After(asked) {
			return nil // the list may lack our latest yes, and would make room for too much
		}
		for _, theirs := range outcomes {
			ours, _ := p.outcome(theirs.Authorization)
			p.hold(theirs)
			switch {
			case theirs.Declined != "" && ours.Declined == "":
				p.declined = theirs.Declined
				events = append(events, Event{p.ID, Declined, theirs.Declined})
			case theirs.Held <= ours.Held:
			case issuer.Asks() && !p.expires.IsZero():
				p.alert = p.money(theirs.Held).String() + " was authorized without Gatehouse's approval; set the issuer to decline when the webhook fails"
				events = append(events, Event{p.ID, Alert, p.alert})
			default:
				events = append(events, Event{p.ID, Authorized, p.money(theirs.Held).String() + ", by the issuer"})
			}
		}
		return events
	})
}

// amend changes a purchase to match what has happened, and logs that.
func (d *Desk) amend(id string, edit func(*Purchase) []Event) error {
	var events []Event
	if _, err := d.ledger.change(byID, id, func(p *Purchase) { events = edit(p) }); err != nil {
		return err
	}
	for _, event := range events {
		_ = d.Record(event) // the ledger has it either way
	}
	d.pulse()
	return nil
}
