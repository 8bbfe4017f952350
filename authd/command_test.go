package authd

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/secret"
)

func fromCommand(argv ...string) Credential {
	c := token("A")
	c.Command = argv
	return c
}

func TestCommand(t *testing.T) {
	t.Setenv("LEAK", "from the broker")
	options := Options{Dir: t.TempDir(), Home: t.TempDir()}
	c := start(t, options)
	put(t, c, fromCommand("/bin/echo", "$HOME; `id` *"), "")
	wantValue(t, c, "A", "$HOME; `id` *")

	store, value := filepath.Join(options.Home, "store"), "ghp_"+strings.Repeat("x", 36)
	must(t, os.WriteFile(store, []byte(value+"\n"), 0o600))
	stored := put(t, c, fromCommand("/bin/sh", "-c", `printf %s "$LEAK"; cat "$HOME/store"`), "")
	if !strings.HasPrefix(stored.Surrogate, "ghp_") {
		t.Errorf("the surrogate is %s", stored.Surrogate)
	}
	must(t, os.WriteFile(store, []byte("changed\n"), 0o600))
	wantValue(t, c, "A", value)
	must(t, c.Close())
	wantValue(t, start(t, options), "A", "changed") // so the first was never stored
}

func TestFailedCommandsEchoNothing(t *testing.T) {
	c := start(t, Options{Dir: t.TempDir()})
	for script, want := range map[string]string{
		"echo hunter2; echo hunter2 >&2; exit 3": "exit status 3",
		"echo hunter2; echo notes":               "several lines",
		"yes hunter2":                            "64 KiB",
		"echo hunter2 >&2":                       "printed nothing",
	} {
		_, err := c.Put(fromCommand("/bin/sh", "-c", script), secret.Value{})
		wantError(t, err, want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the output is in the error: %v", err)
		}
	}
	_, err := c.Put(fromCommand("/no/such/program"), secret.Value{})
	wantError(t, err, "cannot be run")

	hasty := start(t, Options{Dir: t.TempDir(), CommandLimit: 50 * time.Millisecond})
	_, err = hasty.Put(fromCommand("/bin/sh", "-c", "echo hunter2; sleep 600"), secret.Value{})
	wantError(t, err, "did not finish")
	if len(c.List())+len(hasty.List()) != 0 {
		t.Error("a secret whose command failed was stored")
	}
}

func TestSlowCommandHoldsUpNobody(t *testing.T) {
	options := filled(t, Options{Home: t.TempDir()})
	c := start(t, options)
	slow := fromCommand("/bin/sh", "-c", `cd; if [ -e once ]; then touch waiting; exec sleep 600; fi; touch once; echo x`)
	slow.Name = "SLOW"
	put(t, c, slow, "")
	kill(t, c)
	failed := make(chan error)
	go func() { _, err := c.Reveal(t.Context(), "SLOW"); failed <- err }()
	eventually(t, "the command runs", func() bool { return !isAbsent(filepath.Join(options.Home, "waiting")) })
	wantValue(t, c, "A", "one")
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := c.Reveal(impatient, "SLOW")
	wantIs(t, err, context.Canceled)
	kill(t, c)
	wantIs(t, <-failed, ErrStopped)
}
