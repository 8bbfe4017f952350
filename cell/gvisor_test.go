package cell

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestGVisorGrantsFollowNoLink(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(dir+"/system/programs", 0o755))
	must(t, os.Symlink("system", dir+"/swapped"))
	in := &cellInit{task: &arrangement{Runsc: []string{"runsc"}}}
	if err := in.mountTree(mount{Path: dir + "/swapped/programs"}, -1); !errors.Is(err, unix.ELOOP) {
		t.Errorf("the link was not refused: %v", err)
	}
}

func TestGVisorSubTaskKeepsItsParentsRunsc(t *testing.T) {
	parent := &Cell{plan: &plan{spec: Spec{GVisor: true}, runsc: []string{"/usr/bin/the-parents"}}}
	p := &plan{host: &Host{prepared: newPreparation(identity{}, nil)}, spec: Spec{Parent: parent}}
	if must(t, p.planRunsc()); !p.spec.GVisor || !slices.Equal(p.runsc, parent.plan.runsc) {
		t.Errorf("the sub-task runs %q", p.runsc)
	}
}

func TestNoTaskCanReplaceTheSystemsPrograms(t *testing.T) {
	for grant, want := range map[string]string{"/usr/local": "/usr/local/bin", "/usr/bin": "/usr/bin", "/usr/lib/apt": "/usr/lib/apt", "/usr": "/usr/lib"} {
		p := &plan{host: &Host{prepared: newPreparation(identity{}, nil)}, grants: []source{{Path: grant, Writable: true}}, named: []string{grant}}
		if p.freeze(); !slices.Contains(p.mounts, mount{Kind: mountFreeze, Path: want}) {
			t.Errorf("%s stays writable: %v", want, p.mounts)
		}
	}
}

func TestAPauseLeavesEveryThreadOfAStubAlone(t *testing.T) {
	const freezer = 7
	kernel := []thread{{process: 10, id: 10, siblings: 2, tracer: freezer}, {process: 10, id: 11, siblings: 2}}
	stubs := []thread{{process: 20, id: 20, siblings: 2, tracer: 11}, {process: 20, id: 21, siblings: 2}, {process: 30, id: 30, siblings: 1}}
	if got := withoutStubs(slices.Concat(kernel, stubs)); !slices.Equal(got, kernel) {
		t.Errorf("it would hold %+v", got)
	}
}

func TestARunscThatHangsIsGivenUpOn(t *testing.T) {
	dir := project(t, `printf '#!/bin/sh\nexec sleep 1000\n' >runsc; chmod +x runsc`).Dir
	_, err := runscCommand(dir+"/runsc", 10*time.Millisecond)
	contains(t, fmt.Sprint(err), "did not answer")
}
