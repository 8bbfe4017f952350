// Package authd keeps the owner's credentials in an encrypted vault, in a
// process of its own. The broker parses hostile input all day; keeping the key
// elsewhere means that a leak of its memory gives away only what was in passing.
//
// The process is this same program, run again by Start and recognised by Main.
// It listens on nothing, and talks only over the socket that it inherits.
package authd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/internal/secret"
)

const (
	revealCache  = 5 * time.Second
	restartPause = time.Second
	callLimit    = 3 * time.Minute // longer than all of authd's own limits
)

// Options say where the vault and its key are. With only Dir set, a new vault's
// key is a file in Dir, and nothing outside Dir is touched.
type Options struct {
	// Dir holds the vault. It is made if it is missing.
	Dir string
	// Passphrase opens a vault that has one, or protects a new one. It is not kept.
	Passphrase secret.Value `json:"-"`
	// CredentialsDir is systemd's $CREDENTIALS_DIRECTORY, if the broker has one.
	CredentialsDir string
	// PreferKeyring lets a new vault put its key in the system keyring. Without
	// it the keyring is used only after a Rotate to it.
	PreferKeyring bool
	// SessionBus is the keyring's D-Bus address; by default /run/user/UID/bus.
	SessionBus string
	// Roots are files of extra CAs, and Proxy is the URL of an upstream proxy,
	// both for refreshing OAuth tokens. ProxySecret names the credential that
	// holds its user:password, and NoProxy the hosts that are reached directly.
	Roots, NoProxy     []string
	Proxy, ProxySecret string
	// Home is HOME for secrets' commands; by default the broker's, or else the user's.
	Home string
	// CommandLimit shortens the minute that a secret's command may take.
	CommandLimit time.Duration
}

// Client is the broker's handle on authd. It is safe for concurrent use. If
// authd dies, the calls under way fail with ErrStopped and the next one starts
// it again; a vault with a passphrase then gives ErrLocked until Unlock.
type Client struct {
	options Options

	starting sync.Mutex // one start at a time; guards the next three
	closed   bool
	failure  error
	failedAt time.Time

	mutations sync.Mutex // so that states are adopted in the order they arose

	mu       sync.RWMutex
	proc     *process
	state    state
	revealed map[string]revealed
	epoch    uint64 // counts the times that revealed was emptied
}

type revealed struct {
	value secret.Value
	scope string
	until time.Time
}

// Start runs authd and opens the vault, making one if there is none. A vault
// with a passphrase gives ErrLocked without Options.Passphrase, and ErrPassphrase
// with a wrong one; so every Client has been unlocked once, and List is complete.
func Start(options Options) (*Client, error) {
	if options.Dir == "" {
		return nil, errors.New("the vault has no folder; set GATEHOUSE_HOME or HOME")
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot find the vault's folder (%w); use an absolute path", err)
	}
	passphrase := options.Passphrase
	options.Dir, options.Passphrase = dir, secret.Value{}
	options.Home = cmp.Or(options.Home, os.Getenv("HOME"))
	c := &Client{options: options}
	if err := c.start(passphrase, true); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Client) start(passphrase secret.Value, create bool) error {
	p, err := spawn()
	if err != nil {
		return fmt.Errorf("cannot start the vault's process (%w); run `gatehouse doctor`", err)
	}
	r, err := p.call(context.Background(),
		request{Op: opOpen, Options: c.options, Secret: []byte(passphrase.Reveal()), Create: create})
	if err != nil {
		p.stop()
		return err
	}
	c.adopt(p, *r.State)
	return nil
}

func (c *Client) adopt(p *process, s state) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p != c.proc && c.proc != nil && c.proc.alive() {
		return // a late word from a process that has since been replaced
	}
	c.proc, c.state, c.revealed = p, s, map[string]revealed{}
	c.epoch++
}

// running returns a live process, starting one if need be.
func (c *Client) running(passphrase secret.Value) (*process, error) {
	c.starting.Lock()
	defer c.starting.Unlock()
	if c.closed {
		return nil, ErrStopped
	}
	if p := c.current(); p.alive() {
		return p, nil
	}
	if !passphrase.IsZero() || c.failure == nil || time.Since(c.failedAt) > restartPause {
		// Never create here: a vault that has vanished is a loss to report.
		c.failure, c.failedAt = c.start(passphrase, false), time.Now()
	}
	err := c.failure
	if errors.Is(err, ErrPassphrase) {
		c.failure = ErrLocked // which is what it means to other callers
	}
	return c.current(), err
}

func (c *Client) current() *process {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.proc
}

// Unlock opens the vault again after ErrLocked. It does nothing if it is open.
func (c *Client) Unlock(passphrase secret.Value) error {
	_, err := c.running(passphrase)
	return err
}

// Close ends authd and waits for it. Later calls give ErrStopped.
func (c *Client) Close() error {
	c.starting.Lock()
	defer c.starting.Unlock()
	c.closed = true
	c.current().stop()
	return nil
}

func (c *Client) call(ctx context.Context, req request) (reply, error) {
	p, err := c.running(secret.Value{})
	if err != nil {
		return reply{}, err
	}
	r, err := p.call(ctx, req)
	if r.State != nil {
		c.adopt(p, *r.State)
	}
	return r, err
}

func (c *Client) mutate(req request) (reply, error) {
	c.mutations.Lock()
	defer c.mutations.Unlock()
	return c.call(context.Background(), req)
}

// Put stores a credential, replacing any of the same name, and returns it with
// its surrogate. With a Command the value is empty, and the command is run once.
func (c *Client) Put(credential Credential, value secret.Value) (Credential, error) {
	if err := credential.check(value.Reveal()); err != nil {
		return Credential{}, err
	}
	r, err := c.mutate(request{Op: opPut, Credential: credential, Secret: []byte(value.Reveal())})
	if err != nil {
		return Credential{}, err
	}
	stored, _ := r.State.lookup(credential.Name)
	return stored, nil
}

// Remove deletes a credential, or gives ErrNotFound.
func (c *Client) Remove(name string) error {
	_, err := c.mutate(request{Op: opRemove, Name: name})
	return err
}

// Refused says that a service did not take an OAuth credential's access token.
// The next Reveal refreshes it, unless it has been replaced already, and at most once a minute.
func (c *Client) Refused(name string, token secret.Value) error {
	_, err := c.mutate(request{Op: opRefused, Name: name, Secret: []byte(token.Reveal())})
	return err
}

// Rotate encrypts the vault under a new key from source, or from the present
// source if that is empty, and destroys the old key. The passphrase is for
// KeyPassphrase only. Surrogates and derived keys stay the same.
func (c *Client) Rotate(source KeySource, passphrase secret.Value) error {
	_, err := c.mutate(request{Op: opRotate, Source: source, Secret: []byte(passphrase.Reveal())})
	return err
}

// Derive returns a 32-byte key for one purpose, the same for the vault's life.
func (c *Client) Derive(purpose string) ([]byte, error) {
	r, err := c.call(context.Background(), request{Op: opDerive, Name: purpose})
	return r.Secret, err
}

// Reveal returns a credential's real value; for an OAuth one, a current access
// token. It remembers the answer for a few seconds, or until the vault changes.
func (c *Client) Reveal(ctx context.Context, name string) (secret.Value, error) {
	known, err := c.reveal(ctx, name)
	return known.value, err
}

// RevealFor is Reveal for a caller that has chosen a destination by a Credential
// that it got earlier. It gives ErrChanged if the stored one now has other hosts,
// path slot, publicity or settings, so that a new secret never goes to an old host.
func (c *Client) RevealFor(ctx context.Context, credential Credential) (secret.Value, error) {
	known, err := c.reveal(ctx, credential.Name)
	if err == nil && known.scope != credential.scope() {
		return secret.Value{}, ErrChanged
	}
	return known.value, err
}

func (c *Client) reveal(ctx context.Context, name string) (revealed, error) {
	c.mu.RLock()
	known, epoch, alive := c.revealed[name], c.epoch, c.proc.alive()
	c.mu.RUnlock()
	if alive && time.Now().Before(known.until) {
		return known, nil
	}
	r, err := c.call(ctx, request{Op: opReveal, Name: name})
	if err != nil {
		return revealed{}, err
	}
	known = revealed{secret.New(string(r.Secret)), r.Scope, wallClock().Add(revealCache)}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.epoch == epoch {
		c.revealed[name] = known
	}
	return known, nil
}

// wallClock is for deadlines that must also pass while the machine sleeps.
func wallClock() time.Time { return time.Now().Round(0) }

// List returns every credential, sorted by name, from memory.
func (c *Client) List() []Credential { return c.Select(func(*Credential) bool { return true }) }

// Select is List for the credentials that keep picks. It copies only those.
func (c *Client) Select(keep func(*Credential) bool) (picked []Credential) {
	c.mu.RLock()
	all := c.state.Credentials // a change replaces the list
	c.mu.RUnlock()
	for i := range all {
		if keep(&all[i]) {
			picked = append(picked, all[i].clone())
		}
	}
	return picked
}

// Lookup returns one credential, from memory.
func (c *Client) Lookup(name string) (Credential, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.state.lookup(name)
}

// KeySource says where the vault's key is kept.
func (c *Client) KeySource() KeySource {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.state.Source
}

func (s state) lookup(name string) (Credential, bool) {
	i, found := slices.BinarySearchFunc(s.Credentials, name,
		func(c Credential, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		return Credential{}, false
	}
	return s.Credentials[i].clone(), true
}
