package changes

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"unicode"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/internal/visible"
)

// maxShown is the size of the largest file whose lines are compared.
const maxShown = 4 << 20

// Diff writes the changes as text for a terminal: a line for each, and a
// unified diff for each text file. Control characters are spelled out. It
// returns all the changes, even if w takes only some.
func (s *Set) Diff(w io.Writer) (changes []Change, err error) {
	err = s.inspect(unix.LOCK_SH, func(found []Change) error {
		changes = found
		for _, c := range changes {
			if _, err := io.WriteString(w, c.String()+"\n"+visible.Text(escaped(c.lines()))); err != nil {
				return err
			}
		}
		return nil
	})
	return changes, err
}

// String describes the change in one line that is safe for a terminal.
func (c Change) String() string {
	line := string(c.Kind) + " " + quoted(c.Path)
	if c.Folder {
		line += "/"
	}
	switch {
	case c.Kind == Skipped:
		line += " (not a file, a folder or a link)"
	case c.new != nil && c.new.Mode().Type() == fs.ModeSymlink:
		line += " (a symbolic link)"
	case c.new != nil && c.old != nil && c.new.Mode() != c.old.Mode():
		line += fmt.Sprintf(" (%v becomes %v)", c.old.Mode(), c.new.Mode())
	case c.Kind == Added && !c.Folder && c.new.Mode()&0o111 != 0:
		line += " (executable)"
	}
	if c.HostRuns {
		line += " [the host would run this by itself]"
	}
	if c.Conflict {
		line += " [conflict: you changed it too]"
	}
	return visible.Text(line)
}

func (c Change) lines() string {
	if c.Folder || c.Kind == Skipped {
		return ""
	}
	before, wasText := text(c.layer.host, c.name, c.old)
	after, isText := text(c.layer.upper, c.name, c.new)
	if !wasText || !isText {
		return "  (binary or large; not shown)\n"
	}
	name := quoted(c.name)
	return string(diff.Diff("a/"+name, before, "b/"+name, after))
}

func text(root *tree, name string, info fs.FileInfo) ([]byte, bool) {
	if info == nil {
		return nil, true
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := root.Readlink(name)
		return []byte("link to " + target + "\n"), err == nil
	}
	if !info.Mode().IsRegular() || info.Size() > maxShown {
		return nil, false
	}
	f, err := root.open(name)
	if err != nil {
		return nil, false
	}
	defer f.Close()
	content := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead)) // so that one read takes it all
	_, err = content.ReadFrom(io.LimitReader(f, maxShown))
	return content.Bytes(), err == nil && !bytes.Contains(content.Bytes(), []byte{0})
}

func quoted(name string) string {
	if q := strconv.Quote(name); q[1:len(q)-1] != name {
		return q
	}
	return name
}

// escaped shows control characters as source code has them, a line's carriage return too.
func escaped(s string) string {
	var out strings.Builder
	out.Grow(len(s))
	for _, r := range s {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}
