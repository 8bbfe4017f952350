package cell

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/gatehouse/gatehouse/internal/paths"
)

// Private lists the mounts through which the cell sees the Spec's private
// paths. Every open of something private is an open on or below one of them.
func (c *Cell) Private() []string { return c.plan.private }

// InitPID is the host's id of the cell's PID 1, whose view is the cell's.
func (c *Cell) InitPID() int { return c.os.Pid }

// Reach is what an outermost cell shares with the host, by real paths.
type Reach struct {
	// Read includes Write.
	Read, Write []string
	// Own are the saved home and the root, which the cell sees in other places
	// than the host does. They are writable.
	Own []string
}

// Reach says what the cell shares with the host.
func (c *Cell) Reach() Reach {
	p := c.plan
	reach := Reach{Read: p.roots()}
	for _, g := range p.grants {
		if g.Writable {
			reach.Write = append(reach.Write, g.Path)
		}
	}
	for _, own := range []string{p.spec.Home, p.spec.Rootfs} {
		if r, err := resolve(own); err == nil {
			reach.Own = append(reach.Own, r.real)
		}
	}
	return reach
}

// roots are the host's trees that the cell sees in their own places.
func (p *plan) roots() []string {
	roots := slices.Clone(p.tools.folders)
	for _, g := range p.grants {
		roots = append(roots, g.Path)
	}
	if p.spec.Rootfs == "" {
		roots = append(roots, p.host.prepared.System...)
	}
	return roots
}

// mountPrivate makes each private path that the cell can see a mount of its
// own, which can be watched and cannot be renamed.
func (p *plan) mountPrivate() {
	if len(p.spec.Private) == 0 {
		return
	}
	roots := p.roots()
	for _, path := range p.spec.Private {
		for _, root := range roots {
			if paths.Within(root, path) {
				p.private = append(p.private, root)
			}
		}
		if !paths.WithinAny(path, roots) || paths.WithinAny(path, p.private) || p.hides(path) {
			continue
		}
		// A mark can outlive its folder. A link leads to something that is or is not private by itself.
		if r, err := resolve(path); err == nil && r.real == path {
			p.private = append(p.private, path)
			p.add(mount{Kind: mountPin, Path: path})
			p.pinWay(filepath.Dir(path))
		} else if os.IsPermission(err) {
			p.private = append(p.private, path) // which then cannot be watched
		}
	}
	slices.Sort(p.private)
	p.private = slices.Compact(p.private)
}

// hides reports whether a path is covered, with nothing granted below it.
func (p *plan) hides(path string) bool {
	return slices.ContainsFunc(p.mounts, func(m mount) bool {
		grant, _ := p.grantOf(path)
		return m.Kind == mountHide && paths.Within(path, m.Path) && (m.Path == grant.Path || !paths.Within(grant.Path, m.Path))
	})
}
