package browser

import (
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/connectors/connectortest"
	"github.com/gatehouse/gatehouse/proto"
)

var testCard = proto.Card{Number: "4000056655665556", CVC: "123", ExpMonth: 3, ExpYear: 2031, Name: "Card Owner", PostalCode: "94107"}

// rig is a worker with a real Chromium, to which every name leads to one local
// server, as in a cell. The test sits in Sentinel's seat.
type rig struct {
	t       testing.TB
	session *session
	worker  *connectortest.Worker
	served  int

	mu        sync.Mutex
	pages     map[string]http.Handler // by host, or by host and path
	requests  []string
	proposals []proto.Proposal
	settles   []proto.Settle
	replies   []string
	// meanwhile runs while a proposal waits, and settle ends a purchase.
	meanwhile func(proto.Proposal)
	settle    func(proto.Settle) proto.Settlement
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, session: newSession(), pages: map[string]http.Handler{}}
	server := httptest.NewUnstartedServer(r)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if !strings.HasSuffix(hello.ServerName, ".test") {
			t.Errorf("Chromium made a connection of its own, to %q", hello.ServerName)
		}
		return nil, nil
	}}
	server.StartTLS()
	t.Cleanup(server.Close)
	t.Cleanup(func() {
		r.session.turn.Lock()
		defer r.session.turn.Unlock()
		if r.session.chromium != nil {
			r.session.chromium.stop()
		}
	})
	key := sha256.Sum256(server.Certificate().RawSubjectPublicKeyInfo)
	r.worker = connectortest.Start(t, r.session.connector(), connectortest.Sentinel{
		Settings: proto.Settings{Chromium: wrapChromium(t, server.Listener.Addr().String()), TrustedKey: base64.StdEncoding.EncodeToString(key[:])},
		Judge:    r.judge, Settle: r.settled,
	})
	return r
}

// wrapChromium sends every name to one address. Root runs Chromium under
// another id, so that its sandbox is on in tests as it is in the product.
func wrapChromium(t testing.TB, address string) string {
	path, err := Find("")
	if err != nil {
		t.Fatal(err)
	}
	user := ""
	if os.Getuid() == 0 {
		user = "unshare --map-user=1000 --map-group=1000 "
	}
	wrapper := filepath.Join(t.TempDir(), "chromium")
	script := fmt.Sprintf("#!/bin/sh\nexec %s'%s' '--host-resolver-rules=MAP * %s, EXCLUDE localhost' \"$@\"\n", user, path, address)
	if err := os.WriteFile(wrapper, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	return wrapper
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, request.Host+request.URL.RequestURI())
	handler := r.pages[request.Host+request.URL.Path]
	if handler == nil {
		handler = r.pages[request.Host]
	}
	r.mu.Unlock()
	if handler == nil {
		handler = page200("<h1>Elsewhere</h1>")
	}
	handler.ServeHTTP(w, request)
}

func page200(html string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, "<!doctype html>"+html)
	}
}

func (r *rig) judge(p proto.Proposal) proto.Verdict {
	r.mu.Lock()
	r.proposals = append(r.proposals, p)
	meanwhile := r.meanwhile
	r.mu.Unlock()
	if meanwhile != nil {
		meanwhile(p)
	}
	if strings.HasPrefix(p.URL, "https://denied.test/") || p.Order != nil && p.Order.Merchant == "https://thrift.test" {
		return proto.Verdict{Message: "The owner said no."}
	}
	verdict := proto.Verdict{Allowed: true, Ticket: "ticket"}
	if p.Order != nil && p.Order.NeedsCard {
		verdict.Card = &testCard
	}
	if p.Fill != nil {
		verdict.Filled = &proto.Filled{User: "owner@mail.test", Secret: "Vq7pLantern42"}
	}
	return verdict
}

func (r *rig) settled(s proto.Settle) proto.Settlement {
	r.mu.Lock()
	r.settles = append(r.settles, s)
	settle := r.settle
	r.mu.Unlock()
	if settle != nil {
		return settle(s)
	}
	return proto.Settlement{Charged: !s.Abandon, Amount: proto.Money{Minor: 1250, Currency: "USD"}}
}

// locked runs f with the rig's records to itself.
func (r *rig) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

// run is a subtest that shares the rig's browser, since each costs a second to start.
func (r *rig) run(name string, test func(*testing.T)) {
	outer := r.t.(*testing.T)
	outer.Run(name, func(t *testing.T) {
		r.t = t
		defer func() { r.t = outer }()
		r.locked(func() {
			r.requests, r.proposals, r.settles, r.replies, r.meanwhile, r.settle = nil, nil, nil, nil, nil, nil
		})
		test(t)
	})
}

func (r *rig) handle(where string, handler http.Handler) {
	r.locked(func() { r.pages[where] = handler })
}
func (r *rig) serve(where, html string) { r.handle(where, page200(html)) }

// show opens a page with the given markup at a new address on site.test.
func (r *rig) show(html string) reply {
	r.t.Helper()
	r.served++
	where := fmt.Sprintf("site.test/%d", r.served)
	r.serve(where, html)
	return r.ok("browser.open", "url", "https://"+where)
}

type reply struct {
	payResult
	CardForm        bool `json:"card_form"`
	Merchant, Total string
	Matches         []match
	Tabs            []tabEntry
	Page            report
	Error           string

	status  proto.Status
	message string
}

// text is whatever the reply shows of the page.
func (r reply) text() string { return r.Tree + r.Changes }

// call takes the arguments as names and values in turn.
func (r *rig) call(tool string, pairs ...any) reply {
	r.t.Helper()
	args := map[string]any{}
	for pair := range slices.Chunk(pairs, 2) {
		args[pair[0].(string)] = pair[1]
	}
	data, err := json.Marshal(args)
	if err != nil {
		r.t.Fatal(err)
	}
	outcome := r.worker.Call(tool, string(data))
	r.locked(func() { r.replies = append(r.replies, outcome.Message+string(outcome.Result)) })
	got := reply{status: outcome.Status, message: outcome.Message}
	if outcome.Result != nil {
		if err := json.Unmarshal(outcome.Result, &got); err != nil {
			r.t.Fatal(err)
		}
	}
	return got
}

func (r *rig) ok(tool string, pairs ...any) reply {
	r.t.Helper()
	got := r.call(tool, pairs...)
	if got.status != proto.OK {
		r.t.Fatalf("%s %v: %s: %s %s", tool, pairs, got.status, got.message, got.Error)
	}
	return got
}

// fails expects an error whose message has the given words.
func (r *rig) fails(words, tool string, pairs ...any) reply {
	r.t.Helper()
	got := r.call(tool, pairs...)
	if got.status == proto.OK || !strings.Contains(got.message, words) {
		r.t.Fatalf("%s %v: got %s %q %s, want a failure with %q", tool, pairs, got.status, got.message, got.Error+got.text(), words)
	}
	return got
}

func (r *rig) ref(name string) string {
	r.t.Helper()
	matches := r.ok("browser.find", "text", name).Matches
	if len(matches) == 0 || matches[0].Ref == "" {
		r.t.Fatalf("no control is named %q in:\n%s", name, r.ok("browser.snapshot").Tree)
	}
	return matches[0].Ref
}

func (r *rig) click(name string) reply {
	r.t.Helper()
	return r.ok("browser.click", "ref", r.ref(name))
}

func (r *rig) has(text string, wanted ...string) {
	r.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			r.t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func (r *rig) lacks(text string, unwanted ...string) {
	r.t.Helper()
	for _, word := range unwanted {
		if strings.Contains(text, word) {
			r.t.Errorf("%q should not be in:\n%s", word, text)
		}
	}
}

// requested is every request that has reached the server, a line each.
func (r *rig) requested() (all string) {
	r.locked(func() { all = strings.Join(r.requests, "\n") })
	return all
}

// awaitRequests is for those that a page may send after a reply, as when another frame sends them.
func (r *rig) awaitRequests(wanted ...string) {
	r.t.Helper()
	missing := func(want string) bool { return !strings.Contains(r.requested(), want) }
	for end := time.Now().Add(time.Minute); slices.ContainsFunc(wanted, missing) && time.Now().Before(end); {
		time.Sleep(glance)
	}
	r.has(r.requested(), wanted...)
}

// told is everything that the agent and Sentinel have been told.
func (r *rig) told() (all string) {
	r.locked(func() {
		proposals, _ := json.Marshal(r.proposals) // proposals always encode
		all = strings.Join(r.replies, "\n") + string(proposals)
	})
	return all
}

// proposed is the latest proposal whose summary starts with the given word.
func (r *rig) proposed(verb string) (found proto.Proposal) {
	r.t.Helper()
	r.locked(func() {
		for _, p := range r.proposals {
			if strings.HasPrefix(p.Summary, verb) {
				found = p
			}
		}
	})
	if found.Summary == "" {
		r.t.Fatalf("nothing was proposed that starts with %q", verb)
	}
	return found
}
