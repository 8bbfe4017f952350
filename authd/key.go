package authd

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"
)

// KeySource is where the vault's key is kept.
type KeySource string

// The sources, by the names that `gatehouse secret rotate --key` takes.
const (
	KeyFile       KeySource = "file"
	KeyKeyring    KeySource = "keyring"
	KeySystemd    KeySource = "systemd"
	KeyPassphrase KeySource = "passphrase"
)

const (
	credentialPrefix = "gatehouse-key"
	minPassphrase    = 8
)

// keyRef says how to get a key. Each key has an ID of its own, which is its
// name in a store or else its salt, so making one never overwrites another.
type keyRef struct {
	Source     KeySource `json:"source"`
	ID         string    `json:"id"`
	Credential string    `json:"credential,omitempty"` // systemd's name for it
}

func (r keyRef) valid() bool {
	return slices.Contains([]KeySource{KeyFile, KeyKeyring, KeySystemd, KeyPassphrase}, r.Source) &&
		!strings.Contains(r.ID+r.Credential, "/")
}

type keyStore struct{ Options }

func (k keyStore) file(ref keyRef) string { return filepath.Join(k.Dir, "vault-"+ref.ID+".key") }

// first makes a new vault's key, in the best place on offer.
func (k keyStore) first(passphrase []byte) (keyRef, []byte, error) {
	source := KeyFile
	switch {
	case len(passphrase) > 0:
		source = KeyPassphrase
	case k.newestCredential("") != "":
		source = KeySystemd
	case k.PreferKeyring:
		if ref, key, err := k.create(KeyKeyring, nil, keyRef{}, keyringProbe); err == nil {
			return ref, key, nil
		}
	}
	return k.create(source, passphrase, keyRef{}, 0)
}

// create makes a key, and returns it as read back from its source.
func (k keyStore) create(source KeySource, passphrase []byte, old keyRef, wait time.Duration) (keyRef, []byte, error) {
	ref := keyRef{Source: source, ID: strings.ToLower(rand.Text())}
	var err error
	switch source {
	case KeyFile:
		if err = writeFile(k.file(ref), randomKey()); err != nil {
			err = fmt.Errorf("cannot save the vault's key (%w); check that its disk is writable and not full", err)
		}
	case KeyKeyring:
		err = k.keyringSet(ref.ID, randomKey(), wait)
	case KeySystemd:
		if ref.Credential = k.newestCredential(old.Credential); ref.Credential == "" {
			err = errors.New("systemd gave the broker no new key; add a credential whose name starts with " +
				credentialPrefix + " to its unit, and restart it")
		}
	case KeyPassphrase:
		if utf8.RuneCount(passphrase) < minPassphrase {
			err = fmt.Errorf("a passphrase needs at least %d characters; choose a longer one", minPassphrase)
		}
	default:
		err = errors.New("that is no place for the vault's key; choose keyring, systemd, passphrase or file")
	}
	if err != nil {
		return ref, nil, err
	}
	key, err := k.load(ref, passphrase)
	return ref, key, err
}

func (k keyStore) load(ref keyRef, passphrase []byte) ([]byte, error) {
	var material []byte
	var err error
	switch ref.Source {
	case KeyFile:
		material, err = readKeyFile(k.file(ref))
	case KeyKeyring:
		material, err = k.keyringGet(ref.ID)
	case KeySystemd:
		material, err = k.readCredential(ref.Credential)
	case KeyPassphrase:
		material, err = stretch(passphrase, ref.ID)
	}
	if err != nil {
		return nil, err
	}
	return hkdf.Key(sha256.New, material, []byte(ref.ID), "gatehouse vault key", keySize)
}

// destroy succeeds if the key is already gone, or was never ours to keep.
func (k keyStore) destroy(ref keyRef) error {
	if ref.Source == KeyKeyring {
		return k.keyringDelete(ref.ID)
	}
	if err := os.Remove(k.file(ref)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// stretch is Argon2id with RFC 9106's parameters for 64 MiB. They belong to the
// vault's version, so that a file cannot ask for weaker or ruinous ones.
func stretch(passphrase []byte, salt string) ([]byte, error) {
	if len(passphrase) == 0 {
		return nil, ErrLocked
	}
	defer debug.FreeOSMemory()
	return argon2.IDKey(passphrase, []byte(salt), 3, 64<<10, 4, keySize), nil
}

// newestCredential returns the last by name of systemd's credentials for the
// vault, other than the one in use.
func (k keyStore) newestCredential(inUse string) string {
	files, _ := os.ReadDir(k.CredentialsDir) // no folder means no credentials
	for _, f := range slices.Backward(files) {
		if strings.HasPrefix(f.Name(), credentialPrefix) && f.Name() != inUse {
			return f.Name()
		}
	}
	return ""
}

// readCredential checks no modes: systemd grants access by an ACL of its own.
func (k keyStore) readCredential(name string) ([]byte, error) {
	material, err := os.ReadFile(filepath.Join(k.CredentialsDir, name))
	if err != nil || k.CredentialsDir == "" {
		return nil, fmt.Errorf("the vault's key is the systemd credential %q, which this broker was not given; start it through its unit", name)
	}
	if len(material) < keySize {
		return nil, fmt.Errorf("the systemd credential %q is too short for a key; give it at least %d random bytes", name, keySize)
	}
	return material, nil
}
