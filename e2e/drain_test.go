package e2e

import (
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"testing"
)

// store serves store.test:7000, which a rule allows.
func (o *owner) store(settings string, serve func(net.Conn)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(o.t, err)
	o.t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { defer conn.Close(); serve(conn) }()
		}
	}()
	o.configure(fmt.Sprintf(`rule = [{host = "store.test:7000", then = "allow"}]
		network.hosts = {"store.test:7000" = %q}
		%s`, listener.Addr(), settings))
}

// slowly reads more slowly than a task writes, so that the buffers between them fill.
type slowly struct{ io.Reader }

func (s slowly) Read(p []byte) (int, error) { return s.Reader.Read(p[:min(len(p), 128)]) }

func TestWhatATaskWroteBeforeItExitedArrives(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, settings, script string
		conns, size            int64
	}{
		{"more than the buffers hold", "", `head -c 16000000 /dev/zero > /dev/tcp/store.test/7000`, 1, 16e6},
		{"faster than it is accepted", "quota.rate = 100", `to=$(getent hosts store.test); for i in {1..100}; do echo 123 > /dev/tcp/${to%% *}/7000; done`, 100, 400},
	} {
		t.Run(c.name, func(t *testing.T) {
			everyOwner(t, func(t *testing.T, o *owner) {
				var ended, size atomic.Int64
				o.store(c.settings, func(conn net.Conn) {
					n, _ := io.Copy(io.Discard, slowly{conn}) // the size tells
					size.Add(n)
					ended.Add(1)
				})
				o.run("", "run", "--", "bash", "-c", c.script).omits("dropped").succeeds()
				eventually(t, "the server has read each connection to its end", func() bool { return ended.Load() == c.conns })
				if size.Load() != c.size {
					t.Errorf("%d bytes arrived", size.Load())
				}
			})
		})
	}
}

func TestTheCallerIsToldOfWhatAServerDidNotTake(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.store("", func(net.Conn) { <-t.Context().Done() })
	o.run("", "run", "--", "python3", "-c", `import socket
s = socket.create_connection(("store.test", 7000), timeout=0.5)
try:
    while True: s.send(bytes(65536))
except TimeoutError: pass`).prints("the rest is dropped").succeeds()
}
