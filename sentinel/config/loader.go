package config

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gatehouse/gatehouse/sentinel/config/registry"
	"github.com/gatehouse/gatehouse/sentinel/policy"
)

// Options are what a Loader needs to know of the machine.
type Options struct {
	// Dir holds config.toml and profiles/.
	Dir string
	// UserHome is what ~ stands for.
	UserHome string
	// Tools names the tools that exist.
	Tools func() []string
	// OwnPorts lists the ports on which Gatehouse listens.
	OwnPorts func() []uint16
}

// Loader keeps profiles current. It looks at their files on every use, which
// costs a few microseconds and means that an edit holds from the next verdict.
type Loader struct {
	options    Options
	registries *registry.Finder
	mu         sync.Mutex
	loaded     map[key]*loaded
	blocklists map[string]blocklist
	// restricted is true of the files whose last good version had restrictions.
	restricted map[string]bool
}

type key struct{ profile, agent, connected string }

// sources are the stamps of every file that was read or looked for.
type sources struct {
	stamps []stamp
	// others are of other programs' settings. They are many, and only ever add
	// registries, so they are not looked at on every use.
	others []stamp
}

const othersEvery = time.Second

type loaded struct {
	good *Profile
	err  error
	sources
	othersSeen time.Time
	// retry is set while a file keeps changing, and is when to try it again.
	retry time.Time
	stale bool
}

func (e *loaded) othersDue() bool {
	return len(e.others) > 0 && time.Since(e.othersSeen) >= othersEvery
}

func (e *loaded) current() bool {
	switch {
	case e.stale:
		return false
	case !e.retry.IsZero():
		return time.Now().Before(e.retry)
	case e.othersDue():
		if e.othersSeen = time.Now(); changed(e.others) != "" {
			return false
		}
	}
	return changed(e.stamps) == ""
}

// NewLoader reads nothing yet.
func NewLoader(options Options) *Loader {
	return &Loader{
		options: options, registries: registry.NewFinder("/", options.UserHome),
		loaded: map[key]*loaded{}, blocklists: map[string]blocklist{}, restricted: map[string]bool{},
	}
}

// Get returns a profile; "" is config.toml alone. After a bad edit it returns
// both the error and the last good profile, if there ever was one.
func (l *Loader) Get(name string) (*Profile, error) { return l.GetFor("", name) }

// GetFor is Get with the preset of one of [Agents], if any, under the profile,
// and with the settings of the [Loader.Connected] secrets that a task has besides.
func (l *Loader) GetFor(agent, profile string, connected ...string) (*Profile, error) {
	name := key{profile, agent, strings.Join(connected, " ")}
	if agent == profile {
		name.agent = ""
	}
	// Every verdict comes here, so none waits for another's look at the files.
	if entry := l.settled(name); entry != nil && changed(entry.stamps) == "" {
		return entry.good, entry.err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	old := l.loaded[name]
	if old != nil && old.current() {
		return old.good, old.err
	}
	entry := l.buildSettled(name, old)
	if entry.err != nil {
		if old == nil {
			return nil, entry.err
		}
		entry.good = withOwnPorts(old.good, l.options.OwnPorts())
		if errors.Is(entry.err, errEmptied) {
			entry.good = withoutAllowRules(entry.good)
		}
		if old.retry.IsZero() || entry.retry.IsZero() {
			slog.Warn("the old policy stays in force", "error", entry.err)
		}
	}
	l.loaded[name] = entry
	return entry.good, entry.err
}

// settled gives a loaded profile that is current if its stamps are, or nil.
func (l *Loader) settled(name key) *loaded {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.loaded[name]; e != nil && !e.stale && e.retry.IsZero() && !e.othersDue() {
		return e
	}
	return nil
}

// withOwnPorts keeps an old policy closed to ports that Gatehouse has opened since,
// besides those that its own settings closed.
func withOwnPorts(old *Profile, ports []uint16) *Profile {
	opened := slices.DeleteFunc(slices.Clone(ports), func(port uint16) bool { return slices.Contains(old.Policy.OwnPorts, port) })
	if len(opened) == 0 {
		return old
	}
	profile, settings := *old, old.Policy.Settings
	settings.OwnPorts = slices.Concat(settings.OwnPorts, opened)
	profile.Policy = policy.New(settings)
	return &profile
}

// All gives config.toml alone, and then each of the owner's profiles that can be read.
func (l *Loader) All() (profiles []*Profile) {
	for _, name := range append([]string{""}, ownNames(l.options.Dir)...) {
		if profile, _ := l.Get(name); profile != nil {
			profiles = append(profiles, profile)
		}
	}
	return profiles
}

// Sources lists what every profile is read from, used so far or not.
func (l *Loader) Sources() []string {
	dir := l.options.Dir
	var sources []string
	for _, name := range slices.Concat([]string{"config.toml", "profiles", connectedDir}, filesIn(dir, "profiles"), filesIn(dir, connectedDir)) {
		sources = append(sources, filepath.Join(dir, name))
	}
	for _, profile := range l.All() {
		sources = append(sources, profile.Sources...)
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// Refresh makes the next Get build its profile anew, after OwnPorts has changed.
func (l *Loader) Refresh() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entry := range l.loaded {
		entry.stale = true
	}
}

const (
	// quiet is how long files have to rest before they are believed. Half of a
	// file can be a valid policy that lacks its deny rules.
	quiet = 25 * time.Millisecond
	// patience is how long verdicts wait for that.
	patience = time.Second
)

// buildSettled gives up on a file that keeps changing. From then on it tries
// once at a time, and seldom enough to hold verdicts up a tenth of the time.
func (l *Loader) buildSettled(name key, old *loaded) *loaded {
	for first := time.Now(); ; {
		began := time.Now()
		profile, read, err := l.build(name)
		// A file that is missing may be in the middle of an editor's save.
		if old != nil || slices.ContainsFunc(read.stamps, stamp.fresh) {
			time.Sleep(quiet)
		}
		restless := changed(read.stamps)
		if restless == "" {
			return &loaded{good: profile, err: err, sources: read, othersSeen: began}
		}
		if began.Sub(first) >= patience || old != nil && !old.retry.IsZero() {
			return &loaded{
				err:   fmt.Errorf("%s keeps changing, so it may not be whole; stop what writes to it, or have that rename a finished file into place", restless),
				retry: time.Now().Add(9 * time.Since(began)),
			}
		}
	}
}

// Check reads config.toml and each of the owner's profiles, and returns the first mistake.
func (l *Loader) Check() error {
	for _, name := range append([]string{""}, ownNames(l.options.Dir)...) {
		if _, err := l.Get(name); err != nil {
			return err
		}
	}
	return nil
}
