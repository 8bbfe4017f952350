package sentinel

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/audit"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// rig is a real Sentinel with one task.
type rig struct {
	*Task
	t *testing.T
}

func newRig(t *testing.T, rules ...policy.Rule) rig {
	dir := t.TempDir()
	db, err := store.Open(t.Context(), filepath.Join(dir, "state.db"))
	must(t, err)
	log, err := audit.Open(t.Context(), db, filepath.Join(dir, "head"), []byte("key"))
	must(t, err)
	t.Cleanup(func() { _, _ = log.Close(), db.Close() })
	s, err := Open(t.Context(), db, log)
	must(t, err)
	p := policy.New(policy.Settings{Rules: rules, TaintedBytes: 1000})
	task, err := s.Start("agent", Rights{Policy: func() *policy.Policy { return p }}, nil)
	must(t, err)
	return rig{task, t}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// question waits for the owner to be asked.
func (r rig) question() Question {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if questions := r.sentinel.Questions(); len(questions) > 0 {
			return questions[0]
		}
	}
	r.t.Fatal("the owner was not asked")
	return Question{}
}

// approved makes a proposal, and says yes to it once.
func (r rig) approved(w *Worker, p proto.Proposal) (Question, proto.Verdict) {
	r.t.Helper()
	verdict := make(chan proto.Verdict)
	go func() { verdict <- w.Propose(p) }()
	q := r.question()
	_, err := r.sentinel.Approve(q.ID, Once)
	must(r.t, err)
	return q, <-verdict
}

var (
	readTool  = proto.Tool{Name: "mail.read", Class: proto.Read}
	sendTool  = proto.Tool{Name: "mail.send", Class: proto.Write}
	clickTool = proto.Tool{Name: "browser.click", Class: proto.Fetch}
	payTool   = proto.Tool{Name: "checkout.pay", Class: proto.Purchase}
)

func ok(result string) proto.Outcome {
	return proto.Outcome{Status: proto.OK, Result: json.RawMessage(result)}
}

func mailTo(to string) *proto.Mail {
	return &proto.Mail{From: "owner@mail.test", To: []string{to}, Message: []byte("From: owner@mail.test\r\nTo: " + to + "\r\nSubject: Hello\r\n\r\nText.\r\n")}
}

func TestAWorkerCannotSkipTheVerdictTheFilterOrTheMark(t *testing.T) {
	r, w := newRig(t), &Worker{Account: "owner@mail.test"}
	const result = `{"text":"Your sign-in code is 482913."}`
	if reply := w.Begin(t.Context(), "a", r.Task, readTool, "").Finish(ok(result)); reply.Status != proto.Error || reply.Result != nil {
		t.Errorf("without a verdict: %+v", reply)
	}
	if w.Propose(proto.Proposal{Call: "a"}).Allowed || w.Propose(proto.Proposal{Call: "never"}).Allowed {
		t.Error("a proposal outside any call was allowed")
	}

	call := w.Begin(t.Context(), "b", r.Task, readTool, "")
	verdict := w.Propose(proto.Proposal{Call: "b"})
	if pass, err := w.Redeem(verdict.Ticket); err != nil || pass.Class != proto.Read || pass.Send(*mailTo("a@b.test")) == nil {
		t.Errorf("a read's ticket gave %+v, %v", pass, err)
	}
	if w.Propose(proto.Proposal{Call: "b", URL: "https://a.test/"}).Allowed {
		t.Error("a mail worker was allowed a page")
	}
	if r.Tainted() != "" {
		t.Error("tainted before any result")
	}
	reply := call.Finish(ok(result))
	if reply.Status != proto.OK || !reply.Untrusted || strings.Contains(string(reply.Result), "482913") || r.Tainted() == "" {
		t.Errorf("got %+v, taint %q", reply, r.Tainted())
	}
	if _, err := w.Redeem(verdict.Ticket); err == nil {
		t.Error("a ticket outlived its call")
	}
}

func TestOnlyTheApprovedMailLeavesAndOnlyOnce(t *testing.T) {
	r, w := newRig(t), &Worker{Account: "owner@mail.test"}
	// The tool only reads, and the worker plays the mail down.
	call := w.Begin(t.Context(), "a", r.Task, readTool, "")
	q, verdict := r.approved(w, proto.Proposal{Call: "a", Class: proto.Local, Summary: "nothing much", Mail: mailTo("kitchen@office.test")})
	if q.Class != proto.Write || !strings.Contains(q.Summary, "kitchen@office.test") || strings.Contains(q.Summary, "nothing much") {
		t.Errorf("the owner saw %+v", q)
	}
	pass, err := w.Redeem(verdict.Ticket)
	must(t, err)
	otherEnvelope, otherText := mailTo("kitchen@office.test"), mailTo("kitchen@office.test")
	otherEnvelope.To, otherText.Message = []string{"thief@else.test"}, append(otherText.Message, "More.\r\n"...)
	if pass.Send(*otherEnvelope) == nil || pass.Send(*otherText) == nil {
		t.Error("another mail was let out")
	}
	must(t, pass.Send(*mailTo("kitchen@office.test")))
	if pass.Send(*mailTo("kitchen@office.test")) == nil {
		t.Error("the mail was let out twice")
	}
	if reply := call.Lost(); reply.Status != proto.Unknown {
		t.Errorf("a worker that died after sending gave %+v", reply)
	}
}

func TestAWorkerCannotLowerAClass(t *testing.T) {
	r, w := newRig(t), &Worker{}
	w.Begin(t.Context(), "a", r.Task, sendTool, "")
	if q, _ := r.approved(w, proto.Proposal{Call: "a", Class: proto.Local}); q.Class != proto.Write {
		t.Errorf("it was judged as %s", q.Class)
	}
}

func TestAnApprovedStepCoversItsOwnNavigationOnly(t *testing.T) {
	r := newRig(t, policy.Rule{Host: policy.HostPattern{Name: "a.test"}, Path: "/admin", Then: policy.Deny})
	w := &Worker{Issuer: func() (Issuer, error) { return nil, errors.New("none") }}
	page := &Request{Action: policy.Action{Class: proto.Fetch, Protocol: policy.HTTPS, Host: "cdn.test", Port: 443, Ambient: true}}
	if ruling := r.Judge(t.Context(), page); ruling.Allowed() {
		t.Error("the browser had a way out before any page was allowed")
	}
	call := w.Begin(t.Context(), "a", r.Task, clickTool, "")
	r.approved(w, proto.Proposal{Call: "a", URL: "https://a.test/"})
	if ruling := r.Judge(t.Context(), page); !ruling.Allowed() || !w.Propose(proto.Proposal{Call: "a", URL: "https://a.test/next"}).Allowed {
		t.Error("what follows from the step was refused")
	}
	for _, url := range []string{"https://a.test/admin", "file:///etc/passwd", "http://127.0.0.1/", ""} {
		if w.Propose(proto.Proposal{Call: "a", URL: url}).Allowed {
			t.Errorf("%q was allowed", url)
		}
	}
	r.approved(w, proto.Proposal{Call: "a", URL: "https://b.test/"})
	call.Finish(ok("{}"))
	r.approved(w, proto.Proposal{Call: "a", URL: "https://a.test/later"})
}

// countingIssuer stands in for package checkout, which has tests of its own.
type countingIssuer struct{ issued, settled int }

func (i *countingIssuer) Issue(context.Context, string, proto.Order) (proto.Card, error) {
	i.issued++
	return proto.Card{Number: "4242424242424242"}, nil
}

func (i *countingIssuer) Settle(context.Context, string, bool) (proto.Settlement, error) {
	i.settled++
	return proto.Settlement{}, nil
}

func TestNothingComesFromAPageWhileItsCardIsLive(t *testing.T) {
	r := newRig(t, policy.Rule{Tool: "*", Then: policy.Allow, Trusted: true})
	issuer := new(countingIssuer)
	w := &Worker{Issuer: func() (Issuer, error) { return issuer, nil }}
	click := func() proto.Reply {
		call := w.Begin(t.Context(), "click", r.Task, clickTool, "")
		w.Propose(proto.Proposal{Call: "click", URL: "https://shop.test/"})
		return call.Finish(ok(`"the page"`))
	}

	pay := w.Begin(t.Context(), "pay", r.Task, payTool, "")
	q, verdict := r.approved(w, proto.Proposal{Call: "pay", Order: &proto.Order{Merchant: "https://shop.test", Total: proto.Money{Minor: 100, Currency: "USD"}, NeedsCard: true}})
	if q.Covers != "" || verdict.Card == nil || issuer.issued != 1 {
		t.Fatalf("%+v gave %+v", q, verdict)
	}
	for _, reply := range []proto.Reply{click(), pay.Finish(ok(`"the page"`))} {
		if reply.Status == proto.OK || reply.Result != nil {
			t.Errorf("with a live card: %+v", reply)
		}
	}
	w.Close(t.Context())
	if reply := click(); issuer.settled != 1 || reply.Status != proto.OK {
		t.Errorf("settled %d cards, and then got %+v", issuer.settled, reply)
	}
}
