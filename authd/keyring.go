package authd

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/zalando/go-keyring"
)

const (
	keyringService = "Gatehouse vault"
	// keyringLimit leaves the owner time to answer the keyring's own dialog.
	keyringLimit = 45 * time.Second
	// keyringProbe is for work that nobody asked for, and so should not wait for.
	keyringProbe = 3 * time.Second
)

func (o Options) sessionBus() string {
	return cmp.Or(o.SessionBus, fmt.Sprintf("unix:path=/run/user/%d/bus", os.Getuid()))
}

// withKeyring adds what the library lacks: a choice of bus and a time limit.
// With the address set, it also never tries to launch a bus of its own.
func (k keyStore) withKeyring(wait time.Duration, do func() error) error {
	if err := os.Setenv("DBUS_SESSION_BUS_ADDRESS", k.sessionBus()); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- do() }()
	select {
	case err := <-done:
		return err
	case <-time.After(wait):
		return errors.New("it did not answer")
	}
}

func (k keyStore) keyringSet(id string, key []byte, wait time.Duration) error {
	err := k.withKeyring(wait, func() error { return keyring.Set(keyringService, id, hex.EncodeToString(key)) })
	if err != nil {
		return fmt.Errorf("cannot store a key in the system keyring (%w); unlock the keyring, or choose another --key", err)
	}
	return nil
}

func (k keyStore) keyringGet(id string) ([]byte, error) {
	var text string
	err := k.withKeyring(keyringLimit, func() (err error) {
		text, err = keyring.Get(keyringService, id)
		return err
	})
	if errors.Is(err, keyring.ErrNotFound) {
		return nil, errors.New("the vault's key is not in the system keyring; restore the keyring, or move the vault away to start an empty one")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot get the vault's key from the system keyring (%w); sign in to your desktop and unlock the keyring", err)
	}
	return []byte(text), nil
}

func (k keyStore) keyringDelete(id string) error {
	err := k.withKeyring(keyringProbe, func() error { return keyring.Delete(keyringService, id) })
	if errors.Is(err, keyring.ErrNotFound) {
		return nil
	}
	return err
}
