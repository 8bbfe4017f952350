package cell

import (
	"os"
	"testing"
)

func waitingParent(t *testing.T, h *Host, spec Spec, first string) task {
	k := start(t, h, script(spec, first+`; echo ready; cat`))
	k.ready()
	return k
}

func TestASubTaskHasNoMoreThanItsParent(t *testing.T) {
	h := newHost(t, Options{})
	private := project(t, `echo dummy >file`).Dir
	spec := project(t, `mkdir a b ro; echo dummy >a/.env; echo shown >a/file; touch a/.envrc`)
	spec.Read = []string{spec.Dir + "/ro"}
	parent := waitingParent(t, h, spec, `ln -s `+private+` link; ln -s /proc/1/root up`)
	sub := func(read, write string) Spec {
		s := Spec{Parent: parent.Cell, Dir: spec.Dir}
		if read != "" {
			s.Read = []string{read}
		}
		if write != "" {
			s.Write = []string{write}
		}
		return s
	}
	equal(t, sh(t, h, sub("", spec.Dir+"/a"), `ls; cat a/.env a/file; touch a/new; touch a/.envrc 2>/dev/null || echo refused`), "a\nshown\nrefused")
	equal(t, exists(spec.Dir+"/a/new"), true)
	equal(t, sh(t, h, sub(spec.Dir, ""), `touch b/new 2>/dev/null || echo refused; cat link/file 2>/dev/null || echo absent`), "refused\nabsent")
	equal(t, sh(t, h, sub("", spec.Dir), `touch ro/new 2>/dev/null || echo refused`), "refused")
	hiding := sub(spec.Dir, "")
	hiding.Hide = []string{"file"}
	equal(t, sh(t, h, hiding, `cat a/file`), "")

	hiding.Read, hiding.Hide = []string{spec.Dir + "/a/file", spec.Dir + "/b"}, []string{spec.Dir + "/a"}
	equal(t, sh(t, h, hiding, `ls`), "b")
	equal(t, sh(t, h, Spec{Parent: parent.Cell, Dir: spec.Dir + "/ro", Write: spec.Read}, `touch new 2>/dev/null || echo refused`), "refused")
	equal(t, sh(t, h, Spec{Parent: parent.Cell, Dir: "/", Write: []string{"/"}}, `test -e `+spec.Dir+` || echo absent`), "absent")

	refused(t, h, sub(private, ""), "no such file")
	refused(t, h, sub(spec.Dir+"/link/file", ""), "no such file")
	refused(t, h, sub(spec.Dir+"/up/proc", ""), "a cell has its own")
	refused(t, h, sub("", spec.Dir+"/ro"), "read-only")
	refused(t, h, sub("/proc/1", ""), "a cell has its own")
	refused(t, h, Spec{Parent: parent.Cell, NestedNamespaces: true}, "a sub-task cannot")
	refused(t, h, Spec{Parent: parent.Cell, Home: private}, "a sub-task cannot")
	refused(t, h, Spec{Parent: parent.Cell, Rootfs: private}, "a sub-task cannot")
	equal(t, sh(t, h, Spec{Parent: parent.Cell, CallerEnv: []string{"HOME=" + private, "PATH=" + private}}, `test -e `+private+` || echo absent`), "absent")
}

func TestASubTaskEndsWithItsParentAndSharesItsLimits(t *testing.T) {
	needCgroups(t)
	h := newHost(t, Options{})
	parent := waitingParent(t, h, Spec{Limits: Limits{Memory: 64 << 20}}, `:`)
	_, exit := start(t, h, helper(Spec{Parent: parent.Cell, Limits: Limits{Memory: 1 << 30}}, "allocate", "200")).finish()
	equal(t, exit.Code, codeKilled)

	sub := start(t, h, script(Spec{Parent: parent.Cell}, `sleep 1000`))
	parent.finish()
	equal(t, sub.Wait().Code, codeKilled)
	refused(t, h, Spec{Parent: parent.Cell}, "")
}

func TestASubTaskWritesToItsParentsLayer(t *testing.T) {
	h := newHost(t, Options{})
	spec := project(t, `mkdir old; touch old/file`)
	spec.CopyOnWrite = true
	parent := waitingParent(t, h, spec, `echo parent >file`)
	equal(t, sh(t, h, Spec{Parent: parent.Cell, Dir: spec.Dir, Write: spec.Write}, `cat file; touch new; perl -e 'rename "old", "moved" or die $!'`), "parent")
	_, exit := parent.finish()
	equal(t, outside(t, spec.Dir, `ls`), "old")
	equal(t, exit.Changes != "", true)
}

func TestAPipelineOfStagesWithTheirOwnRights(t *testing.T) {
	h := newHost(t, Options{})
	private := project(t, `printf 'a\nb\n' >list`).Dir
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	reader, err := h.Create(script(Spec{Read: []string{private}, Stdout: w}, `wc -l <`+private+`/list`))
	must(t, err)
	must(t, w.Close())
	must(t, reader.Start())
	equal(t, reader.Wait().Code, 0)
	sender, err := h.Create(script(Spec{Stdin: r}, `test ! -e `+private+`; read count; exit $count`))
	must(t, err)
	must(t, sender.Start())
	equal(t, sender.Wait().Code, 2)
}
