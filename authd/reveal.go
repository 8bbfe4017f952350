package authd

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gatehouse/gatehouse/authd/oauth"
	"github.com/gatehouse/gatehouse/internal/secret"
)

const (
	// commandCache spares the owner a password manager's prompt at each request.
	commandCache = 5 * time.Minute
	// failureCache keeps a queue of requests from each repeating a failure.
	failureCache = 2 * time.Second
	// forcedPause spares the provider when a server refuses every token.
	forcedPause = time.Minute
)

// fetched is what an entry's command or provider last gave. Its lock is held
// while fetching, so there is one run or refresh at a time for each entry.
type fetched struct {
	sync.Mutex
	value []byte
	err   error
	until time.Time
	// unsaved is a refreshed account that the disk would not take. The provider
	// may have ended the old refresh token, so this is the only good one.
	unsaved []byte
	// refused is an access token that a server did not take. It is set without the lock.
	refused atomic.Pointer[[]byte]
	// forced is when a refusal last led to a refresh.
	forced time.Time
}

// forces reports whether a refusal calls for a refresh, and uses the refusal up.
// So a token that cannot be replaced is kept, since another server may take it.
func (f *fetched) forces(account oauth.Account) bool {
	token := f.refused.Swap(nil)
	if token == nil || string(*token) != account.AccessToken.Reveal() || account.RefreshToken.IsZero() || time.Since(f.forced) < forcedPause {
		return false
	}
	f.forced = time.Now()
	return true
}

// sample gets a new entry's present value, to prove it and to shape its surrogate.
func (s *server) sample(e *entry) ([]byte, error) {
	if e.OAuth {
		account, err := oauth.Decode(secret.New(string(e.Value)))
		return []byte(account.AccessToken.Reveal()), err
	}
	return s.valueOf(e)
}

func (s *server) reveal(name string) (reply, error) {
	for {
		e := s.entry(name)
		if e == nil {
			return reply{}, ErrNotFound
		}
		value, err := s.valueOf(e)
		if s.entry(name) == e { // else it was replaced or removed meanwhile
			return reply{Secret: value, Scope: e.scope()}, err
		}
	}
}

// refused answers as a change does, so that the broker forgets the token too.
func (s *server) refused(name string, token []byte) (reply, error) {
	e := s.entry(name)
	if e == nil {
		return reply{}, ErrNotFound
	}
	e.fetched.refused.Store(&token)
	return s.change(func() error { return nil })
}

func (s *server) entry(name string) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.vault.contents.Entries[name]
}

func (s *server) valueOf(e *entry) ([]byte, error) {
	if !e.OAuth && len(e.Command) == 0 {
		return e.Value, nil
	}
	f := &e.fetched
	f.Lock()
	defer f.Unlock()
	if time.Now().Before(f.until) {
		return f.value, f.err
	}
	var keep time.Duration
	if e.OAuth {
		f.value, f.err = s.accessToken(e)
	} else {
		f.value, f.err = runCommand(s.ctx, s.options, e.Command)
		keep = commandCache
	}
	if f.err != nil {
		f.err, keep = fmt.Errorf("%s: %w", e.Name, f.err), failureCache
	}
	f.until = wallClock().Add(keep)
	return f.value, f.err
}

func (s *server) accessToken(e *entry) ([]byte, error) {
	if err := s.saveRefreshed(e); err != nil {
		return nil, err
	}
	account, err := oauth.Decode(secret.New(string(e.Value)))
	if err != nil {
		return nil, err
	}
	if !account.Current() || e.fetched.forces(account) {
		if account.Transport, err = s.transport(account.Anchor); err != nil {
			return nil, err
		}
		// Nobody may cancel a refresh: its answer can be the only copy of a token.
		if account, err = account.Refresh(context.WithoutCancel(s.ctx)); err != nil {
			return nil, err
		}
		e.fetched.unsaved = []byte(account.Encode().Reveal())
		if err := s.saveRefreshed(e); err != nil {
			return nil, err
		}
	}
	return []byte(account.AccessToken.Reveal()), nil
}

func (s *server) saveRefreshed(e *entry) error {
	if e.fetched.unsaved == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.vault.contents.Entries[e.Name] != e {
		return ErrNotFound
	}
	// Set even if the write fails, so that any later write carries the token.
	e.Value = e.fetched.unsaved
	if err := s.vault.put(e); err != nil {
		return err
	}
	e.fetched.unsaved = nil
	return nil
}
