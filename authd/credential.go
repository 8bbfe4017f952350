package authd

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	maxCredentials = 1000
	maxSize        = 64 << 10 // of a secret, and of all that describes it
)

// Credential is everything about a stored secret but the secret itself.
type Credential struct {
	// Name is an environment variable's name, such as GITHUB_TOKEN, for a
	// credential that tasks can be given. One for Gatehouse's own use is named
	// "kind:account", such as mail:owner@mail.test, and has a surrogate only
	// if it has Hosts, for its worker.
	Name string `json:"name"`
	// Hosts are where it may be sent, already normalised by the caller.
	Hosts []string `json:"hosts,omitempty"`
	// Public says that responses fetched with it are not the owner's data.
	Public bool `json:"public,omitempty"`
	// PathSlot is where in a URL's path it may stand, such as "/bot{}/".
	PathSlot string `json:"path_slot,omitempty"`
	// Surrogate is made by Put, which ignores any that it is given.
	Surrogate string `json:"surrogate,omitempty"`
	// Settings are an account's non-secret settings, saved with its secret.
	Settings json.RawMessage `json:"settings,omitempty"`
	// Command, if set, is a program (an absolute path) and its arguments. It
	// prints the secret, which is then never stored.
	Command []string `json:"command,omitempty"`
	// OAuth says that the value given to Put is an encoded oauth.Account, and
	// that Reveal gives a current access token for it.
	OAuth bool `json:"oauth,omitempty"`
}

// ForTasks reports whether a task may be given this credential's surrogate.
func (c Credential) ForTasks() bool { return !strings.Contains(c.Name, ":") }

// scope is all that decides where a credential goes, in a form to compare.
func (c Credential) scope() string {
	settings, _ := json.Marshal(c.Settings) // for one spelling; check has seen that it is JSON
	return fmt.Sprintf("%q %q %t %s", c.Hosts, c.PathSlot, c.Public, settings)
}

func (c Credential) clone() Credential {
	c.Hosts, c.Settings, c.Command = slices.Clone(c.Hosts), slices.Clone(c.Settings), slices.Clone(c.Command)
	return c
}

var validName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:[A-Za-z_]\w*|[a-z][a-z0-9_-]*:[^\pC\pZ\x{FFFD}]+)$`)
})

// check quotes nothing in its errors, since people paste secrets into the
// wrong argument.
func (c Credential) check(value string) error {
	encoded, err := json.Marshal(c)
	switch {
	case err != nil:
		return errors.New("the account's settings are not valid JSON; correct them and try again")
	case len(encoded) > maxSize || len(value) > maxSize:
		return errors.New("a secret and its settings may each be at most 64 KiB; check that you gave the right input")
	case len(c.Name) > 320 || !validName().MatchString(c.Name):
		return errors.New("a secret is named like an environment variable; use a name such as GITHUB_TOKEN")
	case c.ForTasks() && len(c.Hosts) == 0, slices.Contains(c.Hosts, ""):
		return errors.New("a secret needs a host that it may be sent to; name one with --host")
	case c.PathSlot != "" && (c.PathSlot[0] != '/' || strings.Count(c.PathSlot, "{}") != 1):
		return errors.New("a path slot starts with / and has one {} where the secret goes; write it like /bot{}/")
	case len(c.Command) == 0 && value == "":
		return errors.New("the secret is empty; give it at the prompt or on standard input")
	case len(c.Command) > 0 && (value != "" || c.OAuth):
		return errors.New("a secret is either stored or read from a command; give only one of the two")
	case len(c.Command) > 0 && !filepath.IsAbs(c.Command[0]):
		return errors.New("a secret's command must not depend on PATH; give the program's absolute path")
	}
	return nil
}
