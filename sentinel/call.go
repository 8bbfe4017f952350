package sentinel

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/mailgate"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// Call is one use of a tool by a task, in the hands of a worker.
type Call struct {
	id     string
	ctx    context.Context // the task's
	task   *Task
	worker *Worker
	tool   proto.Tool
	claim  string
	done   chan struct{}

	// These are guarded by the worker's lock.
	reached  proto.Class // the highest class that was allowed, or ""
	approved []string    // the destinations on which the owner approved a step
	refusal  string      // Sentinel's words for the latest no
}

// Begin hands a call to the worker. ctx ends with the task.
func (w *Worker) Begin(ctx context.Context, id string, task *Task, tool proto.Tool, claim string) *Call {
	c := &Call{id: id, ctx: ctx, task: task, worker: w, tool: tool, claim: claim, done: make(chan struct{})}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.calls == nil {
		w.calls, w.tickets = map[string]*Call{}, map[string]*ticket{}
	}
	w.calls[id], w.latest = c, c
	return c
}

func (c *Call) ended() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// end voids the call's tickets, but for that of a live card.
func (c *Call) end() {
	w := c.worker
	w.mu.Lock()
	defer w.mu.Unlock()
	close(c.done)
	delete(w.calls, c.id)
	maps.DeleteFunc(w.tickets, func(_ string, t *ticket) bool { return t.call == c && t.issuer == nil })
}

func (c *Call) propose(proposal proto.Proposal) proto.Verdict {
	request, err := c.request(proposal)
	if err != nil {
		request.Action.Forbidden = err.Error()
	}
	ruling := c.task.Judge(c.ctx, request)
	if !ruling.Allowed() {
		return c.refuse(ruling.Reply.Message)
	}

	token, action := rand.Text(), &request.Action
	t := &ticket{call: c, class: action.Class, mail: proposal.Mail}
	if action.Protocol == policy.Browser {
		c.task.sentinel.mu.Lock()
		c.task.browsing = true
		c.task.sentinel.mu.Unlock()
	}
	c.worker.mu.Lock()
	if !c.ended() {
		c.worker.tickets[token] = t
	}
	if !c.reached.AtLeast(action.Class) {
		c.reached = action.Class
	}
	if ruling.decision.Step == policy.StepApproved {
		c.approved = append(c.approved, action.Destination())
	}
	c.worker.mu.Unlock()

	if proposal.Order != nil && proposal.Order.NeedsCard {
		return c.issue(token, t, *proposal.Order)
	}
	return proto.Verdict{Allowed: true, Ticket: token}
}

func (c *Call) refuse(message string) proto.Verdict {
	c.worker.mu.Lock()
	defer c.worker.mu.Unlock()
	c.refusal = message
	return proto.Verdict{Message: message}
}

// request turns a proposal into what is judged and shown. Where Sentinel can
// read the action itself, the worker's own description is not used.
func (c *Call) request(p proto.Proposal) (*Request, error) {
	w := c.worker
	r := &Request{ID: c.id, Summary: p.Summary, Claim: c.claim,
		Action: policy.Action{Class: c.class(p), Tool: c.tool.Name, Account: w.Account, Risky: p.Risky}}
	details, page := p.Details, p.URL
	var err error
	switch {
	case p.Mail != nil && w.isBrowser(), (p.Order != nil || p.URL != "") && !w.isBrowser():
		err = errors.New("this worker may not propose such an action")
	case p.Mail != nil:
		r.Summary, details, err = mailgate.Describe(*p.Mail)
		r.Action.Bytes = int64(len(p.Mail.Message))
		for _, to := range p.Mail.To {
			r.Action.Recipients = append(r.Action.Recipients, strings.ToLower(to))
		}
		slices.Sort(r.Action.Recipients)
		r.Action.Recipients = slices.Compact(r.Action.Recipients)
	case p.Order != nil:
		r.Summary, details = describeOrder(*p.Order, details)
		page = cmp.Or(page, p.Order.Merchant)
		err = w.checkOrder(*p.Order)
	}
	r.Summary, r.Details = cmp.Or(r.Summary, c.tool.Name), func() []proto.Detail { return details }
	if err == nil && w.isBrowser() && r.Action.Class != proto.Local {
		err = aimAt(&r.Action, page)
		for _, detail := range details {
			r.Action.Bytes += int64(len(detail.Value))
		}
	}

	w.mu.Lock()
	r.followsOn = r.Action.Class == proto.Fetch && !c.ended() && slices.Contains(c.approved, r.Action.Destination())
	w.mu.Unlock()
	p.Call = ""
	exact, _ := json.Marshal(p) // it was decoded from JSON
	r.Digest = sha256.Sum256(append([]byte(c.tool.Name+"\x00"+w.Account+"\x00"), exact...))
	return r, err
}

// class is the highest of the tool's, the worker's word, and what the proposal
// holds. A purchase is its Order: the steps around it count as what they are,
// and Finish lets no such tool succeed without one.
func (c *Call) class(p proto.Proposal) proto.Class {
	class := c.tool.Class
	switch {
	case p.Order != nil:
		return proto.Purchase
	case class == proto.Purchase:
		class = proto.Local
	}
	if p.Mail != nil {
		class = proto.Write
	}
	if p.Class.AtLeast(class) {
		class = p.Class
	}
	return class
}

// aimAt makes an action a browser's step on a page.
func aimAt(a *policy.Action, page string) error {
	u, err := url.Parse(page)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("only http and https pages can be used")
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]), 10, 16)
	host, hostErr := policy.CanonicalHost(u.Hostname())
	if err != nil || hostErr != nil {
		return errors.New("the page has no valid host and port")
	}
	a.Protocol, a.Host, a.Port, a.Method, a.Path = policy.Browser, host, uint16(port), http.MethodGet, cmp.Or(u.EscapedPath(), "/")
	a.Bytes = int64(len(page))
	return nil
}
