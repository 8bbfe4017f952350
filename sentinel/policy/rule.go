package policy

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Verdict is what becomes of an action.
type Verdict string

// The verdicts.
const (
	Allow Verdict = "allow"
	Ask   Verdict = "ask"
	Deny  Verdict = "deny"
)

// Rule is one [[rule]] of the owner's. Every condition that is set must hold.
type Rule struct {
	Host    HostPattern
	Methods []string
	// Path is a pattern in which * stays within a segment and ** does not.
	Path string
	// Tool is a name, or a pattern such as "mail.*".
	Tool string

	Then Verdict
	// Tainted makes an allow rule hold for tainted tasks too.
	Tainted bool
	// Trusted lets the destination receive anything.
	Trusted bool

	// Source is the file and line, for explanations.
	Source string
}

// matches errs on the side of the owner: an allow rule has to fit for certain,
// while an ask or deny rule fits whenever it might.
func (r *Rule) matches(a *Action) bool {
	if r.Tool != "" && !MatchTool(r.Tool, a.Tool) {
		return false
	}
	if r.Host.IsZero() {
		return true
	}
	if a.Host == "" {
		return false
	}
	if r.Then == Allow {
		return r.certainlyFits(a)
	}
	return r.mightFit(a)
}

func (r *Rule) certainlyFits(a *Action) bool {
	if !r.Host.Match(a.Host, a.Port) {
		return false
	}
	if a.Protocol == TCP {
		return r.Host.Port != 0 && r.Methods == nil && r.Path == ""
	}
	if r.Methods != nil && !slices.Contains(r.Methods, a.Method) {
		return false
	}
	if r.Path == "" {
		return true
	}
	// Servers differ in how they read a path, so both readings have to fit.
	loose := looseReading(a.Path)
	return doublestar.MatchUnvalidated(r.Path, path.Clean("/"+loose)) && !climbs(loose) &&
		(doublestar.MatchUnvalidated(r.Path, a.Path) || doublestar.MatchUnvalidated(r.Path, loose))
}

func (r *Rule) mightFit(a *Action) bool {
	if !r.Host.matchName(a.Host) || r.Host.Port != 0 && r.Host.Port != a.Port {
		return false
	}
	if a.Protocol == TCP {
		return true
	}
	if r.Methods != nil && !slices.Contains(r.Methods, strings.ToUpper(a.Method)) {
		return false
	}
	if r.Path == "" {
		return true
	}
	pattern, loose := strings.ToLower(r.Path), strings.ToLower(looseReading(a.Path))
	return climbs(loose) || doublestar.MatchUnvalidated(pattern, strings.ToLower(a.Path)) ||
		doublestar.MatchUnvalidated(path.Clean(pattern), path.Clean("/"+loose))
}

// looseReading is a path as the most forgiving server would read it: unescaped
// twice, with backslashes for slashes, and without ;parameters.
func looseReading(wire string) string {
	if !strings.ContainsAny(wire, `%\;`) {
		return wire
	}
	for range 2 {
		if plain, err := url.PathUnescape(wire); err == nil {
			wire = plain
		}
	}
	segments := strings.Split(strings.ReplaceAll(wire, `\`, "/"), "/")
	for i := range segments {
		segments[i], _, _ = strings.Cut(segments[i], ";")
	}
	return strings.Join(segments, "/")
}

func climbs(p string) bool { return strings.Contains(p, "/../") || strings.HasSuffix(p, "/..") }

// MatchTool reports whether a pattern such as "mail.*" covers a tool.
func MatchTool(pattern, tool string) bool {
	ok, _ := path.Match(pattern, tool) // patterns are checked when they are read
	return ok && tool != ""
}
