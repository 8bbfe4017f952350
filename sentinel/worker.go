package sentinel

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/mailgate"
)

// Worker is one running worker, as Sentinel sees it. Nothing that it says is
// taken on trust: it can only propose within calls that it was handed, and
// only spend tickets that it was given.
type Worker struct {
	// Account is the owner's account that the worker serves, if any.
	Account string
	// Issuer makes cards. Only a browser has one, and only a browser may
	// propose pages and orders.
	Issuer func() (Issuer, error)

	mu      sync.Mutex
	calls   map[string]*Call
	tickets map[string]*ticket
	// latest is the call through which a browser proposes between calls.
	latest *Call
}

func (w *Worker) isBrowser() bool { return w.Issuer != nil }

// ticket is leave to do what was proposed.
type ticket struct {
	call  *Call
	class proto.Class
	// mail is what may be sent, until it has been.
	mail *proto.Mail
	// issuer is set while the ticket's card is live.
	issuer Issuer
}

// Propose judges a proposal that came from the worker's cell.
func (w *Worker) Propose(proposal proto.Proposal) proto.Verdict {
	w.mu.Lock()
	call := w.calls[proposal.Call]
	if call == nil && w.isBrowser() && proposal.Order == nil {
		call = w.latest
	}
	w.mu.Unlock()
	if call == nil {
		return proto.Verdict{Message: "The proposal belongs to no call that is under way."}
	}
	return call.propose(proposal)
}

// Redeem tells the mail gate what a ticket is good for.
func (w *Worker) Redeem(token string) (mailgate.Pass, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.tickets[token]
	if t == nil || t.call.ended() {
		return mailgate.Pass{}, errors.New("the ticket is unknown, or its call has ended")
	}
	return mailgate.Pass{Class: t.class, Done: t.call.done, Send: func(mail proto.Mail) error { return w.spend(t, mail) }}, nil
}

func (w *Worker) spend(t *ticket, mail proto.Mail) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	approved := t.mail
	if approved == nil || t.call.ended() || t.call.ctx.Err() != nil ||
		mail.From != approved.From || !slices.Equal(mail.To, approved.To) || !bytes.Equal(mail.Message, approved.Message) {
		return errors.New("this is not the mail that was approved, or it has been sent already")
	}
	t.mail = nil
	return nil
}

// Close cancels any card that the worker left live.
func (w *Worker) Close(ctx context.Context) {
	for _, token := range w.liveCards() {
		w.Settle(ctx, proto.Settle{Ticket: token, Abandon: true})
	}
}
