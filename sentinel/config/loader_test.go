package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/proto"
	"github.com/gatehouse/gatehouse/sentinel/config/registry"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

func TestPackagesPreset(t *testing.T) {
	l := newLoader(t, map[string]string{"config.toml": `use = ["packages"]`, "home/.npmrc": "registry=https://me:hush@a.test/hush/\n"})
	l.registries = registry.NewFinder(l.options.Dir, filepath.Join(l.options.Dir, "home"))
	decide := func(host, method, path string, tainted bool) policy.Decision {
		a := policy.Action{Class: proto.Write, Protocol: policy.HTTPS, Host: host, Port: 443, Method: method, Path: path}
		if method == "GET" {
			a.Class = proto.Fetch
		}
		return get(t, l, "").Policy.Decide(&a, policy.Situation{Tainted: tainted})
	}
	for _, c := range []struct {
		host, method, path string
		tainted            bool
		want               policy.Verdict
	}{
		{"a.test", "GET", "/@scope%2fname", false, policy.Allow},
		{"a.test", "GET", "/name", true, policy.Ask},
		{"a.test", "PUT", "/name", false, policy.Ask},
		{"a.test", "POST", "/-/npm/v1/security/advisories/bulk", false, policy.Deny},
		{"b.test", "GET", "/name", false, policy.Ask},
	} {
		if got := decide(c.host, c.method, c.path, c.tainted); got.Verdict != c.want || strings.Contains(got.Reason, "hush") {
			t.Errorf("%+v: %+v", c, got)
		}
	}
	for _, name := range []string{"config.toml", "home/.npmrc"} {
		if !slices.Contains(get(t, l, "").Sources, filepath.Join(l.options.Dir, name)) {
			t.Errorf("%s is not among the sources", name)
		}
	}
	ssh := policy.Action{Class: proto.Write, Protocol: policy.TCP, Host: "a.test", Port: 22}
	if got := get(t, l, "").Policy.Decide(&ssh, policy.Situation{}); got.Verdict != policy.Ask {
		t.Errorf("SSH to the registry's host: %+v", got)
	}

	write(t, l, "home/.npmrc", "registry=https://b.test/\n")
	l.loaded[key{}].othersSeen = time.Time{}
	if decide("a.test", "GET", "/", false).Verdict != policy.Ask || decide("b.test", "GET", "/", false).Verdict != policy.Allow {
		t.Error("the preset did not follow the owner's settings")
	}
}

func TestFileThatNeverRests(t *testing.T) {
	l := newLoader(t, map[string]string{"config.toml": `ask_timeout = "1s"`})
	good := get(t, l, "")
	// The loader asks for the tools after it has read the file.
	restless, edits := true, ""
	edit := func() {
		edits += "\n"
		write(t, l, "config.toml", "ask_timeout = \"2s\"\n[[rule]]\ntool = \"a\"\nthen = \"deny\""+edits)
	}
	l.options.Tools = func() []string {
		if restless {
			edit()
		}
		return []string{"a"}
	}
	edit()
	if profile, err := l.Get(""); profile != good || err == nil || !strings.Contains(err.Error(), "config.toml keeps changing") {
		t.Fatalf("got %v, %v", profile, err)
	}
	if profile, err := NewLoader(l.options).Get(""); profile != nil || err == nil {
		t.Errorf("at the start: %v, %v", profile, err)
	}
	restless = false
	time.Sleep(time.Until(l.loaded[key{}].retry))
	if got := get(t, l, "").Policy.AskTimeout; got != 2*time.Second {
		t.Errorf("once it rests: %v", got)
	}
}

func TestOldPolicyLearnsOwnPortsAndForgetsNone(t *testing.T) {
	l := newLoader(t, map[string]string{"config.toml": "[console]\nlisten = \"127.0.0.2:8442\"\nurl = \"http://localhost:8443\""})
	get(t, l, "")
	write(t, l, "config.toml", "broken")
	l.options.OwnPorts = func() []uint16 { return []uint16{7777} }
	l.Refresh()
	profile, err := l.Get("")
	for _, port := range []uint16{7777, 8442, 8443} {
		if err == nil || !slices.Contains(profile.Policy.OwnPorts, port) {
			t.Errorf("%d is not among %v (%v)", port, profile.Policy.OwnPorts, err)
		}
	}
}

func TestWhatIsNoFileIsRefused(t *testing.T) {
	for want, create := range map[string]func(string) error{
		"which does not exist": func(path string) error { return os.Symlink("gone", path) },
		"not an ordinary file": func(path string) error { return syscall.Mkfifo(path, 0o600) },
	} {
		l := newLoader(t, nil)
		if err := create(filepath.Join(l.options.Dir, "config.toml")); err != nil {
			t.Fatal(err)
		}
		if _, err := l.Get(""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnEmptiedFileKeepsItsRestrictionsOnly(t *testing.T) {
	const allow, deny = "[[rule]]\nhost = \"a.test\"\nthen = \"allow\"\n", "[[rule]]\nhost = \"b.test\"\nthen = \"deny\"\n"
	l := newLoader(t, map[string]string{"profiles/new.toml": ""})
	for i, step := range []struct {
		text    string
		refused bool
		a, b    policy.Verdict
	}{
		{allow + deny, false, policy.Allow, policy.Deny},
		{"", true, policy.Ask, policy.Deny},
		{"# none", false, policy.Ask, policy.Ask},
		{allow, false, policy.Allow, policy.Ask},
		{"", false, policy.Ask, policy.Ask},
		{"quota.rate = 5", false, policy.Ask, policy.Ask},
		{"", true, policy.Ask, policy.Ask},
		{`classifiers = {judge_url = "https://a.test/v1", judge_model = "small"}`, false, policy.Ask, policy.Ask},
		{"", true, policy.Ask, policy.Ask},
	} {
		write(t, l, "config.toml", step.text)
		profile, err := l.Get("")
		fetch := func(host string) policy.Verdict {
			action := policy.Action{Class: proto.Fetch, Protocol: policy.HTTPS, Host: host, Port: 443, Method: "GET", Path: "/"}
			return profile.Policy.Decide(&action, policy.Situation{}).Verdict
		}
		if a, b := fetch("a.test"), fetch("b.test"); a != step.a || b != step.b || (err != nil) != step.refused {
			t.Errorf("step %d gave %s, %s and %v", i, a, b, err)
		}
		if step.refused {
			if unused, _ := l.Get("new"); unused != nil {
				t.Error("a profile was first built without the restrictions")
			}
		}
	}
}
