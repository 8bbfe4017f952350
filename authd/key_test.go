package authd

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gatehouse/gatehouse/internal/secret"
)

func keyFiles(t *testing.T, dir string) []string {
	files, err := filepath.Glob(filepath.Join(dir, "*.key"))
	must(t, err)
	return files
}

// filled returns the options of a closed vault in which A is "one".
func filled(t *testing.T, options Options) Options {
	options.Dir = t.TempDir()
	c := start(t, options)
	put(t, c, token("A"), "one")
	must(t, c.Close())
	return options
}

func wantRefusal(t *testing.T, options Options, text string) {
	t.Helper()
	before := snapshot(t, options.Dir)
	_, err := Start(options)
	wantError(t, err, text)
	if !maps.Equal(before, snapshot(t, options.Dir)) {
		t.Error("a failed start changed the folder")
	}
}

func TestDamageIsReportedAndLeftAlone(t *testing.T) {
	options := filled(t, Options{})
	path := filepath.Join(options.Dir, "vault")
	good, err := os.ReadFile(path)
	must(t, err)
	try := func(file []byte, want string) {
		t.Helper()
		must(t, os.WriteFile(path, file, 0o600))
		wantRefusal(t, options, want)
	}
	try(nil, "damaged")
	try(bytes.Replace(good, []byte(`vault":1`), []byte(`vault":2`), 1), "upgrade")
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		try(good[:random.IntN(len(good))], "damaged")
		changed := bytes.Clone(good)
		changed[random.IntN(len(good))] ^= 0x80
		try(changed, "damaged")
	}
	for _, forge := range []func(*envelope){
		func(e *envelope) { e.Sealed[20] ^= 1 },
		func(e *envelope) { e.Key.Credential = "other" },
	} {
		e, err := parseEnvelope(good, path)
		must(t, err)
		forge(&e)
		e.Checksum = e.checksum()
		file, err := json.Marshal(e)
		must(t, err)
		try(file, "does not open")
	}
}

func TestKeyFile(t *testing.T) {
	options := filled(t, Options{})
	key := keyFiles(t, options.Dir)[0]
	must(t, os.Chmod(key, 0o640))
	wantRefusal(t, options, "open to other users")
	must(t, os.Chmod(key, 0o600))
	must(t, os.WriteFile(key, randomKey(), 0o600))
	wantRefusal(t, options, "does not open")
	must(t, os.Remove(key))
	wantRefusal(t, options, "cannot read the vault's key")
}

func TestPassphrase(t *testing.T) {
	right, wrong := secret.New("a long passphrase"), secret.New("another passphrase")
	options := filled(t, Options{Passphrase: right})
	_, err := Start(Options{Dir: options.Dir})
	wantIs(t, err, ErrLocked)
	_, err = Start(Options{Dir: options.Dir, Passphrase: wrong})
	wantIs(t, err, ErrPassphrase)

	c := start(t, options)
	wantValue(t, c, "A", "one")
	kill(t, c)
	wantIs(t, revealError(t, c, "A"), ErrLocked)
	wantIs(t, c.Unlock(wrong), ErrPassphrase)
	_, err = c.Derive("audit")
	wantIs(t, err, ErrLocked)
	if len(c.List()) != 1 || len(keyFiles(t, options.Dir)) != 0 {
		t.Error("the list should remain, and no key be on disk")
	}
	must(t, c.Unlock(right))
	wantValue(t, c, "A", "one")
}

func TestSystemdCredential(t *testing.T) {
	credentials := t.TempDir()
	give := func(name string, key []byte) { must(t, os.WriteFile(filepath.Join(credentials, name), key, 0o400)) }
	give("gatehouse-key", randomKey())
	options := filled(t, Options{CredentialsDir: credentials})
	wantRefusal(t, Options{Dir: options.Dir}, "start it through its unit")

	c := start(t, options)
	wantError(t, c.Rotate("", secret.Value{}), "no new key")
	give("gatehouse-key-2", []byte("short"))
	wantError(t, c.Rotate("", secret.Value{}), "too short")
	give("gatehouse-key-3", randomKey())
	must(t, c.Rotate("", secret.Value{}))
	must(t, c.Close())
	must(t, os.Remove(filepath.Join(credentials, "gatehouse-key")))
	wantValue(t, start(t, options), "A", "one")
}

func TestRotationThroughEverySource(t *testing.T) {
	options := filled(t, Options{SessionBus: startKeyring(t).address})
	options.CredentialsDir, options.Passphrase = t.TempDir(), secret.New("a long passphrase")
	must(t, os.WriteFile(filepath.Join(options.CredentialsDir, "gatehouse-key"), randomKey(), 0o400))
	c := start(t, options)
	wantError(t, c.Rotate("drawer", secret.Value{}), "choose keyring")
	wantError(t, c.Rotate(KeyPassphrase, secret.New("short")), "at least 8")
	audit, surrogate := derive(t, c, "audit"), c.List()[0].Surrogate

	for _, source := range []KeySource{KeyFile, KeyKeyring, KeyKeyring, KeyPassphrase, KeySystemd, KeyFile} {
		was, old := c.KeySource(), snapshot(t, options.Dir)["vault"]
		must(t, c.Rotate(source, options.Passphrase))
		must(t, c.Close())
		if was == KeyFile || was == KeyKeyring { // whose old key must be gone
			path, current := filepath.Join(options.Dir, "vault"), snapshot(t, options.Dir)["vault"]
			must(t, os.WriteFile(path, []byte(old), 0o600))
			wantRefusal(t, options, "move the vault away")
			must(t, os.WriteFile(path, []byte(current), 0o600))
		}
		c = start(t, options)
		wantValue(t, c, "A", "one")
		if c.KeySource() != source || !bytes.Equal(audit, derive(t, c, "audit")) || c.List()[0].Surrogate != surrogate {
			t.Fatalf("after rotating to %s the source is %s, or a sub-key or surrogate changed", source, c.KeySource())
		}
	}
}

func TestKilledWhileRotating(t *testing.T) {
	options := filled(t, Options{})
	random := rand.New(rand.NewPCG(3, 4))
	for range 60 {
		c := start(t, options)
		wantValue(t, c, "A", "one")
		p := c.current()
		time.AfterFunc(time.Duration(random.IntN(8000))*time.Microsecond, func() { _ = p.cmd.Process.Kill() })
		for p.alive() {
			if err := c.Rotate("", secret.Value{}); err != nil {
				wantIs(t, err, ErrStopped)
			}
		}
		must(t, c.Close())
	}
	wantValue(t, start(t, options), "A", "one")
}

func TestOldKeyIsDestroyedAtTheNextStart(t *testing.T) {
	options := filled(t, Options{})
	old := keyFiles(t, options.Dir)[0]
	c := start(t, options)
	must(t, os.Remove(old))
	must(t, os.MkdirAll(filepath.Join(old, "obstacle"), 0o700))
	wantError(t, c.Rotate("", secret.Value{}), "old one remains")
	must(t, c.Close())
	must(t, os.Remove(filepath.Join(old, "obstacle")))
	wantValue(t, start(t, options), "A", "one")
	if left := keyFiles(t, options.Dir); len(left) != 1 || strings.Contains(left[0], old) {
		t.Errorf("the keys are %v", left)
	}
}
