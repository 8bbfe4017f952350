// Package config reads the owner's config.toml and profiles. It reads nothing
// else: a project's own files never widen policy.
package config

import (
	"embed"
	"log/slog"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/gatehouse/gatehouse/sentinel/policy"
)

//go:embed presets/*.toml
var presets embed.FS

// Profile is config.toml with, if it has a name, profiles/NAME.toml on top.
type Profile struct {
	Policy *policy.Policy
	// Secrets names the credentials whose surrogates a task gets.
	Secrets []string
	// Read, Write and Private are absolute paths, and Hide are patterns.
	Read, Write, Private, Hide []string
	// PerProcess lets a process that is provably clean keep its allowances.
	PerProcess bool
	// Monitor records what tasks start, open and are refused, where eBPF can.
	Monitor bool
	// Chromium is the browser's path, or "" to look for it.
	Chromium string
	// CardWindow is how long a card may be used after it is issued.
	CardWindow time.Duration
}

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
	options Options
	mu      sync.Mutex
	loaded  map[string]*loaded
}

type loaded struct {
	good   *Profile
	err    error
	stamps []stamp
}

// NewLoader reads nothing yet.
func NewLoader(options Options) *Loader {
	return &Loader{options: options, loaded: map[string]*loaded{}}
}

// Get returns a profile; "" is config.toml alone. After a bad edit it returns
// both the error and the last good profile, if there ever was one.
func (l *Loader) Get(name string) (*Profile, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := l.loaded[name]
	if entry != nil && !changed(entry.stamps) {
		return entry.good, entry.err
	}
	profile, stamps, err := l.buildSettled(name)
	switch {
	case err == nil:
	case entry == nil:
		return nil, err
	default:
		profile = entry.good
		slog.Warn("the old policy stays in force", "error", err)
	}
	l.loaded[name] = &loaded{profile, err, stamps}
	return profile, err
}

// Refresh makes the next Get build its profile anew, after OwnPorts has changed.
func (l *Loader) Refresh() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, entry := range l.loaded {
		entry.stamps = []stamp{{size: -1}}
	}
}

// quiet is how long files have to rest before they are believed. Half of a
// file can be a valid policy that lacks its deny rules.
const quiet = 25 * time.Millisecond

func (l *Loader) buildSettled(name string) (*Profile, []stamp, error) {
	for {
		profile, stamps, err := build(&l.options, name)
		// A file that is missing may be in the middle of an editor's save.
		if l.loaded[name] != nil || slices.ContainsFunc(stamps, stamp.fresh) {
			time.Sleep(quiet)
		}
		if !changed(stamps) {
			return profile, stamps, err
		}
	}
}

// stamp tells one version of a file from another.
type stamp struct {
	path    string
	inode   uint64
	size    int64
	changed syscall.Timespec
}

func stampOf(path string) stamp {
	var stat syscall.Stat_t
	_ = syscall.Stat(path, &stat) // a missing file has the zero stamp
	return stamp{path, stat.Ino, stat.Size, stat.Ctim}
}

func (s stamp) fresh() bool { return time.Since(time.Unix(s.changed.Unix())).Abs() < quiet }

func changed(stamps []stamp) bool {
	return slices.ContainsFunc(stamps, func(s stamp) bool { return stampOf(s.path) != s })
}
