package cell

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/cell/changes"
	"github.com/gatehouse/gatehouse/cell/internal/guard"
	"github.com/gatehouse/gatehouse/internal/paths"
)

// A mount is one step in arranging a cell's files. Steps run from the
// shallowest path to the deepest, and on one path in the order of their kinds.
type mount struct {
	Kind     mountKind
	Path     string
	Writable bool
	Data     string

	from string // where a tree comes from, if not from Path; an overlay's layer
}

type mountKind uint8

const (
	mountTree    mountKind = iota // a granted file or folder
	mountOverlay                  // a granted folder under a copy-on-write layer
	mountEmpty                    // an empty, read-only folder, which may hold deeper mounts
	mountPin                      // may not be renamed or removed
	mountFreeze                   // may not be changed either
	mountHide                     // appears empty
	mountFile                     // a read-only file that holds Data
	mountLink                     // a symbolic link to Data, unless Path exists
)

// guards reports whether a mount keeps the cell from changing what is at its path.
func (m mount) guards() bool { return m.Kind == mountFreeze || m.Kind == mountHide }

// A plan is what a Spec comes to, once its paths have been looked up.
type plan struct {
	host    *Host
	spec    Spec
	grants  []source // shallowest first
	named   []string // the paths that the Spec grants
	tools   toolchains
	mounts  []mount
	dir     string
	env     []string
	notices []string
	private []string
	homes   []string // the owner's
	runsc   []string

	guards   []*guard.Folder
	watch    []string // folders in which a new name calls for a sweep
	ignored  []string // the names of hidden files, for git
	git      ownerGit
	linked   map[string]repository // by granted folder
	patterns guard.Patterns
	strays   []string // covered paths that no guard knows of
	renewed  []mount  // their covers, put back on every sweep in case the owner has replaced a file
	layers   *changes.Draft

	unseenWorktree string // the top of one that the working folder is in
}

func (p *plan) make() error {
	if p.dir = filepath.Clean(cmp.Or(p.spec.Dir, HomeDir)); !filepath.IsAbs(p.dir) {
		return fmt.Errorf("the working folder %q is not an absolute path", p.dir)
	}
	p.linked = map[string]repository{}
	p.findHomes()
	if err := inOrder(p.planRunsc, p.parsePatterns); err != nil {
		return err
	}
	steps := []func() error{p.findRootfs, p.findGrants, p.addHome}
	if p.spec.Parent != nil {
		steps = []func() error{p.inherit}
	}
	if err := inOrder(append(steps, p.mountGrants)...); err != nil {
		return err
	}
	p.buildEnvironment()
	p.protectOwnFiles()
	if err := p.guardFolders(); err != nil {
		return err
	}
	p.freeze()
	p.mountPrivate()
	p.addGitSettings()
	for path, text := range p.spec.Files {
		p.add(mount{Kind: mountFile, Path: path, Data: text})
	}
	p.order()
	for _, m := range slices.Backward(p.mounts) { // a path gets only the first of its covers back, which must be the strongest
		if m.guards() && slices.Contains(p.strays, m.Path) {
			p.renewed = append(p.renewed, m)
		}
	}
	return nil
}

func (p *plan) mountGrants() error {
	var layered []string
	for _, g := range p.grants {
		if p.writes(g.Path) && p.spec.CopyOnWrite {
			layered = append(layered, g.Path)
		} else {
			p.add(mount{Kind: mountTree, Path: g.Path, Writable: g.Writable})
		}
		// Or a task could move a read-only folder aside, and find it writable next time.
		p.pinWay(filepath.Dir(g.Path))
	}
	if layered == nil {
		return nil
	}
	var err error
	if p.layers, err = changes.Begin(p.host.opts.StateDir, p.spec.Command, layered); err != nil {
		return err
	}
	for i, path := range layered {
		p.add(mount{Kind: mountOverlay, Path: path, Writable: true, from: p.layers.Layer(i)})
	}
	return nil
}

func (p *plan) add(m mount) { p.mounts = append(p.mounts, m) }

// addStray adds a cover that no guard would put back.
func (p *plan) addStray(m mount) {
	p.add(m)
	p.strays, p.watch = append(p.strays, m.Path), append(p.watch, filepath.Dir(m.Path))
}

func (p *plan) addHome() error {
	if p.spec.Home == "" {
		return nil
	}
	if err := os.MkdirAll(p.spec.Home, 0o700); err != nil {
		return fmt.Errorf("cannot make the saved home: %w", err)
	}
	r, err := resolve(p.spec.Home)
	p.add(mount{Kind: mountTree, Path: HomeDir, Writable: true, from: r.real})
	return err
}

func (h *Host) forbids(path string) bool {
	return slices.ContainsFunc(h.forbidden, func(f route) bool { return paths.Within(path, f.real) })
}

// protectOwnFiles hides Gatehouse's folders and freezes its program wherever a
// grant or a system folder would show them, and pins the way to them.
func (p *plan) protectOwnFiles() {
	for _, f := range p.host.forbidden {
		if p.shows(f.real) {
			p.add(mount{Kind: mountHide, Path: f.real})
		}
		p.pin(f.steps)
	}
	if program := p.host.program.installed; p.writes(program) {
		if r, err := resolve(program); err == nil {
			p.addStray(mount{Kind: mountFreeze, Path: r.real})
			p.pin(r.steps)
		}
	}
}

func (p *plan) pin(paths []string) {
	for _, path := range paths {
		if p.writes(filepath.Dir(path)) {
			p.add(mount{Kind: mountPin, Path: path})
		}
	}
}

// grantOf returns the deepest grant that holds path.
func (p *plan) grantOf(path string) (source, bool) {
	for _, g := range slices.Backward(p.grants) {
		if paths.Within(path, g.Path) {
			return g, true
		}
	}
	return source{}, false
}

// writes reports whether this plan is the one that makes a host path writable.
// A sub-task's grants arrive with their protections on.
func (p *plan) writes(path string) bool {
	g, _ := p.grantOf(path)
	return g.Writable && p.spec.Parent == nil
}

// shows is as writes, for reading.
func (p *plan) shows(path string) bool {
	_, granted := p.grantOf(path)
	return granted && p.spec.Parent == nil || paths.WithinAny(path, p.tools.folders) ||
		p.spec.Rootfs == "" && paths.WithinAny(path, p.host.prepared.System)
}

// order sorts the mounts, and drops repeats and what a hidden folder makes moot.
func (p *plan) order() {
	slices.SortStableFunc(p.mounts, func(a, b mount) int {
		return cmp.Or(comparePaths(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind))
	})
	var enclosing []mount
	p.mounts = slices.DeleteFunc(slices.Compact(p.mounts), func(m mount) bool {
		for len(enclosing) > 0 && !paths.Within(m.Path, enclosing[len(enclosing)-1].Path) {
			enclosing = enclosing[:len(enclosing)-1]
		}
		covers := m.Kind >= mountPin && m.Kind <= mountHide
		if covers && len(enclosing) > 0 && enclosing[len(enclosing)-1].Kind == mountHide {
			return true
		}
		enclosing = append(enclosing, m)
		return false
	})
}

// comparePaths puts what is in a folder straight after that folder.
func comparePaths(a, b string) int {
	return strings.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}

// openTrees returns the mounts' trees, in their order.
func (p *plan) openTrees() ([]int, error) {
	var sources []source
	for _, m := range p.mounts {
		switch m.Kind {
		case mountTree:
			sources = append(sources, source{Path: cmp.Or(m.from, m.Path), Writable: m.Writable})
		case mountOverlay:
			sources = append(sources, source{Path: m.Path}, source{Path: m.from, Writable: true})
		}
	}
	if len(sources) == 0 {
		return nil, nil
	}
	if parent := p.spec.Parent; parent != nil {
		return parent.call(request{Clone: sources})
	}
	return p.host.view.clone(sources)
}
