package egress_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestResponsesOfEveryShapeKeepTheConnectionInStep(t *testing.T) {
	r := newRig(t, allow("*"))
	r.handle(func(w http.ResponseWriter, request *http.Request) {
		status, _ := strconv.Atoi(request.URL.Query().Get("status"))
		body, _ := io.ReadAll(request.Body)
		if request.URL.Path == "/slow" {
			time.Sleep(30 * time.Millisecond)
		}
		if w.WriteHeader(status); request.URL.Path == "/chunked" {
			w.(http.Flusher).Flush()
		}
		fmt.Fprint(w, "got ", string(body))
	})
	cases := []struct {
		method, path, rest string
		status             int
		want               string
	}{
		{"GET", "/slow", "\r\n", 200, "got "},
		{"HEAD", "/", "\r\n", 200, ""},
		{"HEAD", "/chunked", "\r\n", 200, ""},
		{"GET", "/", "\r\n", 204, ""},
		{"GET", "/", "\r\n", 304, ""},
		{"POST", "/slow", "Content-Length: 2\r\n\r\nab\r\n", 500, "got ab"},
		{"POST", "/chunked", "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n", 201, "got ab"},
		{"GET", "/chunked", "Connection: close\r\n\r\n", 200, "got "},
	}
	for _, host := range []string{"web.test", "api.test"} {
		conn := tls.Client(r.dial(host+":443"), r.clientTLS(host))
		for _, c := range cases { // all at once
			fmt.Fprintf(conn, "%s %s?status=%d HTTP/1.1\r\nHost: %s\r\n%s", c.method, c.path, c.status, host, c.rest)
		}
		reader := bufio.NewReader(conn)
		for _, c := range cases {
			response := must(http.ReadResponse(reader, &http.Request{Method: c.method})) //nolint:bodyclose // it is closed, which must hides
			if body := must(io.ReadAll(response.Body)); response.StatusCode != c.status || string(body) != c.want {
				t.Errorf("%+v: %d %q", c, response.StatusCode, body)
			}
			response.Body.Close()
		}
		if rest, err := io.ReadAll(reader); len(rest) > 0 || err != nil {
			t.Errorf("then came %q, %v", rest, err)
		}
	}
}

func TestMalformedRequestsGoNowhere(t *testing.T) {
	r := newRig(t, allow("*"))
	for _, rest := range []string{
		"Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n",
		"Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
		"Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
		"Content-Length: -1\r\n\r\n",
		"Host: other.test\r\n\r\n",
		"A: b\x00c\r\n\r\n",
		"A: " + strings.Repeat("b", 200_000) + "\r\n\r\n",
		"Transfer-Encoding: chunked\r\n\r\nzz\r\nGET / HTTP/1.1\r\n\r\n",
	} {
		if status, _ := r.raw("web.test:443", "web.test", "POST / HTTP/1.1\r\nHost: web.test\r\n"+rest); status != http.StatusBadRequest && status != http.StatusForbidden {
			t.Errorf("%.60q: %d", rest, status)
		}
	}
	if _, dials := r.traffic(); len(dials) > 0 {
		t.Errorf("dialled %v", dials)
	}
}

func TestARefusedBodyIsNotReadAsARequest(t *testing.T) {
	r := newRig(t, allow("*"))
	const inner = "GET / HTTP/1.1\r\nHost: web.test\r\n\r\n"
	conn := r.dial("web.test:80")
	fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: other.test\r\nContent-Length: %d\r\n\r\n%s", len(inner), inner)
	if reply := string(must(io.ReadAll(conn))); strings.Count(reply, "HTTP/1.1 ") != 1 || len(r.arrived()) > 0 {
		t.Errorf("got %s", reply)
	}
}

func TestAResponseThatIsCutShortLooksIt(t *testing.T) {
	bothProtocols(t, allow("*"), func(t *testing.T, r *rig) {
		r.handle(func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Path == "/known" {
				w.Header().Set("Content-Length", "100")
			}
			fmt.Fprintln(w, "part")
			w.(http.Flusher).Flush()
			panic(http.ErrAbortHandler)
		})
		for _, url := range []string{"https://web.test/", "https://web.test/known", "https://old.test/known"} {
			if got := r.do(get(url)); got.err == nil {
				t.Errorf("%s: %+v", url, got)
			}
		}
		r.eventually("all is given back", r.gate.Idle)
	})
}

func TestAClientThatLeavesEndsTheRequest(t *testing.T) {
	r := newRig(t, allow("*"))
	arrived := make(chan *http.Request)
	r.handle(func(_ http.ResponseWriter, request *http.Request) {
		arrived <- request
		<-request.Context().Done()
	})
	conn := r.dial("web.test:80")
	fmt.Fprint(conn, "GET / HTTP/1.1\r\nHost: web.test\r\n\r\nGET /next")
	request := <-arrived
	conn.Close()
	r.eventually("the server is let go", func() bool { return request.Context().Err() != nil })
}
