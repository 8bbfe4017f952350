package broker

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// streamName is the path of a file, the name of a pipe, or "" for a stream
// that keeps nothing for another task, such as a terminal.
func streamName(file *os.File) (name string) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { name = nameAt(fmt.Sprintf("/proc/self/fd/%d", fd)) })
	}
	return name
}

func nameAt(link string) string {
	info, err := os.Stat(link)
	if err != nil || info.Mode().Type()&^os.ModeNamedPipe != 0 {
		return ""
	}
	name, err := os.Readlink(link)
	if err != nil || strings.HasSuffix(name, " (deleted)") {
		return ""
	}
	return name
}

// downstream follows pipes through the host's programs, from the standard
// input of each to its standard output, as in `gatehouse run … | sort | …`.
// Those are still running when a task is tainted, since its output has not ended.
func downstream(outputs []string) (reached []string) {
	pipes := slices.DeleteFunc(slices.Clone(outputs), filepath.IsAbs)
	if len(pipes) == 0 {
		return nil
	}
	readers := map[string][]string{}
	inputs, _ := filepath.Glob("/proc/[0-9]*/fd/0") // the pattern is valid
	for _, input := range inputs {
		if name, err := os.Readlink(input); err == nil {
			readers[name] = append(readers[name], filepath.Dir(input))
		}
	}
	for ; len(pipes) > 0; pipes = pipes[1:] {
		for _, fds := range readers[pipes[0]] {
			if next := nameAt(fds + "/1"); next != "" && !slices.Contains(reached, next) {
				reached, pipes = append(reached, next), append(pipes, next)
			}
		}
	}
	return reached
}
