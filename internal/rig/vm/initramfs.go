package vm

import (
	"bytes"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

//go:embed init
var initScript string

func writeInitramfs(to, cache string, given map[string]string, command []string) error {
	files := map[string]string{"/bin/busybox": filepath.Join(cache, "busybox")}
	modules, err := os.ReadDir(filepath.Join(cache, "modules"))
	if err != nil {
		return err
	}
	for _, module := range modules {
		files["/modules/"+module.Name()] = filepath.Join(cache, "modules", module.Name())
	}
	maps.Copy(files, given)

	var image archive
	image.add("/init", syscall.S_IFREG, []byte(initScript))
	image.add("/command", syscall.S_IFREG, []byte(shellWords(command)))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !path.IsAbs(name) {
			return fmt.Errorf("%q is not an absolute path", name)
		}
		content, err := os.ReadFile(files[name])
		if err != nil {
			return err
		}
		image.add(name, syscall.S_IFREG, content)
	}
	image.add("TRAILER!!!", 0, nil)
	return os.WriteFile(to, image.Bytes(), 0o600)
}

func shellWords(command []string) string {
	line := "exec"
	for _, word := range command {
		line += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return line
}

// archive is in cpio's "newc" format, which the kernel unpacks.
type archive struct{ bytes.Buffer }

// add writes an entry after those of its folders, which may be repeated.
func (a *archive) add(name string, kind uint32, content []byte) {
	if folder := path.Dir(name); len(folder) > 1 {
		a.add(folder, syscall.S_IFDIR, nil)
	}
	a.WriteString("070701")
	// Inode, mode, user, group, links, time, size, four device numbers, the name's size, checksum.
	for _, field := range []int{0, int(kind | 0o755), 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name) + 1, 0} {
		fmt.Fprintf(a, "%08x", field)
	}
	for _, part := range [][]byte{[]byte(name + "\x00"), content} {
		a.Write(part)
		a.Write(make([]byte, -a.Len()&3))
	}
}
