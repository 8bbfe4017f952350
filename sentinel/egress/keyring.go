package egress

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/authd"
	"github.com/gatehouse/gatehouse/sentinel/egress/scrub"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// keyring is the session's credentials for one destination. It is made for each
// request, so that a change in the vault holds at once.
type keyring struct {
	gate *Gate
	host string
	// own are the task's. guarded are those and the rest of the session's.
	own, guarded []authd.Credential
}

func (g *Gate) keyringFor(host string, port uint16) keyring {
	k := keyring{gate: g, host: host}
	for i, names := range [][]string{g.cell.Secrets, g.cell.SessionSecrets} {
		for _, name := range names {
			if c, ok := g.proxy.options.Vault.Lookup(name); ok && c.Surrogate != "" && g.proxy.isFor(&c, host, port) {
				k.guarded = append(k.guarded, c)
			}
		}
		if i == 0 {
			k.own = k.guarded
		}
	}
	return k
}

// guards reports whether the session has a credential for a destination.
func (g *Gate) guards(host string, port uint16) bool {
	return len(g.keyringFor(host, port).guarded) > 0
}

func (p *Proxy) isFor(c *authd.Credential, host string, port uint16) bool {
	return slices.ContainsFunc(c.Hosts, func(text string) bool {
		pattern, ok := p.hosts.Load(text)
		if !ok {
			pattern, _ = policy.ParseHostPattern(text) // one that cannot be read matches nothing
			p.hosts.Store(text, pattern)
		}
		return host != "" && pattern.(policy.HostPattern).Match(host, port)
	})
}

// misuse says why a value holds a surrogate that does not belong here, or "".
func (k *keyring) misuse(holds func(surrogate string) bool) string {
	vault := k.gate.proxy.options.Vault
	if vault == nil {
		return ""
	}
	for _, c := range vault.List() {
		switch {
		case c.Surrogate == "" || !holds(c.Surrogate):
		case !slices.Contains(k.gate.cell.Secrets, c.Name):
			return "the request carries the surrogate of a secret that this task was not given"
		case !slices.ContainsFunc(k.own, func(own authd.Credential) bool { return own.Name == c.Name }):
			return c.Name + " is not a credential for " + k.host + " on this port"
		}
	}
	return ""
}

// resembles reports whether text holds a token of the same make as one of the
// owner's for this host.
func (k *keyring) resembles(text string) bool {
	words := strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune(" \t,;=:\"", c) })
	return slices.ContainsFunc(k.guarded, func(c authd.Credential) bool {
		return slices.ContainsFunc(words, func(word string) bool { return len(word) >= 16 && word[:3] == c.Surrogate[:3] })
	})
}

func (k *keyring) foreign() string {
	return "the request carries a credential that is not the owner's, and the session has one of the owner's for " + k.host
}

// scrubbers take a destination's credentials out of its responses.
type scrubbers struct {
	pairs []scrub.Pair
	// fixed keeps lengths, for binary formats.
	text, fixed *scrub.Scrubber
}

// reveal fetches the real values of the task's credentials for the destination.
// All are scrubbed, used or not, since a server may repeat an earlier request.
func (k *keyring) reveal(ctx context.Context) (*scrubbers, error) {
	if len(k.own) == 0 {
		return nil, nil
	}
	g, pairs := k.gate, make([]scrub.Pair, len(k.own))
	for i, c := range k.own {
		value, err := g.proxy.options.Vault.RevealFor(ctx, c)
		if errors.Is(err, authd.ErrLocked) {
			return nil, ownError("the vault is locked; the owner has to run `gatehouse unlock`")
		} else if err != nil {
			return nil, ownError("the secret " + c.Name + " cannot be read from the vault; try again, or ask the owner to store it again")
		}
		pairs[i] = scrub.Pair{Real: value, Surrogate: c.Surrogate}
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	known := g.scrubbers[k.host]
	if known != nil && len(known.pairs) >= len(pairs) && slices.EqualFunc(known.pairs[:len(pairs)], pairs, samePair) {
		return known, nil
	}
	if known != nil {
		// A value that has been replaced may still be valid, and still be echoed.
		const remembered = 8
		for _, old := range known.pairs[:min(len(known.pairs), remembered)] {
			if !slices.ContainsFunc(pairs, func(p scrub.Pair) bool { return samePair(p, old) }) {
				pairs = append(pairs, old)
			}
		}
	}
	if g.scrubbers == nil || len(g.scrubbers) >= maxIdle {
		g.scrubbers = map[string]*scrubbers{}
	}
	g.scrubbers[k.host] = &scrubbers{pairs, scrub.New(pairs, false), scrub.New(pairs, true)}
	return g.scrubbers[k.host], nil
}

func samePair(a, b scrub.Pair) bool {
	return a.Surrogate == b.Surrogate && a.Real.Reveal() == b.Real.Reveal()
}

// swap replaces surrogates with their credentials, each spelt by spell.
func (s *scrubbers) swap(text string, spell func(string) string) string {
	for _, pair := range s.pairs {
		if strings.Contains(text, pair.Surrogate) {
			text = strings.ReplaceAll(text, pair.Surrogate, spell(pair.Real.Reveal()))
		}
	}
	return text
}
