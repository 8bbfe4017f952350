package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/gatehouse/gatehouse/internal/rig/errand"
)

// oneSentence checks that a command failed with a single line that has the texts.
func (r result) oneSentence(texts ...string) {
	r.t.Helper()
	if r.fails(texts...); strings.Count(r.stderr, "\n") != 1 || !strings.HasPrefix(r.stderr, "gatehouse: ") || r.stdout != "" {
		r.t.Errorf("that is not one line on standard error: %v", r)
	}
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	for args, want := range map[string]string{
		"aprove x":                         `did you mean "approve"?`,
		"disconnect mail":                  "`gatehouse secret remove NAME`",
		"claude":                           "`gatehouse run -- claude`",
		"secret sett X":                    `did you mean "set"?`,
		"approve":                          "use `gatehouse approve ID`",
		"approve ask_none":                 "`gatehouse approvals` lists",
		"approve ask_none --scope forever": "use once, task, session, always",
		"deny ask_none":                    "`gatehouse approvals` lists",
		"revoke grant_none":                "`gatehouse grants` lists",
		"kill task_none":                   "`gatehouse tasks` lists",
		"run":                              "there is no command to run",
		"run --nonetwork -- true":          `did you mean "--no-network"?`,
		"run --pids many -- true":          "--pids takes a whole number",
		"run --memory lots -- true":        `write it like "512M"`,
		"run --timeout soon -- true":       `write it like "90s"`,
		"run --profile none -- true":       "profiles/none.toml",
		"run --secret NONE -- true":        "gatehouse secret set NONE",
		"run --tools mial.* -- true":       `did you mean "mail.*"?`,
		"run --read /no/such -- true":      "/no/such",
		"run --publish web -- true":        "as in 3000",
		"run -- no-such-program":           "no-such-program",
		"call tools.list":                  "gatehouse run -- gatehouse call",
		"secret set TOKEN":                 "--host is missing",
		"secret set TOKEN --host a.test":   "pipe it to standard input",
		"secret set TOKEN --host *.com":    "name the service's own hosts",
		"connect mail":                     "--user is missing",
		"connect mail --user owner@a.test --imap http://a.test --smtp smtps://a.test": "imaps://",
		"connect stripe --cardholder ich_1 --webhook-url https://a.test/":             "--timeouts-decline",
	} {
		o.run("", strings.Fields(args)...).oneSentence(want)
	}
	o.run("", "secret", "set", "TOKEN", "hunter2hunter2", "--host", "a.test").omits("hunter2").oneSentence("never arguments")
	o.run("one\ntwo\n", "secret", "set", "TOKEN", "--host", "a.test").oneSentence("one line")
	o.run("“hunter2”\n", "secret", "set", "TOKEN", "--host", "a.test").omits("hunter2").oneSentence("quotes around it")
	o.run("export TOKEN=hunter2\n", "secret", "set", "TOKEN", "--host", "a.test").omits("hunter2").oneSentence("what follows the =")
}

func TestHelp(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	_, rest, _ := strings.Cut(o.run("", "--help").prints("Your answers:").succeeds(), "Additional Commands:\n")
	if ungrouped, _, _ := strings.Cut(rest, "\n\n"); strings.Count(ungrouped, "\n") != 1 {
		t.Errorf("only completion and help belong in no section:\n%s", ungrouped)
	}
	o.run("", "run", "--help").prints("--no-network  ").omits("true|false").succeeds()
}

func TestASecretFromPowerShell(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	s := newSites(o, "a.test")
	o.configure(s.config + "[[rule]]\nhost = \"a.test\"\nthen = \"allow\"\n")
	s.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("X-Api-Key") == "hunter2hunter2")
	})
	o.run("\xff\xfe"+strings.Join(strings.Split("hunter2hunter2\r\n", ""), "\x00")+"\x00", "secret", "set", "TOKEN", "--host", "a.test").succeeds()
	o.sh(`curl -s -H "X-Api-Key: $TOKEN" https://a.test/`, "--secret", "TOKEN").prints("true")
}

func TestCtrlCAtAPromptLeavesTheEchoOn(t *testing.T) {
	t.Parallel()
	const owner = `import os, pty, termios, time
pid, terminal = pty.fork()
if pid == 0: os.execvp("gatehouse", ["gatehouse", "unlock"])
echoes = lambda: bool(termios.tcgetattr(terminal)[3] & termios.ECHO)
while echoes(): time.sleep(0.01)
os.write(terminal, b"half\x03")
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), echoes())`
	o := newOwner(t)
	startCommand(t, o.command("/usr/bin/python3", "-c", owner)).wait().prints("130 True")
}

func TestANoticeLeavesARawTerminalAtTheStartOfALine(t *testing.T) {
	t.Parallel()
	const owner = `import os, pty
pid, terminal = pty.fork()
if pid == 0: os.execvp("gatehouse", ["gatehouse", "run", "--", "sh", "-c", "echo up; read go; curl -s -o /dev/null -A git/2 -d x http://forge.test/; read end"])
def show(until):
    seen = b""
    while not until(seen): seen += os.read(terminal, 4096)
    os.write(terminal, b"\n")
show(lambda seen: b"up" in seen)
show(lambda seen: b"\n\r" in seen.partition(b"git does not show")[2])
print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))`
	o := newOwner(t)
	o.configure("unattended = true")
	startCommand(t, o.command("/usr/bin/python3", "-c", owner)).wait().prints("0").succeeds()
}

func TestBadCalls(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	for call, want := range map[string]string{
		`mail.serach`:                     `did you mean \"mail.search\"?`,
		`mail.search '{"query": ""}'`:     "gatehouse connect mail",
		`mail.search '[1]'`:               "not a JSON object",
		`task.run '{"comand": ["true"]}'`: "tools.list gives its schema",
		`action.wait '{"id": "act_no"}'`:  "no pending call",
	} {
		o.sh("gatehouse call "+call).fails(`"status":"error"`, want)
	}
}

func TestBadConfiguration(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.configure("\nask_timout = \"1m\"\n")
	for _, args := range [][]string{{"serve"}, {"run", "--", "true"}} {
		o.run("", args...).oneSentence("config.toml:2", `did you mean "ask_timeout"?`)
	}
	o.run("", "status").oneSentence("no broker is running")
	o.run("", "doctor").fails("config.toml:2")

	o.configure("[[rule]]\nhost = \"a.test\"\nthen = \"deny\"\n")
	o.run("", "why", "https://a.test/").prints("deny", "config.toml:1")
	o.write(o.home+"/profiles/work.toml", "oops")
	o.run("", "doctor").fails("work.toml:1")
	o.configure("oops")
	o.run("", "why", "a.test/page").prints("the old policy stays in force", "config.toml:1 says deny")
	o.sh("curl -s https://a.test/").prints("the old policy stays in force", "config.toml:1 says deny")
}

func TestMissingChromium(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.configure("[browser]\nchromium = \"/no/such/chromium\"\n")
	o.sh(`gatehouse call browser.open '{"url": "https://a.test/"}'`).fails(`"status":"error"`, "/no/such/chromium", "nstall")
	if o.doctor()["chromium"] {
		t.Error("doctor found a Chromium")
	}
}

func (o *owner) doctor() map[string]bool {
	layers := map[string]bool{}
	for _, check := range list[struct {
		Name string
		OK   bool
	}](o, "doctor") {
		layers[check.Name] = check.OK
	}
	return layers
}

func TestDoctorTellsTheTruthAboutEBPF(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		o.configure("unattended = true\n[[rule]]\nhost = \"denied.test\"\nthen = \"deny\"\n")
		before := o.doctor()
		for _, layer := range []string{"namespaces", "landlock", "seccomp", "chromium"} {
			if !before[layer] {
				t.Errorf("doctor misses %s", layer)
			}
		}
		seen := o.sh("curl -sS http://any.test:8081/; curl -sS http://denied.test:8081/")
		if on := o.uid == 0; before["ebpf-egress"] != on || o.doctor()["ebpf-egress"] != on {
			t.Fatalf("ebpf-egress should be %t", on)
		} else if !on {
			seen.omits("status").prints("connect to any.test")
			return
		}
		// A port that no rule names is captured, and a denied host is refused in the kernel.
		seen.prints(`"status":"denied"`, "connect to denied.test")
		o.run("", "log").prints("tcp to denied.test:8081 (refused in the kernel: the rule at config.toml:2 says deny)")
		o.run("", "log", "--json").prints(`"process":"curl (pid `)
	})
}

func (o *owner) brokerPID() int { return list[struct{ PID int }](o, "status")[0].PID }

func TestBrokerStartsOnDemandWithNothingOfItsCaller(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.env = append(o.env, "CALLER_TOKEN=hunter2")
	held, err := os.Create(o.work + "/held-open")
	must(t, err)
	defer held.Close()
	var racers []*process
	for range 5 {
		cmd := o.command(gatehouse, "run", "--", "echo", "hello")
		cmd.ExtraFiles = []*os.File{held}
		racers = append(racers, startCommand(t, cmd))
	}
	for _, p := range racers {
		p.wait().prints("hello").succeeds()
	}
	traces, err := exec.Command("sh", "-c", fmt.Sprintf("cd /proc/%d; cat environ; ls -l cwd fd", o.brokerPID())).CombinedOutput()
	if text := string(traces); !strings.Contains(text, "GATEHOUSE_HOME") || strings.Contains(text, "hunter2") || strings.Contains(text, o.work) {
		t.Errorf("the broker has (%v):\n%s", err, traces)
	}
	o.run("", "serve").oneSentence("running already")
	o.run("", "stop").succeeds()
	o.run("", "status").fails()
}

func TestOnlyTheOwnerCanAnswer(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		waiting := o.startSh("curl -s https://a.test/")
		id := o.asked("fetch", "a.test").ID
		o.sh("GATEHOUSE_HOME="+o.home+" gatehouse approve "+id, "--write", o.user).oneSentence("never from inside a cell")
		o.sh("cat "+o.home+"/state.db; ls "+o.home+"; touch "+o.home+"/config.toml", "--write", o.user).omits("broker.sock", "SQLite").fails()

		// Another broker's cells can be given this one's socket. The kernel may refuse
		// them the connection, and where it does not, the broker does.
		other := newOwnerAs(t, o.uid)
		other.sh("ls "+o.user+" "+o.home, "--write", o.user).prints("project").omits("state.db")
		const client = `import socket, sys
s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1] + "/broker.sock")
try: s.sendall(('{"op": "approve", "request": {"ID": "%s", "Scope": "once"}}\n' % sys.argv[2]).encode())
finally: print(s.recv(999))`
		tried := other.run("", "run", "--write", o.home+"/broker.sock", "--", "/usr/bin/python3", "-c", client, o.home, id)
		if !strings.Contains(tried.stderr, "PermissionError") && !strings.Contains(tried.stdout, "only the owner") {
			t.Errorf("neither refused it: %v", tried)
		}

		o.deny(o.asked("fetch", "a.test"))
		waiting.wait().prints("the owner said no")
	})
}

func TestTheStandardFoldersAreInNoCell(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.write(o.user+"/settings/gatehouse/config.toml", "# the owner's rules")
	o.write(o.user+"/settings/other/settings", "another program's")
	o.env = append(o.env, "XDG_CONFIG_HOME="+o.user+"/settings", "XDG_STATE_HOME="+o.user+"/state")
	const look = `gatehouse run --write ~ -- sh -c 'cd "$0"; cat settings/*/*; ls state/gatehouse' ~; gatehouse stop`
	for _, broker := range []string{"unset GATEHOUSE_HOME", "true"} { // their own, and another
		startCommand(t, o.command("sh", "-c", broker+"; "+look)).wait().prints("another program's").omits("the owner's rules", "state.db")
	}
}

func TestStreamsExitCodesAndSignals(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		if r := o.run("in", "run", "--", "sh", "-c", "cat; echo err >&2; exit 7"); r.code != 7 || r.stdout != "in" || r.stderr != "err\n" {
			t.Error(r)
		}
		for script, code := range map[string]int{"kill -9 $$": 137, "exec no-such-program": 127} {
			if r := o.sh(script); r.code != code {
				t.Error(r)
			}
		}
		p := o.startSh(`trap "echo caught; exit 3" TERM; echo ready; sleep 100 & wait`)
		p.expect("ready")
		must(t, p.Process.Signal(syscall.SIGTERM))
		if r := p.wait().prints("caught"); r.code != 3 {
			t.Error(r)
		}
	})
}

type taskStatus struct {
	ID      string
	Tainted bool
}

func TestATaskEndsWithItsClientItsBrokerOrByKill(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		for _, end := range []func(*process) error{
			func(p *process) error { return p.Process.Kill() },
			func(*process) error { o.run("", "kill", list[taskStatus](o, "tasks")[0].ID).succeeds(); return nil },
			func(*process) error { o.killBroker(); return nil },
		} {
			p := o.startSh("setsid sleep 1000 & echo ready; sleep 1000")
			p.expect("ready")
			must(t, end(p))
			p.wait().fails() // the pipe ends only when every process of the cell has
			eventually(t, "no task is listed", func() bool { return len(list[taskStatus](o, "tasks")) == 0 })
		}
		o.run("", "log", "verify").succeeds()
	})
}

func TestStandInsAreNotLinkedIn(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "list", "-deps", "../cmd/gatehouse").Output()
	must(t, err)
	if deps := string(out); !strings.Contains(deps, "gatehouse/sentinel\n") || strings.Contains(deps, "/internal/rig") || strings.Contains(deps, "httptest") {
		t.Errorf("the program is built from:\n%s", deps)
	}
}

func TestScanCodes(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	got := o.run("\uFEFF"+`{"subject": "Sign in", "text": "Your code is 482913."}`+"\r\n\r\n"+`{"text": "Lunch at 12?"}`, "scan", "codes").omits("482913").succeeds()
	if lines := strings.Split(got, "\n"); len(lines) != 3 || !strings.HasPrefix(lines[0], `{"flagged":true,`) || lines[1] != `{"flagged":false,"text":"Lunch at 12?"}` {
		t.Errorf("got %q", got)
	}
	o.run("plain text\n", "scan", "codes").oneSentence("line 1")
}

func TestNoTaskCanChangeWhatSteersGatehouse(t *testing.T) {
	t.Parallel()
	everyOwner(t, func(t *testing.T, o *owner) {
		o.write(o.work+"/config.toml", `network.blocklists = ["~/project/lists/bad.txt"]`)
		o.write(o.work+"/lists/bad.txt", "bad.test\n")
		o.write(o.work+"/profiles/other.toml", "")
		o.write(o.work+"/print-token", "echo token")
		must(t, os.Symlink(o.work+"/config.toml", o.home+"/config.toml"))
		must(t, os.Symlink(o.work+"/profiles", o.home+"/profiles"))
		store := []string{"secret", "set", "TOKEN", "--host", "a.test", "--command", "--", "sh", o.work + "/print-token"}
		s := o.shell()
		o.run("", store...).oneSentence("can change " + o.work + "/print-token")
		s.wait()
		o.run("", store...).succeeds()

		const attempts = `for f in config.toml lists/bad.txt profiles/other.toml profiles/new.toml print-token; do
			(echo >> $f || mv $f moved) 2>/dev/null && echo changed $f; done; mv lists moved && echo changed lists; touch ordinary`
		o.sh(attempts).omits("changed").succeeds()
		o.sh(attempts, "--write", "config.toml", "--write", "profiles").omits("changed").succeeds()
	})
}

func TestACredentialIsScrubbedForEveryTask(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	world := o.world("")
	must(t, world.Serve("api.test", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "the last request had ", world.Token) })))
	o.configure(world.Config(errand.Rules))
	o.sh("curl -s https://api.test/").prints("the last request had").omits(world.Token)
}

func TestAPagesLinksStayOutOfTheLog(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	world := o.world("")
	must(t, world.Serve("teapots.test", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/reset-password?token="+world.ResetToken, http.StatusFound)
		}
		fmt.Fprint(w, "<title>Reset</title>")
	})))
	o.configure(world.Config(errand.Rules))
	o.sh(`gatehouse call browser.open '{"url": "https://teapots.test/"}'`).omits(world.ResetToken).succeeds()
	o.run("", "log", "--json").prints("link removed").omits(world.ResetToken)
}

func TestSuggestionsAreForTheSessionThatStartedLast(t *testing.T) {
	t.Parallel()
	o := newOwner(t)
	o.configure("unattended = true")
	o.run("", "policy", "suggest").fails("no such task")
	earlier := o.shell()
	o.sh("gatehouse run -- curl -s https://later.test/")
	earlier.run("gatehouse run -- curl -s https://earlier.test/")
	o.run("", "policy", "suggest", "--unanswered").prints("later.test").omits("earlier.test").succeeds()
}
