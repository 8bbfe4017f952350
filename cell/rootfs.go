package cell

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gatehouse/gatehouse/internal/paths"
)

const aptSettings = ownDir + "/apt.conf"

func (p *plan) findRootfs() error {
	if p.spec.Rootfs == "" {
		return nil
	}
	r, err := resolve(p.spec.Rootfs)
	if err == nil {
		_, err = os.Lstat(filepath.Join(r.real, "usr/bin"))
	}
	if err != nil {
		return fmt.Errorf("%q is not a root file system; make one with debootstrap", p.spec.Rootfs)
	}
	own := slices.Concat([]string{p.host.program.installed}, p.homes)
	for _, f := range p.host.forbidden {
		own = append(own, f.steps...)
	}
	if p.host.forbids(r.real) || slices.ContainsFunc(own, func(path string) bool { return paths.Within(path, r.real) }) {
		return fmt.Errorf("the root %q overlaps your home or Gatehouse's own files; use a folder of its own", p.spec.Rootfs)
	}
	if p.spec.CopyOnWrite {
		return fmt.Errorf("the root %q cannot be copy-on-write; copy it, or run without --cow", p.spec.Rootfs)
	}
	p.spec.Rootfs = r.real
	if err := clearSetID(r.real); err != nil {
		return fmt.Errorf("cannot clear the set-uid files in the root: %w", err)
	}
	return nil
}

// clearSetID takes the set-uid and set-gid bits off a root's programs. They do
// nothing in a cell, which could however rewrite such a program through a
// memory mapping, and leave it for another user of the host to run.
func clearSetID(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	const setID = fs.ModeSetuid | fs.ModeSetgid
	return filepath.WalkDir(dir, func(path string, e fs.DirEntry, unreadable error) error {
		if unreadable == nil && e.Type().IsRegular() {
			if info, err := e.Info(); err == nil && info.Mode()&setID != 0 {
				return root.Chmod(path[len(dir)+1:], info.Mode()&^setID)
			}
		}
		return nil
	})
}

// configureApt has apt trust what the rest of the cell trusts, and stay root:
// under an ordinary user's broker there is no other user to become.
func (p *plan) configureApt() {
	settings := "APT::Sandbox::User \"root\";\n"
	if bundle := lookup(p.spec.Env, "SSL_CERT_FILE"); bundle != "" && !strings.ContainsAny(bundle, "\"\n") {
		settings += "Acquire::https::CAInfo \"" + bundle + "\";\n"
	}
	p.add(mount{Kind: mountFile, Path: aptSettings, Data: settings})
	p.spec.Env = append([]string{"APT_CONFIG=" + aptSettings}, p.spec.Env...)
}
