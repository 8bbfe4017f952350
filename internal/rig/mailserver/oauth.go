package mailserver

import (
	"crypto/rand"
	"crypto/tls"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"time"

	"golang.org/x/oauth2"
)

// Provider stands in for the account's OAuth provider, which Dovecot asks about
// each token. Its paths are /auth, /device and /token; whoever opens /auth is
// the owner. Access tokens are said to last a second at first, and refresh tokens rotate.
type Provider struct {
	*httptest.Server
	// Secure serves the same over HTTPS, with the mail server's certificate.
	Secure *httptest.Server
	user   string

	mu sync.Mutex
	// grants are the unused codes and refresh tokens, with any PKCE challenge.
	grants    map[string]string
	access    map[string]bool
	refreshes int
	life      time.Duration
}

func startProvider(user string, cert tls.Certificate) *Provider {
	p := &Provider{user: user, grants: map[string]string{}, access: map[string]bool{}, life: time.Second}
	p.Server = httptest.NewServer(http.HandlerFunc(p.serve))
	p.Secure = httptest.NewUnstartedServer(p.Config.Handler)
	p.Secure.TLS = &tls.Config{Certificates: []tls.Certificate{cert}}
	p.Secure.StartTLS()
	return p
}

type answer struct {
	Email    string `json:"email,omitempty"`
	Access   string `json:"access_token,omitempty"`
	Refresh  string `json:"refresh_token,omitempty"`
	Device   string `json:"device_code,omitempty"`
	UserCode string `json:"user_code,omitempty"`
	Page     string `json:"verification_uri,omitempty"`
	Life     int    `json:"expires_in,omitempty"`
	Interval int    `json:"interval,omitempty"`
	Error    string `json:"error,omitempty"`
}

func (p *Provider) serve(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fresh, a := rand.Text(), answer{Error: "invalid_grant"}
	switch r.URL.Path {
	case "/auth":
		p.grants[fresh] = r.FormValue("code_challenge")
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {fresh}, "state": {r.FormValue("state")}}.Encode(), http.StatusFound)
		return
	case "/device":
		p.grants[fresh], a = "", answer{Device: fresh, UserCode: "WDJB-MJHT", Page: p.URL + "/activate", Life: 600, Interval: 1}
	case "/token":
		grant := r.FormValue("code") + r.FormValue("device_code") + r.FormValue("refresh_token")
		if challenge, ok := p.grants[grant]; ok && (!r.Form.Has("code") || challenge == oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier"))) {
			delete(p.grants, grant)
			a = answer{Access: "at-" + rand.Text(), Refresh: fresh, Life: int(p.life.Seconds())}
			if p.access[a.Access], p.grants[fresh] = true, ""; r.Form.Has("refresh_token") {
				p.refreshes++
			}
		}
	case "/info":
		if p.access[r.FormValue("access_token")] {
			a = answer{Email: p.user}
		}
	}
	if w.Header().Set("Content-Type", "application/json"); a.Error != "" {
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(a) // the client may have gone
}

// Refreshes counts the refresh tokens that have been used.
func (p *Provider) Refreshes() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refreshes
}

// Promise sets how long new access tokens are said to last.
func (p *Provider) Promise(life time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.life = life
}

// EndAccess ends the access tokens before their time, and leaves the refresh tokens.
func (p *Provider) EndAccess() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.access)
}

// Revoke ends every sign-in.
func (p *Provider) Revoke() {
	p.mu.Lock()
	defer p.mu.Unlock()
	clear(p.grants)
	clear(p.access)
}
