package cell

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
)

const selfExe = "/proc/self/exe"

// program is the running binary, in the forms that cells need.
type program struct {
	installed string // where the owner runs it from
	kept      string // a name that stays valid when an upgrade replaces that
	exec      string // what to execute for an init
	file      *os.File
}

func keepProgram(dir string) (p program, err error) {
	p = program{kept: filepath.Join(dir, "gatehouse"), exec: selfExe}
	if p.installed, err = os.Executable(); err != nil {
		return p, err
	}
	running, err := os.Stat(selfExe)
	if err != nil {
		return p, err
	}
	public := running.Mode()&0o005 == 0o005
	if public && os.Link(p.installed, p.kept) == nil {
		if linked, err := os.Stat(p.kept); err == nil && os.SameFile(running, linked) {
			return p, nil
		}
		_ = os.Remove(p.kept)
	}
	if err := copyProgram(p.kept); err != nil || public || os.Geteuid() != 0 {
		return p, err
	}
	// Root's cells run under another id, which may execute only the copy.
	// The descriptor must not be one that launch fills with something else.
	for p.file == nil || p.file.Fd() <= linkFD {
		if p.file, err = os.Open(p.kept); err != nil {
			return p, err
		}
	}
	p.exec = "/proc/self/fd/" + strconv.Itoa(int(p.file.Fd()))
	return p, nil
}

func copyProgram(to string) error {
	in, err := os.Open(selfExe)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	defer out.Close()
	if _, err := io.Copy(out, in); err != nil {
		return err
	}
	return out.Chmod(0o555)
}
