package checkout

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/rig/stripesim"
)

// startMock runs stripe-mock on Unix sockets, since by default it listens on every interface.
func (r *rig) startMock() http.RoundTripper {
	cache, err := os.UserCacheDir()
	r.must(err)
	socket := filepath.Join(r.TempDir(), "s")
	mock := exec.CommandContext(r.Context(), filepath.Join(cache, "gatehouse-stripe-mock", "stripe-mock"), "-http-unix", socket, "-https-unix", socket+"2")
	if err := mock.Start(); err != nil {
		r.Fatalf("%v; run internal/rig/stripesim/fetch-mock", err)
	}
	r.Cleanup(func() { _ = mock.Wait() }) // it is killed
	r.await("stripe-mock", func() bool { _, err := os.Stat(socket + "2"); return err == nil })
	return &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", socket) }}
}

// stripe-mock keeps no state, so it gets a copy of each request that the stand-in answers.
func TestStripeMockAcceptsEveryRequest(t *testing.T) {
	r := newRig(t)
	mock, id, seen := r.startMock(), regexp.MustCompile(`ich?_\w+`), map[string]bool{}
	ask := func(method, target string, header http.Header, body []byte) (int, []byte) {
		request, _ := http.NewRequest(method, "http://mock"+target, bytes.NewReader(body)) // the original was valid
		request.Header = header
		response, err := mock.RoundTrip(request)
		if err != nil {
			return 0, []byte(err.Error())
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		return response.StatusCode, answer
	}
	r.network = func(request *http.Request, send func() *http.Response) (*http.Response, error) {
		var body []byte
		if request.Body != nil {
			body, _ = io.ReadAll(request.Body)
			request.Body = io.NopCloser(bytes.NewReader(body))
		}
		if status, answer := ask(request.Method, request.URL.RequestURI(), request.Header, body); status != http.StatusOK {
			t.Errorf("%s %s %s: %d %s", request.Method, request.URL, body, status, answer)
		}
		r.set(func() { seen[request.Method+" "+id.ReplaceAllString(request.URL.Path, "ID")] = true })
		return send(), nil
	}
	r.must(r.stripe.Check(t.Context()))
	r.must(r.sim.Authorize(r.issue()))
	r.settle(false)
	p := Purchase{Card: r.sim.Cards()[0].ID}
	_, err := r.stripe.makeUp(t.Context(), p, trial{merchant: rehearsalShop, minor: 1})
	r.must(err)
	r.reconcile()
	r.must(r.stripe.Cancel(t.Context(), p))
	r.must(r.stripe.Cancel(t.Context(), Purchase{ID: "lost", Started: time.Now()}))

	if len(seen) != 9 {
		t.Errorf("only these were sent: %q", slices.Sorted(maps.Keys(seen)))
	}
	if status, _ := ask(http.MethodGet, "/v1/issuing/cards?colour=red", http.Header{"Authorization": {"Bearer " + testKey}}, nil); status != http.StatusBadRequest {
		t.Errorf("a wrong request got %d", status)
	}
}

func TestRehearsal(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*stripesim.Config)
		failed []string
	}{
		"a sound account":      {func(*stripesim.Config) {}, nil},
		"time-outs approve":    {func(c *stripesim.Config) { c.ApproveOnTimeout = true }, []string{"a time-out declines"}},
		"wrong signing secret": {func(c *stripesim.Config) { c.SigningSecret = "other" }, []string{"a time-out declines", "a check of 1.00 passes", "the payment passes"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.sim.Configure(func(config *stripesim.Config) { config.WebhookTimeout = answerLifetime - glance; c.change(config) })
			findings, err := r.counter().Rehearse(t.Context(), r.stripe, "usd")
			r.must(err)
			var failed []string
			for _, finding := range findings {
				if !finding.OK {
					failed = append(failed, finding.Name)
				}
			}
			entries, _ := r.desk.Entries(t.Context())
			live := slices.ContainsFunc(r.sim.Cards(), func(card stripesim.Card) bool { return card.Status != "canceled" })
			if len(findings) != 7 || !slices.Equal(failed, c.failed) || len(entries) > 0 || live {
				t.Fatalf("found %+v, and left %+v", findings, entries)
			}
		})
	}
}
