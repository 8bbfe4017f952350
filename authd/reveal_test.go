package authd

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/authd/oauth"
	"github.com/gatehouse/gatehouse/internal/secret"
)

const mailbox = "mail:owner@mail.test"

// provider stands in for a token endpoint at which each refresh token works once.
type provider struct {
	options          Options
	url              string
	requests, issued atomic.Int32
	life             atomic.Int32 // of the next access token, in seconds
	hold             sync.Mutex   // delays answers while it is locked
}

func newProvider(t *testing.T) *provider {
	p := &provider{options: Options{Dir: t.TempDir(), Roots: []string{filepath.Join(t.TempDir(), "ca.pem")}}}
	p.life.Store(3600)
	server := httptest.NewUnstartedServer(p)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	p.url = server.URL
	must(t, os.WriteFile(p.options.Roots[0], pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	return p
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.requests.Add(1)
	p.hold.Lock()
	defer p.hold.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if r.PostFormValue("refresh_token") != fmt.Sprint("refresh-", p.issued.Load()) || r.PostFormValue("client_secret") != "shh" {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, `{"error": "invalid_grant"}`)
		return
	}
	n := p.issued.Add(1)
	fmt.Fprintf(w, `{"access_token": "access-%d", "refresh_token": "refresh-%d", "expires_in": %d}`, n, n, p.life.Load())
}

// connect stores an account whose access token has run out.
func (p *provider) connect(t *testing.T) *Client {
	c := start(t, p.options)
	put(t, c, Credential{Name: mailbox, OAuth: true}, oauth.Account{
		Config:      oauth.Config{TokenURL: p.url, ClientID: "id", ClientSecret: secret.New("shh"), Renew: "gatehouse connect mail"},
		AccessToken: secret.New("access-0"), RefreshToken: secret.New("refresh-0"), RefreshAt: time.Now(),
	}.Encode().Reveal())
	return c
}

func TestOneRefreshAtATime(t *testing.T) {
	p := newProvider(t)
	c := p.connect(t)
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() { wantValue(t, c, mailbox, "access-1") })
	}
	callers.Wait()
	kill(t, c)
	wantValue(t, c, mailbox, "access-1")
	if n := p.requests.Load(); n != 1 {
		t.Errorf("%d refreshes", n)
	}
}

func TestARefusedTokenIsRefreshedOnce(t *testing.T) {
	c := newProvider(t).connect(t)
	wantValue(t, c, mailbox, "access-1")
	for _, step := range [][2]string{{"access-0", "access-1"}, {"access-1", "access-2"}, {"access-2", "access-2"}} {
		must(t, c.Refused(mailbox, secret.New(step[0])))
		wantValue(t, c, mailbox, step[1])
	}
}

func TestARefusedTokenOutlivesAFailedRefresh(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	c := p.connect(t)
	wantValue(t, c, mailbox, "access-1")
	p.issued.Add(1) // which ends the refresh token
	must(t, c.Refused(mailbox, secret.New("access-1")))
	if _, err := c.Reveal(t.Context(), mailbox); !errors.Is(err, ErrExpired) {
		t.Errorf("got %v", err)
	}
	time.Sleep(failureCache)
	wantValue(t, c, mailbox, "access-1")
}

func TestARefusalDoesNotWaitForARefresh(t *testing.T) {
	p := newProvider(t)
	c := p.connect(t)
	p.hold.Lock()
	var caller sync.WaitGroup
	caller.Go(func() { wantValue(t, c, mailbox, "access-1") })
	for p.requests.Load() == 0 {
		time.Sleep(time.Millisecond)
	}
	must(t, c.Refused(mailbox, secret.New("access-0")))
	p.hold.Unlock()
	caller.Wait()
}

func TestARefusedTokenThatCannotBeReplacedIsKept(t *testing.T) {
	p := newProvider(t)
	c := start(t, p.options)
	put(t, c, Credential{Name: mailbox, OAuth: true}, oauth.Account{
		Config: oauth.Config{TokenURL: p.url, ClientID: "id"}, AccessToken: secret.New("access-0"),
	}.Encode().Reveal())
	wantValue(t, c, mailbox, "access-0")
	must(t, c.Refused(mailbox, secret.New("access-0")))
	wantValue(t, c, mailbox, "access-0")
}

func TestRotatedTokenIsSavedBeforeUse(t *testing.T) {
	t.Parallel()
	p := newProvider(t)
	c := p.connect(t)
	p.life.Store(-1)
	wantValue(t, c, mailbox, "access-1")
	kill(t, c)

	p.life.Store(3600)
	unblock := blockWrites(t, p.options.Dir)
	wantError(t, revealError(t, c, mailbox), "cannot save")
	unblock()
	eventually(t, "the token is saved", func() bool { _, err := c.Reveal(t.Context(), mailbox); return err == nil })
	kill(t, c)
	wantValue(t, c, mailbox, "access-2")
}

func TestExpiredAccountSaysHowToRenew(t *testing.T) {
	p := newProvider(t)
	p.issued.Store(7)
	err := revealError(t, p.connect(t), mailbox)
	wantIs(t, err, ErrExpired)
	wantError(t, err, "`gatehouse connect mail`")
	if n := p.requests.Load(); n != 1 {
		t.Errorf("the refused token was posted %d times", n)
	}
}

func TestRefreshChecksTheCertificate(t *testing.T) {
	p := newProvider(t)
	p.options.Roots = nil
	wantError(t, revealError(t, p.connect(t), mailbox), "not trusted")
}

func TestRefreshSignsInToTheUpstreamProxy(t *testing.T) {
	asked := make(chan string, 1)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Host + " " + r.Header.Get("Proxy-Authorization")
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer proxy.Close()
	p := &provider{url: "https://login.test/token", options: Options{Dir: t.TempDir(), Proxy: proxy.URL, ProxySecret: "PROXY", NoProxy: []string{"*.corp.test"}}}
	c := p.connect(t)
	put(t, c, Credential{Name: "PROXY", Hosts: []string{"proxy.test"}}, "owner:word")
	wantError(t, revealError(t, c, mailbox), "cannot reach")
	if len(asked) != 1 || <-asked != "login.test:443 Basic b3duZXI6d29yZA==" {
		t.Error("the proxy was not asked with its password")
	}
}

func TestRefreshDoesNotUndoARemoval(t *testing.T) {
	p := newProvider(t)
	c := p.connect(t)
	p.hold.Lock()
	release := sync.OnceFunc(p.hold.Unlock)
	defer release()
	failed := make(chan error)
	go func() { _, err := c.Reveal(t.Context(), mailbox); failed <- err }()
	eventually(t, "the refresh starts", func() bool { return p.requests.Load() == 1 })
	must(t, c.Remove(mailbox))
	release()
	wantIs(t, <-failed, ErrNotFound)
	kill(t, c)
	wantIs(t, revealError(t, c, mailbox), ErrNotFound)
}
