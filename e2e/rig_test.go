// Package e2e tests the built program from outside, as its users run it.
package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/rig/errand"
)

// The programs under test.
var gatehouse, agent string

var installed = flag.String("program", "", "test the gatehouse at this `path`, and not one built from these sources")

func TestMain(m *testing.M) {
	if inGuest() {
		// Emulation is far slower, and the machine has a time limit of its own.
		gatehouse, patience = guestBin+"/gatehouse", time.Hour
		os.Exit(m.Run())
	}
	top, err := os.MkdirTemp("", "gatehouse-test-")
	if err == nil {
		err = os.Chmod(top, 0o755)
	}
	if err != nil {
		log.Fatal(err)
	}
	dir := top + "/bin/" // a cell is shown such a folder if it is on PATH
	build := exec.Command("go", "build", "-o", dir, "../cmd/gatehouse", "../internal/rig/cmd/agent", "../internal/rig/cmd/courier")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, out)
	}
	flag.Parse()
	gatehouse, agent = cmp.Or(*installed, filepath.Join(dir, "gatehouse")), filepath.Join(dir, "agent")
	code := m.Run()
	_ = os.RemoveAll(top)
	os.Exit(code)
}

// patience bounds every wait. Nothing should come near it.
var patience = 2 * time.Minute

// ordinaryID is the user that a root test run also plays.
const ordinaryID = 4322

// owner is a person with a home folder, a project and a Gatehouse of their own.
type owner struct {
	t testing.TB
	// dir holds the rest. user is the owner's home folder, and home Gatehouse's.
	dir, user, home, work string
	uid                   int
	env                   []string
}

// everyOwner runs a test as an ordinary user and, if the run has root, as root.
func everyOwner(t *testing.T, test func(*testing.T, *owner)) {
	if os.Geteuid() != 0 {
		test(t, newOwner(t))
		return
	}
	t.Run("root", func(t *testing.T) { test(t, newOwner(t)) })
	t.Run("user", func(t *testing.T) { test(t, newOwnerAs(t, ordinaryID)) })
}

func newOwner(t testing.TB) *owner { return newOwnerAs(t, os.Geteuid()) }

func newOwnerAs(t testing.TB, uid int) *owner {
	dir, err := os.MkdirTemp("", "gatehouse-e2e-")
	must(t, err)
	must(t, os.Chmod(dir, 0o755))
	o := &owner{t: t, dir: dir, uid: uid, user: dir + "/owner", home: dir + "/owner/gatehouse", work: dir + "/owner/project"}
	o.env = []string{"PATH=" + filepath.Dir(gatehouse) + ":" + os.Getenv("PATH"), "HOME=" + o.user, "GATEHOUSE_HOME=" + o.home, "LANG=C.UTF-8", "TMPDIR=" + os.TempDir()}
	o.mkdir(o.home)
	o.mkdir(o.work)
	t.Cleanup(func() {
		o.run("", "stop")
		if log, _ := os.ReadFile(o.home + "/broker.log"); t.Failed() && len(log) > 0 || bytes.Contains(log, []byte("DATA RACE")) {
			t.Errorf("broker.log:\n%s", log)
		}
		must(t, os.RemoveAll(dir))
	})
	return o
}

func (o *owner) mkdir(path string) {
	o.t.Helper()
	if _, err := os.Stat(path); err != nil {
		o.mkdir(filepath.Dir(path))
		must(o.t, os.Mkdir(path, 0o755))
		must(o.t, os.Chown(path, o.uid, o.gid()))
	}
}

func (o *owner) gid() int {
	if o.uid == os.Geteuid() {
		return os.Getegid()
	}
	return o.uid
}

func (o *owner) write(path, text string) {
	o.t.Helper()
	o.mkdir(filepath.Dir(path))
	must(o.t, os.WriteFile(path, []byte(text), 0o644))
	must(o.t, os.Chown(path, o.uid, o.gid()))
}

func (o *owner) configure(text string) { o.write(o.home+"/config.toml", text) }

// world starts the errand's servers, and leads the owner's names to them.
func (o *owner) world(config string) *errand.World {
	o.t.Helper()
	world, err := errand.Start(o.dir)
	must(o.t, err)
	o.t.Cleanup(world.Close)
	o.t.Cleanup(func() { o.run("", "stop") })
	o.configure(world.Config(config))
	for _, step := range world.Setup() {
		o.run(step.Input, step.Args...).succeeds()
	}
	return world
}

func (o *owner) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	o.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = o.work, o.env, &syscall.SysProcAttr{Setpgid: true}
	if o.uid != os.Geteuid() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(o.uid), Gid: uint32(o.gid())}
	}
	return cmd
}

// result is how a command ended.
type result struct {
	t              testing.TB
	args           []string
	code           int
	stdout, stderr string
}

func (r result) String() string {
	return fmt.Sprintf("gatehouse %q: exit %d\n%.2500s\n%.2500s", r.args, r.code, r.stdout, r.stderr)
}

func (r result) succeeds() string {
	r.t.Helper()
	if r.code != 0 {
		r.t.Fatal(r)
	}
	return r.stdout
}

// prints checks that the command printed each of the texts, on either stream.
func (r result) prints(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, text) {
			r.t.Errorf("%q is missing from %v", text, r)
		}
	}
	return r
}

// omits checks that the command printed none of the texts.
func (r result) omits(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.stdout+r.stderr, text) {
			r.t.Errorf("%q is in %v", text, r)
		}
	}
	return r
}

// fails checks for an exit code other than 0, and each of the texts.
func (r result) fails(texts ...string) result {
	r.t.Helper()
	if r.code == 0 {
		r.t.Errorf("it should have failed: %v", r)
	}
	return r.prints(texts...)
}

// process is a command in the background.
type process struct {
	*exec.Cmd
	t      testing.TB
	in     io.WriteCloser
	out    *bufio.Reader
	seen   strings.Builder
	stderr bytes.Buffer
}

func (o *owner) start(args ...string) *process {
	o.t.Helper()
	return startCommand(o.t, o.command(gatehouse, args...))
}

func startCommand(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{Cmd: cmd, t: t}
	in, err := p.StdinPipe()
	must(t, err)
	out, err := p.StdoutPipe()
	must(t, err)
	p.in, p.out, p.Stderr = in, bufio.NewReader(io.LimitReader(out, 256<<20)), &p.stderr
	must(t, p.Start())
	return p
}

// expect reads on to a line with the text, and returns that line.
func (p *process) expect(text string) string {
	p.t.Helper()
	for {
		line, err := p.out.ReadString('\n')
		if p.seen.WriteString(line); strings.Contains(line, text) {
			return line
		}
		if err != nil {
			p.t.Fatalf("%q never came: %v", text, p.wait())
		}
	}
}

func (p *process) send(line string) {
	p.t.Helper()
	_, err := io.WriteString(p.in, line+"\n")
	must(p.t, err)
}

func (p *process) wait() result {
	p.t.Helper()
	_ = p.in.Close()
	_, _ = io.Copy(&p.seen, p.out)
	if err := p.Wait(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		p.t.Fatal(err)
	}
	return result{p.t, p.Args[1:], p.ProcessState.ExitCode(), p.seen.String(), p.stderr.String()}
}

func (o *owner) run(input string, args ...string) result {
	o.t.Helper()
	p := o.start(args...)
	_, _ = io.WriteString(p.in, input) // a command need not read it
	return p.wait()
}

// sh runs a script in a cell.
func (o *owner) sh(script string, flags ...string) result {
	o.t.Helper()
	return o.startSh(script, flags...).wait()
}

func (o *owner) startSh(script string, flags ...string) *process {
	o.t.Helper()
	return o.start(append(append([]string{"run"}, flags...), "--", "sh", "-c", script)...)
}

// list reads a listing command's JSON.
func list[T any](o *owner, args ...string) (items []T) {
	o.t.Helper()
	for line := range strings.Lines(o.run("", append(args, "--json")...).succeeds()) {
		var item T
		must(o.t, json.Unmarshal([]byte(line), &item))
		items = append(items, item)
	}
	return items
}

type approval struct {
	ID, Class, Summary, Claim, Taint, Process string
	Alike                                     int
	Details                                   []struct{ Label, Value string }
}

type record struct {
	Event, Verdict, Summary, Reason, Task, Process string
	Tainted                                        bool
}

// asked waits for the one approval that should come next.
func (o *owner) asked(class, summary string) approval {
	o.t.Helper()
	var waiting []approval
	eventually(o.t, "the owner is asked about "+summary, func() bool {
		waiting = list[approval](o, "approvals")
		return len(waiting) > 0
	})
	if len(waiting) != 1 || waiting[0].Class != class || !strings.Contains(waiting[0].Summary, summary) {
		o.t.Fatalf("want one %s of %q; waiting: %+v", class, summary, waiting)
	}
	return waiting[0]
}

func (o *owner) approve(a approval, flags ...string) {
	o.t.Helper()
	o.run("", append([]string{"approve", a.ID}, flags...)...).succeeds()
}

func (o *owner) deny(a approval) {
	o.t.Helper()
	o.run("", "deny", a.ID).succeeds()
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience / 2); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that " + what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
