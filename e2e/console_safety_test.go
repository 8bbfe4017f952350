package e2e

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/gatehouse/gatehouse/internal/rig/certs"
	"github.com/gatehouse/gatehouse/internal/rig/ports"
)

// caller uses the console as its pages do, without a browser.
type caller struct {
	t             *testing.T
	client        *http.Client
	origin, token string
}

func linkParts(t *testing.T, link string) (origin, code string) {
	origin, code, found := strings.Cut(link, "/#pair/")
	if !found {
		t.Fatalf("%q is no pairing link", link)
	}
	return origin, code
}

// request takes pairs of a header's name and value.
func (c caller) request(call, body string, header ...string) *http.Request {
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.origin+"/api/"+call, strings.NewReader(body))
	must(c.t, err)
	request.Header.Set("Authorization", "Bearer "+c.token)
	for ; len(header) > 0; header = header[2:] {
		request.Header.Set(header[0], header[1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

func (c caller) gets(status int, call, body string, header ...string) string {
	c.t.Helper()
	response, err := c.client.Do(c.request(call, body, header...))
	must(c.t, err)
	defer response.Body.Close()
	if response.StatusCode != status {
		c.t.Fatalf("%s with %q: status %d, want %d", call, header, response.StatusCode, status)
	}
	for name, values := range response.Header {
		if name == "Set-Cookie" || strings.HasPrefix(name, "Access-Control-") {
			c.t.Errorf("%s answered with %s: %q", call, name, values)
		}
	}
	text, err := io.ReadAll(response.Body)
	must(c.t, err)
	return string(text)
}

func pairCaller(t *testing.T, client *http.Client, link string) caller {
	origin, code := linkParts(t, link)
	c := caller{t: t, client: client, origin: origin}
	var answer struct{ Token string }
	must(t, json.Unmarshal([]byte(c.gets(http.StatusOK, "pair", fmt.Sprintf(`{"code": %q, "name": "A test"}`, code))), &answer))
	c.token = answer.Token
	return c
}

// certifyConsole gives the console a certificate for localhost, and returns a client that trusts it.
func (o *owner) certifyConsole() *http.Client {
	ca, err := certs.New()
	must(o.t, err)
	cert, err := ca.Issue("localhost")
	must(o.t, err)
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	must(o.t, err)
	o.write(o.home+"/console.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]})))
	o.write(o.home+"/console.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.PEM())
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
}

func TestConsoleAnswersOnlyItsOwnPages(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	world := o.world("")
	link := o.consoleLink()
	_, code := linkParts(t, link)
	c := pairCaller(t, http.DefaultClient, link)
	c.gets(http.StatusUnauthorized, "pair", fmt.Sprintf(`{"code": %q}`, code))
	c.gets(http.StatusUnauthorized, "pair", `{}`)

	p := o.startSh(sendMail)
	yes := fmt.Sprintf(`{"id": %q, "scope": "once"}`, o.asked("write", "kitchen@office.test").ID)
	for _, token := range []string{"", code, c.token[1:]} {
		stranger := caller{t, c.client, c.origin, token}
		stranger.gets(http.StatusUnauthorized, "approve", yes)
		for _, call := range []string{"live", "timeline", "flows", "accounts", "money", "frames", "steer", "changes", "diff", "deny", "take", "stop", "unpair"} {
			stranger.gets(http.StatusUnauthorized, call, `{}`)
		}
	}
	c.gets(http.StatusForbidden, "approve", yes, "Origin", "http://127.0.0.1:3000")
	c.gets(http.StatusForbidden, "approve", yes, "Sec-Fetch-Site", "same-site")
	c.gets(http.StatusMisdirectedRequest, "approve", yes, "Host", "rebound.test:64283")
	c.gets(http.StatusBadRequest, "approve", strings.Replace(yes, "once", "", 1))
	c.gets(http.StatusBadRequest, "approve", yes+strings.Repeat(" ", 64<<10))
	if len(world.Mail.Sent()) != 0 {
		t.Fatal("a refused request approved the mail")
	}
	c.gets(http.StatusOK, "approve", yes)
	p.wait().succeeds()

	checkAbsent(t, "the accounts page", c.gets(http.StatusOK, "accounts", `{}`), map[string]string{"password": world.Password, "token": world.Token, "key": world.StripeKey})
	checkAbsent(t, "Gatehouse's own files", readTree(t, o.home)+o.run("", "log").succeeds(), map[string]string{"link's code": code, "device's token": c.token})
}

func TestAPlainPairingEndsWithItsBroker(t *testing.T) {
	t.Parallel()
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	chosen, err := ports.Free()
	must(t, err)
	for _, config := range []string{"", fmt.Sprintf("console.listen = %q", chosen)} {
		o := newOwner(t)
		o.configure(config)
		c := pairCaller(t, client, o.consoleLink())
		if again, _ := linkParts(t, o.consoleLink()); again != c.origin {
			t.Errorf("the console moved from %s to %s under one broker", c.origin, again)
		}
		c.gets(http.StatusOK, "accounts", `{}`)
		o.run("", "stop").succeeds()
		o.run("", "console", "devices").omits("A test").succeeds()
		before := c.origin
		if c.origin, _ = linkParts(t, o.consoleLink()); config == "" && c.origin == before {
			t.Errorf("%s is used again, after anybody could have served it", before)
		}
		c.gets(http.StatusUnauthorized, "accounts", `{}`)
	}
}

func TestAForwardedConsoleHasANewNameForEachBroker(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	behind, err := ports.Free()
	must(t, err)
	o.configure(fmt.Sprintf("[console]\nlisten = %q\nurl = \"http://*.localhost:8443\"", behind))
	forward := func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", behind) }
	client := &http.Client{Transport: &http.Transport{DialContext: forward, DisableKeepAlives: true}}
	first := pairCaller(t, client, o.consoleLink())
	first.gets(http.StatusOK, "accounts", `{}`)
	o.run("", "stop").succeeds()
	second := pairCaller(t, client, o.consoleLink())
	second.gets(http.StatusOK, "accounts", `{}`)
	if second.origin == first.origin || !strings.HasSuffix(second.origin, ".localhost:8443") {
		t.Errorf("the console was at %s, and is at %s", first.origin, second.origin)
	}
	first.gets(http.StatusMisdirectedRequest, "accounts", `{}`)
	o.sh("true", "--publish", "8443").fails("Gatehouse's own")
}

func TestAPairingThroughAProxyEndsWithItsBroker(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	behind, err := ports.Free()
	must(t, err)
	proxy := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: behind}))
	defer proxy.Close()
	o.configure(fmt.Sprintf("[console]\nlisten = %q\nurl = %q", behind, proxy.URL))
	c := pairCaller(t, proxy.Client(), o.consoleLink())
	c.gets(http.StatusOK, "accounts", `{}`)
	o.run("", "stop").succeeds()
	o.run("", "console", "devices").omits("A test").succeeds()
	c.gets(http.StatusUnauthorized, "accounts", `{}`)
}

func TestPairingsOverTLSLastUntilRevoked(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	free, err := ports.Free()
	must(t, err)
	_, port, _ := net.SplitHostPort(free)
	o.configure(fmt.Sprintf("[console]\nlisten = \"0.0.0.0:%s\"\nurl = \"https://localhost:%[1]s\"", port))
	c := pairCaller(t, o.certifyConsole(), o.consoleLink())
	o.run("", "stop").succeeds()
	c.client.CloseIdleConnections()
	devices := list[struct{ ID string }](o, "console", "devices")
	live, err := c.client.Do(c.request("live", `{}`))
	must(t, err)
	defer live.Body.Close()
	messages := bufio.NewReader(live.Body)
	if first, _ := messages.ReadString('\n'); !strings.Contains(first, `"waiting":[]`) || len(devices) != 1 {
		t.Fatalf("after a restart the page was told %q, and the devices are %v", first, devices)
	}
	o.run("", "console", "revoke", devices[0].ID).succeeds()
	_, err = io.ReadAll(messages)
	must(t, err)
	c.gets(http.StatusUnauthorized, "accounts", `{}`)
	o.run("", "console", "revoke", devices[0].ID).fails("there is no device")
}

func TestConsoleIsOutOfCellsReach(t *testing.T) {
	t.Parallel()
	o, neighbour := newOwner(t), newOwner(t)
	own, _ := linkParts(t, o.consoleLink())
	other, _ := linkParts(t, neighbour.consoleLink())
	if own == other || strings.Contains(own, "//127.0.0.1:") {
		t.Fatalf("the consoles are at %s and %s", own, other)
	}
	chosen, err := ports.Free()
	must(t, err)
	// Rules and routes that would open any other port.
	config := fmt.Sprintf("[console]\nlisten = %q\nurl = \"http://localhost:8443\"\n[[rule]]\nhost = \"*.test\"\nthen = \"allow\"\n[network.hosts]\n", chosen)
	for i, address := range []string{strings.TrimPrefix(own, "http://"), strings.TrimPrefix(other, "http://"), chosen} {
		config += fmt.Sprintf("\"console%d.test:80\" = %q\n", i, address)
	}
	o.configure(config)
	for i := range 3 {
		o.sh(fmt.Sprintf("curl -sS --fail-with-body http://console%d.test/", i)).fails("Gatehouse's own")
	}
	o.sh(`gatehouse call browser.open '{"url": "http://console0.test/"}'`).fails("Gatehouse's own")
	_, port, _ := net.SplitHostPort(chosen)
	o.sh("true", "--publish", port+":3000").fails("Gatehouse's own")
	o.sh("true", "--publish", "8443").fails("Gatehouse's own")
	o.sh("gatehouse console").fails("only the owner")
}

func TestConsoleOffLoopbackNeedsTLS(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	free, err := ports.Free()
	must(t, err)
	_, port, _ := net.SplitHostPort(free)
	listen := "[console]\nlisten = \"0.0.0.0:" + port + "\"\n"
	for config, problem := range map[string]string{
		listen:                                   "set url",
		listen + `url = "http://localhost:8080"`: "only TLS",
		listen + `url = "http://desk.test"`:      "config.toml:3",
		listen + `url = "https://*.desk.test"`:   "config.toml:3",
		listen + `url = "https://desk.test/a"`:   "with no path",
		listen + `url = "https://desk.test"`:     "console.crt",
		`console.url = "https://desk.test"`:      "set listen",
		"[console]\nlisten = \"desk.test:1\"":    "not an IP address",
	} {
		o.configure(config)
		o.run("", "console").fails(problem)
	}

	o.configure(listen + `url = "HTTPS://Localhost:` + port + `/"`)
	c := pairCaller(t, o.certifyConsole(), o.consoleLink())
	c.gets(http.StatusOK, "accounts", `{}`)

	// A token that was left behind at one origin is no good at the next.
	o.configure("")
	link, err := url.Parse(o.consoleLink())
	must(t, err)
	c.origin = "http://" + link.Host
	c.gets(http.StatusUnauthorized, "accounts", `{}`)
}

func TestALongListOfApprovalsIsDrawnWhole(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	v := o.paired(desktop)
	v.visit("Tasks")
	o.startSh("curl -s --parallel --parallel-immediate 'https://site[1-12].test/'")
	v.sees("nav .badge", "12")
	v.visit("Approvals")
	v.until(`document.querySelectorAll(".card").length === 12`)
}

func TestWatchingApprovals(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.world("")
	watcher := o.start("approvals", "--watch")
	p := o.startSh(sendMail)
	id, _, _ := strings.Cut(watcher.expect("kitchen@office.test"), " ")
	o.deny(approval{ID: id})
	watcher.expect(id + " no longer waits")
	p.wait().fails("denied")
	o.run("", "stop").succeeds()
	watcher.wait().fails("the broker has stopped")
}
