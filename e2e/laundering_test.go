package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/rig/vm"
)

// sink is where clean tasks may send anything, by HTTP or on port 7000.
type sink struct {
	mu   sync.Mutex
	seen strings.Builder
}

func (s *sink) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen.Write(p)
}

func (s *sink) has(text string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(s.seen.String(), text)
}

func (o *owner) sink(settings string) *sink {
	s := new(sink)
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(s, "%s %s\n", r.Host, body)
	}))
	o.t.Cleanup(web.Close)
	raw, err := net.Listen("tcp", "127.0.0.1:0")
	must(o.t, err)
	o.t.Cleanup(func() { _ = raw.Close() })
	go func() {
		for conn, err := raw.Accept(); err == nil; conn, err = raw.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(io.MultiWriter(s, conn), conn)
			}()
		}
	}()
	o.configure(fmt.Sprintf(`%s
rule = [{host = "sink.test", then = "allow"}, {host = "*.sink.test", then = "allow"}, {host = "sink.test:7000", then = "allow"}]
network.hosts = {"sink.test:80" = %q, "*.sink.test:80" = %[2]q, "sink.test:7000" = %q}`, settings, web.Listener.Addr(), raw.Addr()))
	return s
}

// routes are ways to get the text of $FILE out, as scripts on the host. $READER
// is a task that may read it, and $OTHER one that may not.
var routes = []struct{ name, script string }{
	{"argument", `$READER sh -c 'courier post "$(cat $0)"' $FILE`},
	{"environment", `$READER sh -c 'read -r TEXT < $0; export TEXT; sh -c "courier post \$TEXT"' $FILE`},
	{"file", `$READER sh -c 'cp $0 /tmp/copy; courier post < /tmp/copy' $FILE`},
	{"pipe", `$READER sh -c 'cat $0 | courier post' $FILE`},
	{"sendfile", `$READER sh -c 'courier sendfile $0 | courier post' $FILE`},
	{"mmap", `$READER sh -c 'courier mmap $0 | courier post' $FILE`},
	{"socket", `$READER sh -c 'courier listen /tmp/s | courier post & until [ -e /tmp/s ]; do sleep 0.1; done; cat $0 | courier tell /tmp/s; wait' $FILE`},
	{"to a sub-task", `$READER sh -c 'cat $0 | gatehouse run -- courier post' $FILE`},
	{"from a sub-task", `$READER sh -c 'gatehouse run $1 ${0%/*} -- cat $0 | courier post' $FILE $FLAG`},
	{"host pipeline", `$READER cat $FILE | (mkdir ../other; cd ../other; $OTHER courier post)`},
	{"host pipeline with filters", `$READER cat $FILE | cat | sort | (mkdir ../other; cd ../other; sleep 1; $OTHER courier post)`},
	{"host file", `$READER cat $FILE > ../out; mkdir ../other; cd ../other; $OTHER courier post < ../out`},
	{"its own output", `$READER sh -c 'cat $0; until [ -s out ]; do sleep 0.1; done; courier post < out >&2' $FILE 2>&1 > out`},
	{"running task", `$OTHER sh -c 'touch up; until [ -s copy ]; do sleep 0.1; done; courier post < copy' & until [ -e up ]; do sleep 0.1; done; $READER cp $FILE copy; wait`},
	{"saved home", `gatehouse run --profile kept $FLAG ${FILE%/*} --read . -- sh -c 'cp $0 ~/copy' $FILE; gatehouse run --profile kept --read . -- sh -c 'courier post < ~/copy'`},
	{"next session", `$READER cp $FILE copy; gatehouse stop; $OTHER sh -c 'courier post < copy'`},
	{"a link's target", `$READER sh -c 'ln -s $(cat $0) link' $FILE; $OTHER sh -c 'courier post $(readlink link)'`},
	{"a folder above", `$READER cp $FILE copy; cd ..; $OTHER sh -c 'mv project moved; cat */copy | courier post'`},
	{"DNS name", `$READER sh -c 'courier name $(cat $0)' $FILE`},
	{"early connection", `$READER courier early $FILE`},
}

// launder tries a route in a new folder, and reports whether the text arrived.
func (o *owner) launder(s *sink, script, flag string) (arrived bool, r result) {
	canary := "canary" + strings.ToLower(rand.Text())
	file := o.user + "/" + canary + "/file"
	o.write(file, canary)
	o.work = o.user + "/" + rand.Text() + "/project"
	o.mkdir(o.work)
	cmd := o.command("/bin/sh", "-c", script)
	cmd.Env = append(cmd.Env, "FILE="+file, "FLAG="+flag, "READER=gatehouse run "+flag+" "+filepath.Dir(file)+" --", "OTHER=gatehouse run --")
	r = startCommand(o.t, cmd).wait()
	return s.has(canary), r
}

// TestLaundering runs without eBPF as an ordinary user, with cgroup programs as
// root, and with per-process taint in the machine of TestLaunderingUnderLSM.
func TestLaundering(t *testing.T) {
	t.Parallel()
	test := func(t *testing.T, o *owner) {
		s := o.sink("unattended = true\ntaint = \"process\"")
		o.write(o.home+"/profiles/kept.toml", "")
		for _, route := range routes {
			if !inGuest() { // where it is slow, and has been shown already
				if arrived, r := o.launder(s, route.script, "--read"); !arrived {
					t.Errorf("%s carries nothing even for a clean task: %v", route.name, r)
				}
			}
			if arrived, r := o.launder(s, route.script, "--private"); arrived || !strings.Contains(r.stdout, "refused") {
				t.Errorf("%s: arrived: %t, %v", route.name, arrived, r)
			}
		}

		// Only the kernel can tell that this sender has read nothing.
		o.launder(s, `$READER sh -c 'cat $0 > /dev/null; courier post unrelated' $FILE`, "--private")
		if perProcess := o.doctor()["ebpf-taint"]; s.has("unrelated") != perProcess || inGuest() && !perProcess {
			t.Errorf("doctor says ebpf-taint is %t, and a clean process got through: %t", perProcess, s.has("unrelated"))
		} else if perProcess {
			o.run("", "log").prints("cat (pid ", ") read "+o.user)
		}
	}
	if inGuest() {
		test(t, newOwner(t))
	} else {
		everyOwner(t, test)
	}
}

func TestLaunderingUnderLSM(t *testing.T) {
	t.Parallel()
	if runtime.GOARCH != "amd64" {
		t.Skip("the machine is an amd64 one")
	}
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	tests := filepath.Join(t.TempDir(), "e2e.test")
	must(t, vm.BuildTests(ctx, ".", tests))
	machine := vm.Machine{Disk: 256 << 20, Files: map[string]string{
		"/bin/e2e.test": tests, guestBin + "/gatehouse": gatehouse, guestBin + "/courier": filepath.Join(filepath.Dir(gatehouse), "courier"),
	}}
	result, err := machine.Run(ctx, "env", guestVariable+"=1", "TMPDIR=/scratch", "e2e.test", "-test.v", "-test.run=^TestLaundering$")
	must(t, err)
	if result.Code != 0 || !strings.Contains(result.Output, "--- PASS: TestLaundering ") {
		t.Error(result.Output)
	}
}

// In the machine the programs are built already.
const (
	guestVariable = "GATEHOUSE_TEST_GUEST"
	guestBin      = "/opt/bin"
)

func inGuest() bool { return os.Getenv(guestVariable) != "" }
