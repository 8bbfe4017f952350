package cell

import (
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOutputFilesCanBeOpenedByName(t *testing.T) {
	h, dir := newHost(t, Options{}), t.TempDir()
	create := func(name string) *os.File {
		f, err := os.OpenFile(dir+name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		must(t, err)
		t.Cleanup(func() { _ = f.Close() })
		return f
	}
	run := func(stdout, stderr *os.File, text string) Exit {
		c, err := h.Create(script(Spec{Stdout: stdout, Stderr: stderr}, text))
		must(t, err)
		must(t, c.Start())
		return c.Wait()
	}
	equal(t, run(create("/out"), create("/err"), `echo one >/dev/stdout; echo two >/dev/stderr`).Code, 0)
	equal(t, readFile(t, dir+"/out")+readFile(t, dir+"/err"), "one\ntwo\n")

	both := create("/both")
	equal(t, run(both, both, `for i in $(seq 500); do echo a; echo b >>/dev/stderr; done; head -c 3000000 /dev/zero`).Code, 0)
	equal(t, readFile(t, dir+"/both") == strings.Repeat("a\nb\n", 500)+strings.Repeat("\x00", 3000000), true)

	readOnly, err := os.Open(dir + "/out")
	must(t, err)
	defer readOnly.Close()
	equal(t, run(readOnly, nil, `echo lost`).Code != 0, true)
}

func TestUmask(t *testing.T) {
	h := newHost(t, Options{})
	equal(t, sh(t, h, Spec{}, `umask`), "0022")
	equal(t, sh(t, h, Spec{Umask: new(0o077)}, `umask`), "0077")
	equal(t, sh(t, h, Spec{Umask: new(0)}, `umask`), "0000")
}

func TestAnInputFileCannotBeEmptied(t *testing.T) {
	for _, version := range []int{landlockRefer, landlockVersion()} {
		h, file := newHost(t, Options{}), project(t, `echo first second >input; chmod 666 input`).Dir+"/input"
		h.prepared.Landlock = version
		input, err := os.Open(file)
		must(t, err)
		defer input.Close()
		_, err = input.Read(make([]byte, len("first ")))
		must(t, err)
		must(t, h.try(script(Spec{Stdin: input}, `test "$(cat)" = second; perl -e 'truncate "/dev/stdin", 0'`)))
		equal(t, readFile(t, file), "first second\n")
	}
}

func TestAStreamOpensNoWayToACoveredFile(t *testing.T) {
	h := newHost(t, Options{})
	spec := project(t, `mkdir docs; for f in .env .envrc docs/a; do echo old >$f; chmod 666 $f; done`)
	spec.Read = []string{spec.Dir + "/docs"}
	open := func(name string, flags int) *os.File { return openStream(t, spec.Dir+name, flags) }
	for _, name := range []string{"/.env", "/.envrc", "/docs/a"} {
		spec.Stdin = open(name, os.O_RDONLY)
		must(t, h.try(script(spec, `test "$(cat)" = old; (echo new >/dev/stdin) || :`)))
		equal(t, readFile(t, spec.Dir+name), "old\n")
	}

	spec.Stdin, spec.Stdout, spec.Limits.Disk = nil, open("/.env", os.O_WRONLY|os.O_APPEND), 1<<20 // the limit, or root's would spool anyway
	must(t, h.try(script(spec, `echo new >/dev/stdout`)))
	equal(t, readFile(t, spec.Dir+"/.env"), "old\nnew\n")
}

func openStream(t *testing.T, path string, flags int) *os.File {
	f, err := os.OpenFile(path, flags, 0o666)
	must(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func TestAStreamsFileKeepsItsModeAndTimes(t *testing.T) {
	h := newHost(t, Options{})
	for _, layered := range []bool{false, true} {
		spec := project(t, `echo text >in; touch out; chmod 666 in out; touch -d @1000 in out`)
		dir := spec.Dir
		if spec.CopyOnWrite = layered; !layered {
			spec.Write = nil
		}
		spec.Stdin, spec.Stdout = openStream(t, dir+"/in", os.O_RDONLY), openStream(t, dir+"/out", os.O_WRONLY)
		spec.Limits.Disk = 1 << 20 // or root's would spool anyway
		must(t, h.try(script(spec, `for f in /dev/stdin /dev/stdout; do chmod 777 $f || :; touch -c $f || :; done`)))
		equal(t, outside(t, dir, `stat -c '%a %Y' in out`), "666 1000\n666 1000")
	}
}

func TestAnInputFileIsReadAsOutside(t *testing.T) {
	h, dir := newHost(t, Options{}), project(t, `printf '1\n2\n3\n' >in; chmod 600 in`).Dir
	input := openStream(t, dir+"/in", os.O_RDONLY)
	must(t, h.try(script(Spec{Stdin: input}, `test -f /dev/stdin; test "$(tail -n 1 /dev/stdin)" = 3`)))
	for _, line := range []string{"1", "2"} {
		must(t, h.try(script(Spec{Stdin: input}, `read line; test $line = `+line)))
	}
	expect(t, input, "3\n")

	// What its path no longer leads to comes through a pipe.
	input = openStream(t, dir+"/in", os.O_RDONLY)
	outside(t, dir, `ln in kept; rm in; echo other >'in (deleted)'`)
	must(t, h.try(script(Spec{Stdin: input}, `test -p /dev/stdin; test "$(xargs)" = '1 2 3'`)))
}

func TestTheDiskLimitHoldsForASpooledFile(t *testing.T) {
	h, file := newHost(t, Options{}), t.TempDir()+"/out"
	c, err := h.Create(script(Spec{Stdout: openStream(t, file, os.O_WRONLY|os.O_CREATE), Limits: Limits{Disk: 1 << 20}}, `head -c 2000000 /dev/zero`))
	must(t, err)
	must(t, c.Start())
	contains(t, c.Wait().Reason, "disk limit")
	equal(t, len(readFile(t, file)), 1<<20)
}

func TestTheBrokerWritesNoFileForASubTask(t *testing.T) {
	h, spec := newHost(t, Options{}), project(t, `touch out`)
	spec.Parent = waitingParent(t, h, spec, ":").Cell
	spec.Stdout = openStream(t, spec.Dir+"/out", os.O_WRONLY)
	must(t, h.try(script(spec, `test -f /dev/stdout`)))
	spec.Hide = []string{"out"}
	refused(t, h, spec, "put cat in between")
}

func TestOnlyTheBrokersOwnPipesAreMadeBlocking(t *testing.T) {
	own, other, err := os.Pipe()
	must(t, err)
	var ends [2]int
	must(t, unix.Pipe2(ends[:], unix.O_NONBLOCK|unix.O_CLOEXEC))
	callers := os.NewFile(uintptr(ends[1]), "the caller's")
	s, err := openStreams(Spec{Stdin: own, Stdout: callers})
	must(t, errors.Join(err, own.Close(), other.Close(), callers.Close(), unix.Close(ends[0])))
	defer closeAll(s.fds)
	for i, want := range []int{0, unix.O_NONBLOCK} {
		flags, err := unix.FcntlInt(uintptr(s.fds[i]), unix.F_GETFL, 0)
		must(t, err)
		equal(t, flags&unix.O_NONBLOCK, want)
	}
}
