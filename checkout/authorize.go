package checkout

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/gatehouse/gatehouse/proto"
)

const (
	// checkAmount is the 1.00 that shops hold, and release, to see that a card works.
	checkAmount = 100
	// maxTotal keeps sums of amounts far from overflow.
	maxTotal = 1 << 40
)

// Why a request is declined. The agent is told, so none quotes the merchant.
var (
	errNotLive  = errors.New("the card belongs to no purchase in progress")
	errReplayed = errors.New("the request was a repeat")
	errMerchant = errors.New("the charge did not come from the approved merchant")
	errCurrency = errors.New("the charge was not in the approved currency")
	errAmount   = errors.New("the charge was more than the approved total")
	errAudit    = errors.New("the audit log could not be written")
)

// approve decides a request, and writes the decision before it is given.
func (d *Desk) approve(r Request) bool {
	p := d.holder(r.Card)
	if p == nil {
		d.recordDecline(d.ledger.holder(d.working, r.Card), r, errNotLive)
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.events[r.Event] {
		d.recordDecline(p.ID, r, errReplayed)
		return false
	}
	p.events[r.Event] = true

	outcome, known := p.outcome(r.Authorization)
	raised := Outcome{Authorization: r.Authorization, Held: outcome.Held + max(r.Amount.Minor, r.Billed.Minor)}
	err := p.judge(r, raised)
	if err == nil && d.record(Event{p.ID, Authorized, r.summary()}) != nil {
		err = errAudit
	}
	if err != nil {
		p.declined = err.Error()
		if !known {
			outcome.Declined = p.declined
			p.outcomes = append(p.outcomes, outcome)
		}
		d.recordDecline(p.ID, r, err)
		return false
	}
	p.outcomes, p.networkID, p.approved = p.with(raised), r.Merchant.NetworkID, time.Now()
	if len(payments(p.outcomes, p.Order.Total)) > 0 {
		p.end(errUsed)
	}
	return true
}

func (d *Desk) holder(card string) *purchase {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range d.open {
		if card != "" && p.Card == card {
			return p
		}
	}
	return nil
}

func (d *Desk) recordDecline(purchase string, r Request, reason error) {
	// Declining is right whether or not it can be written down.
	_ = d.record(Event{purchase, Declined, r.summary() + ": " + reason.Error()})
}

// judge holds a request to the locks; raised is its authorization if approved. It needs p.mu.
func (p *purchase) judge(r Request, raised Outcome) error {
	total := p.Order.Total
	switch {
	case p.usable.Err() != nil:
		return context.Cause(p.usable)
	case p.expires.IsZero():
		return errNotIssued
	// Timers and the monotonic clock stand still while the machine sleeps.
	case time.Now().After(p.expires), time.Now().After(p.expires.Round(0)):
		p.end(errLate)
		return errLate
	case !r.Merchant.runs(p.Order.Merchant), p.networkID != "" && r.Merchant.NetworkID != p.networkID:
		return errMerchant
	case r.Amount.Currency != total.Currency, r.Billed.Currency != total.Currency:
		return errCurrency
	case min(r.Amount.Minor, r.Billed.Minor) < 0, max(r.Amount.Minor, r.Billed.Minor) > total.Minor, raised.Held > total.Minor:
		return errAmount
	}
	return nil
}

// payments leaves out the checks: holds of nothing, and one of 1.00 if the
// total is more than that. Any payment uses the card up.
func payments(outcomes []Outcome, total proto.Money) []Outcome {
	var found []Outcome
	mayCheck := total.Minor > checkAmount
	for _, outcome := range outcomes {
		if outcome.Held == checkAmount && mayCheck {
			mayCheck = false
		} else if outcome.Held > 0 {
			found = append(found, outcome)
		}
	}
	return found
}

func (r Request) summary() string {
	return fmt.Sprintf("%s for %s", r.Amount, strconv.Quote(withoutCardNumber(r.Merchant.Name)))
}

// withoutCardNumber masks the digits of a text that has enough to be one. The
// merchant knows the card, and chooses its own name.
func withoutCardNumber(text string) string {
	digits := 0
	masked := strings.Map(func(r rune) rune {
		if !unicode.IsDigit(r) {
			return r
		}
		digits++
		return '#'
	}, text)
	if digits < 13 {
		return text
	}
	return masked
}
