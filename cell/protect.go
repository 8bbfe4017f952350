package cell

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/cell/internal/guard"
	"github.com/gatehouse/gatehouse/cell/internal/survey"
	"github.com/gatehouse/gatehouse/internal/paths"
)

// guardFolders looks through the granted folders for what to hide and freeze.
// A sub-task's arrive covered, so only its own patterns are looked for.
func (p *plan) guardFolders() error {
	// An absolute pattern may name something in a system folder or a toolchain, which are not looked through.
	for _, path := range p.patterns.Absolute() {
		p.coverLinked(guard.Covered{Path: path, Cover: guard.Hide})
	}
	if len(p.grants) == 0 || p.spec.Parent != nil && len(p.patterns) == 0 {
		return nil
	}
	fds, err := p.openGrants()
	if err != nil {
		return err
	}
	shared := p.guardSettings(fds)
	for i, fd := range fds {
		if !isFolder(fd) {
			_ = unix.Close(fd)
			continue
		}
		g := shared
		g.Path, g.Skip = p.grants[i].Path, maps.Clone(shared.Skip)
		g.Layered = p.writes(g.Path) && p.spec.CopyOnWrite
		g.Writable = p.writes(g.Path) && !g.Layered
		g.GitFolder = p.linked[g.Path].gitFolder
		g.Open(fd, p.patterns, &p.host.surveys)
		p.guards = append(p.guards, &g)
	}
	for _, g := range p.guards {
		found, err := g.Inspect(p.spec.Parent == nil, p.named)
		if err != nil {
			return err
		}
		p.applyFindings(found)
		if g.Layered {
			p.layers.Remember(g.Path, found.Tree)
		}
	}
	return nil
}

// freeze serves Spec.Frozen, and keeps the system's programs as they are: the
// broker runs some, such as runsc, and so do the owner and the workers. It
// outweighs even a grant of the path itself, or of one below it.
func (p *plan) freeze() {
	frozen := p.spec.Frozen
	if slices.ContainsFunc(p.grants, func(g source) bool { return g.Writable && paths.Overlaps(g.Path, p.host.prepared.System) }) {
		frozen = slices.Concat(frozen, systemPrograms())
	}
	for _, path := range frozen {
		r, err := resolve(path)
		p.coverRoute(r, err, guard.Freeze)
		for _, granted := range p.named {
			if err == nil && paths.Within(granted, r.real) && p.writes(granted) {
				p.addStray(mount{Kind: mountFreeze, Path: granted})
				p.pinWay(filepath.Dir(granted))
			}
		}
	}
}

// parsePatterns adds, to a pattern that names a path outright, the path to which that leads.
func (p *plan) parsePatterns() (err error) {
	p.patterns, err = guard.ParsePatterns(p.expandHome(p.spec.Hide...))
	for _, path := range p.patterns.Absolute() {
		if r, err := resolve(path); err == nil && r.real != path {
			p.patterns = p.patterns.With(r.real)
		}
	}
	return err
}

// hiddenWhole reports whether a grant is to be left out because a pattern hides it.
func (p *plan) hiddenWhole(path, realPath string) bool {
	hidden := p.patterns.Covers(path) || p.patterns.Covers(realPath)
	if hidden && p.spec.Parent == nil {
		p.notices = append(p.notices, fmt.Sprintf("%q is both granted and hidden, so the task does not get it; drop one of the two", path))
	}
	return hidden
}

func (p *plan) expandHome(patterns ...string) []string {
	var expanded []string
	for _, pattern := range patterns {
		rest, inHome := strings.CutPrefix(pattern, "~/")
		if !inHome {
			expanded = append(expanded, pattern)
			continue
		}
		for _, home := range p.homes {
			expanded = append(expanded, home+"/"+rest)
		}
	}
	return expanded
}

func (p *plan) openGrants() ([]int, error) {
	if parent := p.spec.Parent; parent != nil {
		return parent.call(request{Clone: p.grants})
	}
	return cloneEach(p.grants, func(s source) (int, error) { return openExact(s.Path) })
}

// guardSettings are those that all of the cell's folders share.
func (p *plan) guardSettings(grants []int) guard.Folder {
	g := guard.Folder{Skip: map[survey.ID]bool{}, HideSockets: p.host.prepared.Landlock < landlockSockets}
	var st unix.Stat_t
	for i, grant := range p.grants {
		if unix.Fstat(grants[i], &st) == nil {
			g.Skip[survey.IDOf(&st)] = true // it has a guard of its own
		}
		if grant.Writable {
			g.Swept = append(g.Swept, grant.Path)
		}
	}
	for _, f := range p.host.forbidden {
		if p.shows(f.real) {
			g.Unswept = append(g.Unswept, f.real)
		}
	}
	for _, home := range p.homes {
		if p.shows(home) && unix.Stat(home, &st) == nil {
			g.Homes = append(g.Homes, survey.IDOf(&st))
			g.Unswept = append(g.Unswept, p.dotFolders(home)...)
			p.pinWay(home)
		}
	}
	for _, path := range g.Unswept {
		if unix.Lstat(path, &st) == nil {
			g.Skip[survey.IDOf(&st)] = true
		}
	}
	return g
}

// dotFolders are hidden whole, and large, so they are not looked into.
func (p *plan) dotFolders(home string) (folders []string) {
	entries, _ := os.ReadDir(home)
	for _, e := range entries {
		if path := filepath.Join(home, e.Name()); e.IsDir() && strings.HasPrefix(e.Name(), ".") && !slices.Contains(p.named, path) {
			folders = append(folders, path)
		}
	}
	return folders
}

// pinWay pins a path and the folders above it, as far as the cell could rename them.
func (p *plan) pinWay(path string) {
	for ; path != "/"; path = filepath.Dir(path) {
		p.pin([]string{path})
	}
}

func (p *plan) applyFindings(found guard.Findings) {
	for _, c := range found.Covers {
		if c.Cover == guard.Hide && slices.Contains(p.tools.folders, c.Path) {
			continue // a toolchain is mounted there, read-only
		}
		p.add(coverMount(c))
		if c.Cover == guard.Hide {
			p.ignore(filepath.Base(c.Path))
		}
	}
	for _, c := range found.Linked {
		for _, path := range p.expandHome(c.Path) {
			p.coverLinked(guard.Covered{Path: path, Cover: c.Cover})
		}
	}
	p.watch = append(p.watch, found.Watch...)
}

// coverLinked covers whatever a path leads to, if the cell can see that.
func (p *plan) coverLinked(c guard.Covered) {
	r, err := resolve(c.Path)
	p.coverRoute(r, err, c.Cover)
}

// coverRoute takes what resolve has returned.
func (p *plan) coverRoute(r route, err error, cover guard.Cover) {
	if errors.Is(err, unix.ENOENT) && cover != guard.Hide {
		if p.host.forbids(r.real) {
			return
		}
		p.keepAbsent(r.real)
		p.pin(r.steps[:len(r.steps)-1])
	}
	if err != nil || p.host.forbids(r.real) || slices.Contains(p.named, r.real) {
		return
	}
	if cover == guard.Hide && p.shows(r.real) || p.writes(r.real) {
		p.addStray(coverMount(guard.Covered{Path: r.real, Cover: cover}))
		p.pin(r.steps[:len(r.steps)-1])
	}
}

func (p *plan) keepAbsent(path string) {
	grant, _ := p.grantOf(path)
	for _, g := range p.swept() {
		if g.Path == grant.Path {
			g.Absent = append(g.Absent, path)
		}
	}
}

func coverMount(c guard.Covered) mount {
	kinds := [...]mountKind{guard.Pin: mountPin, guard.Freeze: mountFreeze, guard.Hide: mountHide}
	return mount{Kind: kinds[c.Cover], Path: c.Path}
}

// swept returns the guards of the folders in which new files need judging.
func (p *plan) swept() []*guard.Folder {
	return slices.DeleteFunc(slices.Clone(p.guards), func(g *guard.Folder) bool { return !g.Writable })
}

func (p *plan) close() {
	for _, g := range p.guards {
		g.Close()
	}
	p.guards = nil
}
