package mail_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gatehouse/gatehouse/classifiers"
	"github.com/gatehouse/gatehouse/connectors/connectortest"
	"github.com/gatehouse/gatehouse/connectors/mail"
	"github.com/gatehouse/gatehouse/internal/rig/mailserver"
	"github.com/gatehouse/gatehouse/internal/secret"
	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/mailgate"
)

const owner, password = "owner@mail.test", "correct horse"

// rig is a worker, the real gate and Dovecot, with the test as the owner.
type rig struct {
	*connectortest.Worker
	t      testing.TB
	server *mailserver.Server

	mu      sync.Mutex
	passes  map[string]mailgate.Pass
	shown   []proto.Detail
	deny    bool
	cutData bool // the server's line breaks once it has the whole mail
}

func start(t testing.TB) *rig {
	cert, roots, err := mailserver.SelfSigned()
	check(t, err)
	server, err := mailserver.Start(t.TempDir(), cert, owner, password)
	check(t, err)
	t.Cleanup(server.Close)
	r := &rig{t: t, server: server, passes: map[string]mailgate.Pass{}}
	gate := &mailgate.Gate{
		Account:  mailgate.Account{User: owner, IMAP: "imaps://" + server.IMAPS, SMTP: "smtps://" + server.SMTPS},
		Password: func(context.Context) (secret.Value, error) { return secret.New(password), nil },
		Dial:     r.dial,
		Roots:    func() *x509.CertPool { return roots },
		Redeem:   r.redeem,
	}
	r.Worker = connectortest.Start(t, mail.ConnectorVia(func(_ context.Context, address string) (net.Conn, error) {
		worker, sentinel := net.Pipe()
		if address == proto.IMAPGate {
			go gate.ServeIMAP(t.Context(), sentinel)
		} else {
			go gate.ServeSMTP(t.Context(), sentinel)
		}
		return worker, nil
	}), connectortest.Sentinel{Settings: proto.Settings{Account: owner}, Judge: r.judge})
	return r
}

func (r *rig) judge(p proto.Proposal) proto.Verdict {
	r.mu.Lock()
	defer r.mu.Unlock()
	pass := mailgate.Pass{Class: proto.Read}
	if p.Mail != nil {
		var err error
		if _, r.shown, err = mailgate.Describe(*p.Mail); err != nil {
			return proto.Verdict{Message: err.Error()}
		}
		pass = mailgate.Pass{Class: proto.Write, Send: func(m proto.Mail) error {
			if !reflect.DeepEqual(m, *p.Mail) {
				return errors.New("another mail")
			}
			return nil
		}}
	}
	ticket := rand.Text()
	r.passes[ticket] = pass
	return proto.Verdict{Allowed: !r.deny, Ticket: ticket}
}

func (r *rig) redeem(ticket string) (mailgate.Pass, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.passes[ticket], nil
}

func (r *rig) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cutData {
		return breaksAfterSend{conn, r.server}, err
	}
	return conn, err
}

type breaksAfterSend struct {
	net.Conn
	server *mailserver.Server
}

func (c breaksAfterSend) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if len(c.server.Sent()) > 0 {
		return 0, net.ErrClosed
	}
	return n, err
}

func (r *rig) set(flag *bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*flag = true
}

func (r *rig) deliver(from, subject, text string) {
	check(r.t, r.server.Deliver(fmt.Appendf(nil, "From: %s\nTo: %s\nSubject: %s\n\n%s\n", from, owner, subject, text)))
}

type listing struct {
	Messages []struct{ ID, From, Subject, Date string }
	Next     string
}

func (l listing) subjects() (subjects []string) {
	for _, m := range l.Messages {
		subjects = append(subjects, m.Subject)
	}
	return subjects
}

func call[Result any](r *rig, tool, args string) (result Result) {
	r.t.Helper()
	outcome := r.Call(tool, args)
	if outcome.Status != proto.OK {
		r.t.Fatalf("%s %s: %s %s %s\n%s", tool, args, outcome.Status, outcome.Message, outcome.Result, r.server.Log())
	}
	if again, _, err := classifiers.RemoveCodesJSON(outcome.Result); err != nil || !bytes.Equal(again, outcome.Result) {
		r.t.Errorf("Sentinel's filter changes %s into %s, %v", outcome.Result, again, err)
	}
	check(r.t, json.Unmarshal(outcome.Result, &result))
	return result
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSearchAndRead(t *testing.T) {
	r := start(t)
	if got := call[listing](r, "mail.search", `{"query":""}`); got.Messages == nil || len(got.Messages) != 0 {
		t.Errorf("the empty inbox lists %v", got)
	}
	r.deliver("Shop <orders@shop.test>", "Order 552019 has shipped", "Your blue\nkettle cost $49.00.")
	r.deliver("id@bank.test", "481516 is your sign-in code", "Enter 481516. To reset your password: https://bank.test/reset?token=Zk3q9XbT71LmWc0p")
	for query, want := range map[string][]string{
		``:                         {"[one-time code removed] is your sign-in code", "Order 552019 has shipped"},
		`KETTLE from:shop`:         {"Order 552019 has shipped"},
		`\"blue kettle\" to:owner`: {"Order 552019 has shipped"},
		`subject:kettle`:           nil,
		`\"kettle blue\"`:          nil,
	} {
		if got := call[listing](r, "mail.search", `{"query":"`+query+`"}`).subjects(); !slices.Equal(got, want) {
			t.Errorf("%s finds %q, not %q", query, got, want)
		}
	}
	newest := call[listing](r, "mail.search", `{"account":"OWNER@mail.test"}`).Messages[0]
	got := call[struct{ From, Text string }](r, "mail.read", `{"id":"`+newest.ID+`"}`)
	if got.From != "id@bank.test" || got.Text != "Enter [one-time code removed]. To reset your password: [reset link removed]" {
		t.Errorf("read %+v", got)
	}
}

// Two mailboxes that differ only in a code have to answer every search alike.
func TestSearchTellsNothingOfACode(t *testing.T) {
	var answers [2][]string
	for i, code := range []string{"123456", "987650"} {
		r := start(t)
		r.deliver("shop@shop.test", "Invoice 12", "For order 1234.")
		r.deliver("id@bank.test", "Sign in", "Your verification code is "+code+".")
		r.deliver("news@news.test", "Issue 1", "Nothing new.")
		for _, query := range []string{"1", "12", "123", "123456", "9", "98", "is 1", `\"is 1\"`, "subject:123", "verification"} {
			for _, limit := range []int{1, 2, 20} {
				got := call[listing](r, "mail.search", fmt.Sprintf(`{"query":"%s","limit":%d}`, query, limit))
				answers[i] = append(answers[i], fmt.Sprint(query, limit, got.subjects(), got.Next[min(9, len(got.Next)):]))
			}
		}
	}
	if !slices.Equal(answers[0], answers[1]) {
		t.Errorf("the answers differ:\n%q\n%q", answers[0], answers[1])
	}
}

func TestPagesListEachMailOnce(t *testing.T) {
	r := start(t)
	var want, got []string
	for i := range 250 {
		r.deliver("list@news.test", fmt.Sprint("Issue ", i), []string{"even", "odd"}[i%2])
		if i%2 == 1 {
			want = slices.Insert(want, 0, fmt.Sprint("Issue ", i))
		}
	}
	for next := ""; ; {
		page := call[listing](r, "mail.search", `{"query":"odd","limit":60,"before":"`+next+`"}`)
		if got, next = append(got, page.subjects()...), page.Next; next == "" {
			break
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSend(t *testing.T) {
	r := start(t)
	text := "Grüße,\n.\n..two dots\rlone return \n" + strings.Repeat("long ", 400) + "end"
	args, err := json.Marshal(map[string]any{"to": []string{"Désk <desk@bücher.test>"}, "cc": []string{"cc@shop.test"},
		"bcc": []string{"blind@shop.test"}, "subject": "Größe =?utf-8?q?x?= " + strings.Repeat("ü", 100), "text": text})
	check(t, err)
	call[struct{}](r, "mail.send", string(args))

	sent := r.server.Sent()
	if len(sent) != 1 || sent[0].From != owner || !slices.Equal(sent[0].To, []string{"desk@xn--bcher-kva.test", "cc@shop.test", "blind@shop.test"}) ||
		bytes.Contains(sent[0].Message, []byte("blind")) {
		t.Fatalf("sent %q", sent)
	}
	_, arrived, err := mailgate.Describe(sent[0])
	check(t, err)
	for _, want := range []proto.Detail{{Label: "Bcc", Value: "blind@shop.test"}, {Label: "Text", Value: strings.ReplaceAll(text, "\r", "\n")},
		{Label: "Subject", Value: "Größe =?utf-8?q?x?= " + strings.Repeat("ü", 100)}} {
		if !slices.Contains(r.shown, want) || !slices.Contains(arrived, want) {
			t.Errorf("no %q in what was shown, %q, or in what arrived, %q", want, r.shown, arrived)
		}
	}
}

func TestRefusals(t *testing.T) {
	r := start(t)
	for _, c := range []struct{ tool, args, message string }{
		{"mail.send", `{"to":[],"subject":"","text":""}`, "1 to 100 recipients"},
		{"mail.send", `{"to":["a@shop.test"],"subject":"Hi\r\nBcc: b@shop.test","text":""}`, "one line"},
		{"mail.send", `{"to":["a@shop.test\r\nBcc: b@shop.test"],"subject":"","text":""}`, "Entry 1 of to"},
		{"mail.send", `{"to":["a@shop.test"],"cc":["a@shop.test, b@shop.test"],"subject":"","text":""}`, "Entry 1 of cc"},
		{"mail.send", `{"to":["\"a b\"@shop.test"],"subject":"","text":""}`, "not a plain address"},
		{"mail.send", `{"to":["a@shop.test","b@` + mailserver.RefusedDomain + `"],"subject":"","text":""}`, "not sent to anyone"},
		{"mail.send", `{"account":"other@mail.test","to":["a@shop.test"],"subject":"","text":""}`, "not connected"},
		{"mail.read", `{"id":"1:*"}`, "not the id"},
		{"mail.read", `{"id":"m0000000100000000"}`, "not the id"},
		{"mail.read", `{"id":"m0000000100000001"}`, "no mail with that id"},
		{"mail.search", `{"limit":-1}`, "1 to 200"},
		{"mail.search", `{"before":"m0000000100000001"}`, "renumbered"},
	} {
		if got := r.Call(c.tool, c.args); got.Status == proto.OK || !strings.Contains(got.Message, c.message) {
			t.Errorf("%s %s: %s %q", c.tool, c.args, got.Status, got.Message)
		}
	}
	r.set(&r.deny)
	if got := r.Call("mail.send", `{"to":["a@shop.test"],"subject":"","text":""}`); got.Status != proto.Denied || len(r.server.Sent()) != 0 {
		t.Errorf("after a denial: %s, and sent %q", got.Status, r.server.Sent())
	}
}

func TestSendWithNoAnswerIsUnknown(t *testing.T) {
	r := start(t)
	r.set(&r.cutData)
	if got := r.Call("mail.send", `{"to":["a@shop.test"],"subject":"Hi","text":"Hello"}`); got.Status != proto.Unknown || len(r.server.Sent()) != 1 {
		t.Errorf("%s %q, with %d sent", got.Status, got.Message, len(r.server.Sent()))
	}
}

func BenchmarkSearch(b *testing.B) {
	for _, cached := range []bool{false, true} {
		b.Run(fmt.Sprint("cached=", cached), func(b *testing.B) {
			for range b.N {
				b.StopTimer()
				r := start(b)
				for i := range 2000 {
					r.deliver("list@news.test", fmt.Sprint("Issue ", i), strings.Repeat("Some ordinary words about the weather.\n", 100))
				}
				call[listing](r, "mail.search", map[bool]string{false: `{"limit":1}`, true: `{"query":"absent"}`}[cached])
				b.StartTimer()
				call[listing](r, "mail.search", `{"query":"absent"}`)
			}
		})
	}
}
