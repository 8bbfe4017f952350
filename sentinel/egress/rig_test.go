package egress_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/authd"
	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/internal/rig/certs"
	"github.com/gatehouse/gatehouse/internal/secret"
	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/audit"
	"github.com/gatehouse/gatehouse/sentinel/config"
	"github.com/gatehouse/gatehouse/sentinel/egress"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

func TestMain(m *testing.M) {
	cell.Main()
	authd.Main()
	if url := os.Getenv(clientVar); url != "" {
		goClient(url)
		return
	}
	os.Exit(m.Run())
}

// The dummy credentials of the tests.
const (
	realKey    = "ghp_R3alR3alk3y0123456789abcdefghijklMNO"
	strangers  = "ghp_Str4ng3r0123456789abcdefghijklmnopqr"
	realBot    = "123456789:AAH9realBotT0ken0123456789abcdefghi"
	realPhrase = "correct horse/battery"
)

// rig is a real Sentinel, vault and proxy in front of a pretended Internet: its
// resolver is a table, and its dialler reaches only the test's own servers.
type rig struct {
	t        *testing.T
	dir      string
	loader   *config.Loader
	db       *store.DB
	log      *audit.Log
	sentinel *sentinel.Sentinel
	vault    *authd.Client
	proxy    *egress.Proxy
	ca       *certs.CA
	skew     atomic.Int64

	task   *sentinel.Task
	gate   *egress.Gate
	dns    *net.Resolver
	client *http.Client
	// key and private are surrogates of realKey for api.test and mail.test. Only key is public.
	key, private, bot, phrase string

	mu       sync.Mutex
	handler  http.HandlerFunc
	servers  map[uint16]string
	answers  map[string][]string
	lookups  []string
	dials    []netip.AddrPort
	received []received
}

// received is a request as the server saw it.
type received struct {
	*http.Request
	body string
}

// publicAddr is what names resolve to, and ownAddr the machine's. Nothing is ever sent to either.
const publicAddr, ownAddr = "29.200.0.1", "29.200.0.2"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// allow is a rule for each host that holds for tainted tasks too.
func allow(hosts ...string) (rules string) {
	for _, host := range hosts {
		rules += fmt.Sprintf("[[rule]]\nhost = %q\nthen = \"allow\"\ntainted = true\n", host)
	}
	return rules
}

const unattended = "unattended = true\n"

func newRig(t *testing.T, settings string) *rig {
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir(), ca: must(certs.New()), servers: map[uint16]string{}, answers: map[string][]string{}}
	r.db = must(store.Open(t.Context(), filepath.Join(r.dir, "state.db")))
	r.log = must(audit.Open(t.Context(), r.db, filepath.Join(r.dir, "head"), []byte("key")))
	r.sentinel = must(sentinel.Open(t.Context(), r.db, r.log))
	r.vault = must(authd.Start(authd.Options{Dir: filepath.Join(r.dir, "vault")}))
	r.proxy = must(egress.New(egress.Options{
		Vault: r.vault, SpoolDir: r.dir, Resolve: r.resolve, Dial: r.dialServer,
		Interfaces: func() ([]net.Addr, error) { return []net.Addr{&net.IPNet{IP: net.ParseIP(ownAddr)}}, nil },
		Now:        func() time.Time { return time.Now().Add(time.Duration(r.skew.Load())) },
	}))
	t.Cleanup(func() {
		r.proxy.Close()
		_ = errors.Join(r.vault.Close(), r.log.Close(), r.db.Close())
	})
	r.key = r.put(authd.Credential{Name: "KEY", Hosts: []string{"api.test"}, Public: true}, realKey)
	r.private = r.put(authd.Credential{Name: "PRIVATE", Hosts: []string{"mail.test"}}, realKey)
	r.bot = r.put(authd.Credential{Name: "BOT", Hosts: []string{"bot.test"}, Public: true, PathSlot: "/bot{}/"}, realBot)
	r.phrase = r.put(authd.Credential{Name: "PHRASE", Hosts: []string{"old.test"}, Public: true}, realPhrase)

	r.write("ca.pem", string(r.ca.PEM()))
	r.write("config.toml", fmt.Sprintf("[network]\nroots = [%q]\n", filepath.Join(r.dir, "ca.pem")))
	r.configure(settings)
	r.loader = config.NewLoader(config.Options{Dir: r.dir, UserHome: r.dir, Tools: func() []string { return nil }, OwnPorts: func() []uint16 { return []uint16{7777} }})
	must(r.loader.Get("test"))
	r.serve(80, nil)
	r.serve(443, r.serverTLS())
	r.start(egress.Cell{Secrets: []string{"KEY", "PRIVATE", "BOT", "PHRASE"}})
	return r
}

func (r *rig) put(c authd.Credential, value string) string {
	return must(r.vault.Put(c, secret.New(value))).Surrogate
}

func (r *rig) write(name, text string) {
	path := filepath.Join(r.dir, name)
	check(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(r.t, os.WriteFile(path, []byte(text), 0o600))
}

func (r *rig) configure(settings string) { r.write("profiles/test.toml", settings) }

func (r *rig) rules() *policy.Policy {
	profile, _ := r.loader.Get("test") // as in the broker, a bad edit leaves the old one
	return profile.Policy
}

// start begins a new task, and points the rig's client at its gate.
func (r *rig) start(cell egress.Cell) {
	r.task = must(r.sentinel.Start("test", sentinel.Rights{Policy: r.rules}, nil))
	cell.Task = r.task
	r.gate = r.proxy.Gate(cell)
	socket := must(net.ListenPacket("udp", "127.0.0.1:0"))
	go r.gate.ServeDNS(socket)
	r.dns = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", socket.LocalAddr().String())
	}}
	r.client = r.newClient(false)
}

func (r *rig) clientTLS(name string) *tls.Config {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(r.proxy.CertificatePEM())
	return &tls.Config{RootCAs: pool, ServerName: name, Time: func() time.Time { return time.Now().Add(time.Duration(r.skew.Load())) }}
}

func (r *rig) newClient(h2 bool) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			DialContext:     func(_ context.Context, _, address string) (net.Conn, error) { return r.dial(address), nil },
			TLSClientConfig: r.clientTLS(""), ForceAttemptHTTP2: h2, DisableCompression: true,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// dial does what a cell and the broker would: it looks the name up at the gate,
// and hands the gate a TCP connection that was meant for that address.
func (r *rig) dial(address string) net.Conn {
	host, port, _ := net.SplitHostPort(address)
	if _, err := netip.ParseAddr(host); err != nil {
		host = must(r.dns.LookupNetIP(context.Background(), "ip4", host+"."))[0].String()
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	conn := must(net.Dial("tcp", listener.Addr().String()))
	go r.gate.Serve(r.gate.Admit(must(listener.Accept()), netip.MustParseAddrPort(net.JoinHostPort(host, port)), "test"))
	return conn
}

func (r *rig) resolve(_ context.Context, host string) (addrs []netip.Addr, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lookups = append(r.lookups, host)
	answer := publicAddr
	if queue := r.answers[host]; len(queue) > 0 {
		answer, r.answers[host] = queue[0], queue[1:]
	}
	for text := range strings.FieldsSeq(answer) {
		addrs = append(addrs, netip.MustParseAddr(text))
	}
	return addrs, nil
}

// answer sets the next answers for a name.
func (r *rig) answer(host string, answers ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answers[host] = answers
}

func (r *rig) dialServer(_ context.Context, to netip.AddrPort) (net.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.dials = append(r.dials, to)
	if server, ok := r.servers[to.Port()]; ok {
		return net.Dial("tcp", server)
	}
	return nil, errors.New("connection refused")
}

// listen opens the server that a port of any address leads to.
func (r *rig) listen(port uint16) net.Listener {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.t.Cleanup(func() { listener.Close() })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.servers[port] = listener.Addr().String()
	return listener
}

func (r *rig) serverTLS() *tls.Config {
	return &tls.Config{NextProtos: []string{"h2", "http/1.1"}, Certificates: []tls.Certificate{
		must(r.ca.Issue("api.test", "mail.test", "bot.test", "old.test", "web.test", "other.test", "model.test", "git.test", "localhost")),
	}}
}

func (r *rig) serve(port uint16, secure *tls.Config) {
	listener := r.listen(port)
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	server := &http.Server{Handler: r, ErrorLog: log.New(io.Discard, "", 0)}
	r.t.Cleanup(func() { server.Close() })
	go func() { _ = server.Serve(listener) }()
}

// handle replaces the server, which otherwise notes the request and says ok.
func (r *rig) handle(handler http.HandlerFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.handler = handler
}

func (r *rig) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	handler := r.handler
	r.mu.Unlock()
	if handler != nil {
		handler(w, request)
		return
	}
	body, _ := io.ReadAll(request.Body)
	r.mu.Lock()
	r.received = append(r.received, received{request, string(body)})
	r.mu.Unlock()
	fmt.Fprint(w, "ok")
}

// arrived returns the requests that have reached a server since the last call.
func (r *rig) arrived() (requests []received) {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests, r.received = r.received, nil
	return requests
}

func (r *rig) traffic() (lookups []string, dials []netip.AddrPort) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.lookups), slices.Clone(r.dials)
}

// call is a request. Its header is names and values in turn.
type call struct {
	method, url, body string
	header            []string
}

func get(url string, header ...string) call { return call{"GET", url, "", header} }

func post(url, media, body string, header ...string) call {
	return call{"POST", url, body, append(header, "Content-Type", media)}
}

func (c call) request(ctx context.Context) *http.Request {
	request := must(http.NewRequestWithContext(ctx, c.method, c.url, strings.NewReader(c.body)))
	for pair := range slices.Chunk(c.header, 2) {
		request.Header.Add(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

func (c call) String() string {
	return fmt.Sprintf("%s %s %q %.200q", c.method, c.url, c.header, c.body)
}

// result is a response, read to its end.
type result struct {
	status          int
	header, trailer http.Header
	body            string
	err             error
}

func (r *rig) do(c call) result { return r.send(c.request(r.t.Context())) }

// patience is how long a test waits for anything before it fails.
const patience = 30 * time.Second

func (r *rig) send(request *http.Request) result {
	ctx, cancel := context.WithTimeout(request.Context(), patience)
	defer cancel()
	return r.await(request.WithContext(ctx))
}

func (r *rig) await(request *http.Request) result {
	response, err := r.client.Do(request)
	if err != nil {
		return result{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return result{response.StatusCode, response.Header, response.Trailer, string(body), err}
}

func (r *rig) later(c call) <-chan result {
	done := make(chan result, 1)
	go func() { done <- r.do(c) }()
	return done
}

// passes returns the request as it arrived.
func (r *rig) passes(c call) received {
	r.t.Helper()
	got, arrived := r.do(c), r.arrived()
	if got.status != http.StatusOK || len(arrived) != 1 {
		r.t.Fatalf("%v: %d arrived, and the client got %+v", c, len(arrived), got)
	}
	return arrived[0]
}

// refused checks that nothing was sent, and that the client and the log say why.
func (r *rig) refused(c call, why string) {
	r.t.Helper()
	got := r.do(c)
	var reply proto.Reply
	_ = json.Unmarshal([]byte(got.body), &reply)
	if arrived := r.arrived(); got.status != http.StatusForbidden || reply.Status != proto.Denied || !strings.Contains(reply.Message, why) || len(arrived) > 0 {
		r.t.Errorf("%v: %d arrived, and the client got %+v; want %q", c, len(arrived), got, why)
	} else if !slices.ContainsFunc(r.records(), func(record audit.Record) bool {
		// Repeats of one refusal are only counted.
		repeated := strings.Contains(c.url, record.Host+record.Path) && strings.Contains(reply.Message, record.Reason)
		return record.Verdict == "deny" && (record.ID == reply.ID || repeated)
	}) {
		r.t.Errorf("%v: the refusal is not in the log", c)
	}
}

// wouldAsk is what a refusal says in unattended mode, where it would have asked.
const wouldAsk = "nobody is asked"

func (r *rig) records() (records []audit.Record) {
	check(r.t, r.log.Read(context.Background(), func(record audit.Record) error {
		records = append(records, record)
		return nil
	}))
	return records
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("it never happened that " + what)
		}
	}
}

// question waits until the owner has exactly one.
func (r *rig) question() (q sentinel.Question) {
	r.t.Helper()
	r.eventually("the owner has one question", func() bool { return len(r.sentinel.Questions()) == 1 })
	return r.sentinel.Questions()[0]
}

// asksAgain checks that a request waits for the owner, and that after a no nothing is sent.
func (r *rig) asksAgain(c call) {
	r.t.Helper()
	waiting := r.later(c)
	r.eventually("the request is asked about", func() bool { return len(waiting) > 0 || len(r.sentinel.Questions()) > 0 })
	for _, q := range r.sentinel.Questions() {
		check(r.t, r.sentinel.Deny(q.ID))
	}
	if got := <-waiting; got.status != http.StatusForbidden || !strings.Contains(got.body, "the owner said no") || len(r.arrived()) > 0 {
		r.t.Fatalf("%v: the client got %+v", c, got)
	}
}

func (r *rig) approve(scope sentinel.Scope) *sentinel.Grant {
	r.t.Helper()
	return must(r.sentinel.Approve(r.question().ID, scope))
}

// bothProtocols runs a test with an HTTP/1.1 client and with an HTTP/2 one.
func bothProtocols(t *testing.T, settings string, test func(t *testing.T, r *rig)) {
	t.Parallel()
	for name, h2 := range map[string]bool{"HTTP1": false, "HTTP2": true} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, settings)
			r.client = r.newClient(h2)
			test(t, r)
		})
	}
}
