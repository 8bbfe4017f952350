package egress_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gatehouse/gatehouse/authd"
	"github.com/gatehouse/gatehouse/internal/rig/certs"
	"github.com/gatehouse/gatehouse/internal/store"
	"github.com/gatehouse/gatehouse/sentinel"
	"github.com/gatehouse/gatehouse/sentinel/audit"
	"github.com/gatehouse/gatehouse/sentinel/egress"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// pipes is a listener in memory, since only there can the clock be a fake one.
type pipes chan net.Conn

func (p pipes) Addr() net.Addr { return &net.TCPAddr{} }
func (p pipes) Close() error   { close(p); return nil }
func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func TestASilentServerIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := must(store.Open(t.Context(), filepath.Join(t.TempDir(), "state.db")))
		defer db.Close()
		log := must(audit.Open(t.Context(), db, filepath.Join(t.TempDir(), "head"), []byte("key")))
		defer log.Close()
		ca, to := must(certs.New()), netip.MustParseAddrPort("10.0.0.1:443")
		rules := policy.New(policy.Settings{
			Rules: []policy.Rule{{Host: policy.HostPattern{Name: "10.0.0.1"}, Then: policy.Allow}}, Roots: ca.Pool(), AskTimeout: time.Minute,
		})
		task := must(must(sentinel.Open(t.Context(), db, log)).Start("test", sentinel.Rights{Policy: func() *policy.Policy { return rules }}, nil))

		listener := make(pipes)
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for range 2 {
				time.Sleep(time.Hour)
				fmt.Fprint(w, "late ")
				w.(http.Flusher).Flush()
			}
		})}
		secure := &tls.Config{Certificates: []tls.Certificate{must(ca.Issue("10.0.0.1"))}, NextProtos: []string{"h2", "http/1.1"}, SessionTicketsDisabled: true}
		go func() { _ = server.Serve(tls.NewListener(listener, secure)) }()
		defer server.Close()

		r := &rig{t: t, proxy: must(egress.New(egress.Options{Vault: new(authd.Client), Dial: func(context.Context, netip.AddrPort) (net.Conn, error) {
			near, far := net.Pipe()
			listener <- far
			return near, nil
		}}))}
		defer time.Sleep(time.Hour) // for goodbyes that nobody reads
		defer r.proxy.Close()
		gate := r.proxy.Gate(egress.Cell{Task: task})
		for _, h2 := range []bool{false, true} {
			r.client = r.newClient(h2)
			r.client.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) {
				near, far := net.Pipe()
				go gate.Serve(gate.Admit(far, to, ""))
				return near, nil
			}
			if got := r.await(get("https://10.0.0.1/").request(t.Context())); got.body != "late late " || got.err != nil {
				t.Errorf("got %+v", got)
			}
		}
	})
}
