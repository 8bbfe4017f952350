package vm

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestMachineCanHostCells(t *testing.T) {
	note := filepath.Join(t.TempDir(), "note")
	if err := os.WriteFile(note, []byte("carried in\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	got, err := Machine{Files: map[string]string{"/a/b/note": note}, Disk: 32 << 20}.Run(ctx, "sh", "-ec", `
		cat /a/b/note
		echo "$0" >&2
		tr , '\n' </sys/kernel/security/lsm | grep -x -e landlock -e bpf
		awk '$2 == "/scratch" || $2 == "/sys/fs/cgroup" { print $3 }' /proc/mounts
		ls /sys/class/net
		unshare -Urm sh -ec 'mount -t tmpfs new /tmp; mkdir /tmp/old; pivot_root /tmp /tmp/old; echo pivoted'
		exit 7`, "it's $text")
	if err != nil {
		t.Fatal(err, got.Output)
	}
	if want := (Result{"carried in\nit's $text\nlandlock\nbpf\ncgroup2\next4\nlo\npivoted\n", 7}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestMissingKernelSaysWhatToRun(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	if _, err := (Machine{}).Run(t.Context(), "true"); err == nil || !strings.Contains(err.Error(), "fetch-kernel") {
		t.Errorf("got %v", err)
	}
}
