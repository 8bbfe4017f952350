package registry

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const toolLimit = 5 * time.Second

// pipDefaults prints pip's index and the host of its files, which no option of
// pip shows. Where pip is not installed, the copy that venv uses will do.
const pipDefaults = `
import glob, sys, sysconfig
for folder in sysconfig.get_config_var("WHEEL_PKG_DIR"), sysconfig.get_path("stdlib") + "/ensurepip/_bundled":
    if folder:
        sys.path += glob.glob(folder + "/pip-*.whl")
from pip._internal.models.index import PyPI
print(PyPI.simple_url, "https://" + PyPI.file_storage_domain)
`

// askTools runs outside any cell, so it runs only what is installed for the
// whole machine: a program under the owner's home may be a task's work. It
// gives the tools no home, so they see no credentials and leave no files.
func askTools(root string) []Registry {
	var folders []string
	for _, folder := range []string{"/usr/local/bin", "/usr/bin", "/bin", "/usr/local/go/bin"} {
		folders = append(folders, filepath.Join(root, folder))
	}
	var npm, pip, golang []Registry
	var group sync.WaitGroup
	group.Go(func() {
		npm = registries(NPM, words(ask(folders, "npm", "config", "get", "registry", "--global", "--logs-max=0", "--no-update-notifier")))
	})
	group.Go(func() { pip = registries(Pip, words(ask(folders, "python3", "-I", "-B", "-c", pipDefaults))) })
	group.Go(func() {
		proxy, sums, _ := strings.Cut(ask(folders, "go", "env", "GOPROXY", "GOSUMDB"), "\n")
		golang = registries(Go, goURLs("GOPROXY="+proxy+"\nGOSUMDB="+sums))
	})
	group.Wait()
	return slices.Concat(npm, pip, golang)
}

// ask returns what a tool prints, or "" if it is missing or fails.
func ask(folders []string, name string, args ...string) string {
	i := slices.IndexFunc(folders, func(folder string) bool {
		_, err := os.Stat(filepath.Join(folder, name))
		return err == nil
	})
	if i < 0 {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), toolLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, filepath.Join(folders[i], name), args...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	cmd.Env = []string{"PATH=" + strings.Join(folders, ":"), "HOME=/dev/null", "GOTOOLCHAIN=local"}
	out, err := cmd.Output()
	if err != nil {
		// An exit error names the status, and nothing that was printed.
		slog.Warn("the packages preset lacks a tool's default registry", "tool", cmd.Path, "error", err.Error())
		return ""
	}
	return string(out)
}
