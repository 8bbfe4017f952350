package authd

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/gatehouse/gatehouse/internal/secret"
)

func TestMain(m *testing.M) {
	Main()
	if dir := os.Getenv(brokerVariable); dir != "" {
		playBroker(dir)
	}
	os.Exit(m.Run())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func wantIs(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
}

func start(t testing.TB, options Options) *Client {
	t.Helper()
	c, err := Start(options)
	must(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func token(name string) Credential {
	return Credential{Name: name, Hosts: []string{"api.example.test"}}
}

func put(t testing.TB, c *Client, credential Credential, value string) Credential {
	t.Helper()
	stored, err := c.Put(credential, secret.New(value))
	must(t, err)
	return stored
}

func wantValue(t *testing.T, c *Client, name, want string) {
	t.Helper()
	if got, err := c.Reveal(t.Context(), name); err != nil || got.Reveal() != want {
		t.Errorf("Reveal(%s) = %q, %v; want %q", name, got.Reveal(), err, want)
	}
}

func revealError(t *testing.T, c *Client, name string) error {
	t.Helper()
	value, err := c.Reveal(t.Context(), name)
	if !value.IsZero() {
		t.Fatalf("Reveal(%s) gave a value", name)
	}
	return err
}

func derive(t *testing.T, c *Client, purpose string) []byte {
	t.Helper()
	key, err := c.Derive(purpose)
	must(t, err)
	return key
}

// snapshot maps the names of a folder's files to their contents.
func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	files := map[string]string{}
	for _, e := range entries {
		data, err := os.ReadFile(filepath.Join(dir, e.Name()))
		must(t, err)
		files[e.Name()] = string(data)
	}
	return files
}

// blockWrites makes saving fail, even for root, until its result is called.
func blockWrites(t *testing.T, dir string) func() {
	obstacle := filepath.Join(dir, "vault"+tempSuffix)
	must(t, os.MkdirAll(filepath.Join(obstacle, "full"), 0o700))
	return func() { must(t, os.RemoveAll(obstacle)) }
}

func TestEverythingSurvivesARestart(t *testing.T) {
	options := Options{Dir: filepath.Join(t.TempDir(), "new")}
	c := start(t, options)
	const password = "p\xffss \"word\"\n"
	account := put(t, c, Credential{Name: "mail:owner@mail.test", Surrogate: "mine", Settings: json.RawMessage(`{"port":993}`)}, password)
	bot := put(t, c, Credential{Name: "BOT", Hosts: []string{"bot.test"}, Public: true, PathSlot: "/bot{}/"}, "open sesame")
	if account.Surrogate != "" || account.ForTasks() || bot.Surrogate == "" || !bot.ForTasks() {
		t.Errorf("only a task's credential has a surrogate: %+v, %+v", account, bot)
	}
	key := derive(t, c, "audit")
	must(t, c.Close())
	wantIs(t, revealError(t, c, "BOT"), ErrStopped)

	for name, data := range snapshot(t, options.Dir) {
		info, err := os.Stat(filepath.Join(options.Dir, name))
		must(t, err)
		if info.Mode().Perm() != 0o600 || strings.Contains(data, "sesame") || strings.Contains(data, "mail.test") {
			t.Errorf("%s is readable: mode %v, %q", name, info.Mode(), data)
		}
	}
	c = start(t, options)
	if got := c.List(); !reflect.DeepEqual(got, []Credential{bot, account}) {
		t.Errorf("List() = %+v", got)
	}
	wantValue(t, c, account.Name, password)
	other := start(t, Options{Dir: t.TempDir()})
	if len(key) != 32 || !bytes.Equal(key, derive(t, c, "audit")) ||
		bytes.Equal(key, derive(t, c, "ca")) || bytes.Equal(key, derive(t, other, "audit")) {
		t.Error("a sub-key should be stable, and differ by purpose and by vault")
	}
}

func TestChangesShowAtOnce(t *testing.T) {
	c := start(t, Options{Dir: t.TempDir()})
	first := put(t, c, token("A"), "one")
	wantValue(t, c, "A", "one")
	if second := put(t, c, token("A"), "two"); second.Surrogate != first.Surrogate {
		t.Error("the surrogate changed")
	}
	if value, err := c.RevealFor(t.Context(), first); err != nil || value.Reveal() != "two" {
		t.Errorf("RevealFor = %q, %v", value.Reveal(), err)
	}
	c.List()[0].Hosts[0] = "changed.test"
	if got, _ := c.Lookup("A"); !reflect.DeepEqual(got, first) {
		t.Errorf("a caller changed the list: %+v", got)
	}
	put(t, c, Credential{Name: "A", Hosts: []string{"elsewhere.test"}}, "three")
	_, err := c.RevealFor(t.Context(), first)
	wantIs(t, err, ErrChanged)
	must(t, c.Remove("A"))
	wantIs(t, revealError(t, c, "A"), ErrNotFound)
	wantIs(t, c.Remove("A"), ErrNotFound)
}

func TestNoStaleValueUnderLoad(t *testing.T) {
	c := start(t, Options{Dir: t.TempDir()})
	var writers sync.WaitGroup
	for w := range 4 {
		name := fmt.Sprint("T", w)
		writers.Go(func() {
			for i := range 25 {
				if _, err := c.Put(token(name), secret.New(fmt.Sprint(i))); err != nil {
					t.Error(err)
				}
				wantValue(t, c, name, fmt.Sprint(i))
				_, _ = c.Reveal(t.Context(), fmt.Sprint("T", (w+1)%4)) // races with its writer
			}
		})
	}
	writers.Wait()
	if len(c.List()) != 4 {
		t.Errorf("List() = %+v", c.List())
	}
}

func TestBadCredentialsAreRefused(t *testing.T) {
	c := start(t, Options{Dir: t.TempDir()})
	hosts := []string{"a.test"}
	for _, test := range []struct {
		credential  Credential
		value, want string
	}{
		{token(""), "x", "named like"},
		{token("A=hunter2"), "x", "named like"},
		{token("mail:\x1b[2J"), "x", "named like"},
		{token("mail:\xff"), "x", "named like"},
		{token("A"), "", "empty"},
		{token("A"), strings.Repeat("x", maxSize+1), "64 KiB"},
		{Credential{Name: "A"}, "x", "--host"},
		{Credential{Name: "A", Hosts: hosts, PathSlot: "/bot/"}, "x", "path slot"},
		{Credential{Name: "a:b", Settings: json.RawMessage("{")}, "x", "JSON"},
		{Credential{Name: "a:b", Command: []string{"pass"}}, "", "absolute"},
		{Credential{Name: "a:b", Command: []string{"/bin/true"}}, "x", "only one"},
		{Credential{Name: "a:b", OAuth: true}, "hunter2", "not an OAuth"},
	} {
		_, err := c.Put(test.credential, secret.New(test.value))
		wantError(t, err, test.want)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the error echoes its input: %v", err)
		}
	}
	if len(c.List()) != 0 {
		t.Errorf("List() = %+v", c.List())
	}
}

func TestFailedSaveChangesNothing(t *testing.T) {
	dir := t.TempDir()
	c := start(t, Options{Dir: dir})
	put(t, c, token("A"), "one")
	unblock := blockWrites(t, dir)
	_, err := c.Put(token("A"), secret.New("two"))
	wantError(t, err, "cannot save")
	wantError(t, c.Remove("A"), "cannot save")
	wantError(t, c.Rotate("", secret.Value{}), "cannot save")
	wantValue(t, c, "A", "one")
	unblock()
	must(t, c.Close())
	wantValue(t, start(t, Options{Dir: dir}), "A", "one")
}

func BenchmarkReveal(b *testing.B) {
	c := start(b, Options{Dir: b.TempDir()})
	credential := put(b, c, token("A"), "one")
	for b.Loop() {
		_, err := c.RevealFor(b.Context(), credential)
		if err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkStart(b *testing.B) {
	options := Options{Dir: b.TempDir()}
	for b.Loop() {
		must(b, start(b, options).Close())
	}
}
