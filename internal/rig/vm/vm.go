// Package vm runs a command under Debian's kernel in QEMU, for tests of what the
// host's kernel does not offer, such as BPF LSM programs.
//
// The machine is emulated, so it needs no privilege, and has one processor and
// no network card. The command runs as root on a tmpfs, with busybox in /bin,
// /proc, /sys, /dev, cgroup v2 at /sys/fs/cgroup, overlayfs and loopback.
// The script fetch-kernel in this folder provides the kernel.
package vm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Machine says what a machine holds.
type Machine struct {
	// Files maps absolute paths in the machine to files of the host. Programs must be static.
	Files map[string]string
	// Disk is the size in bytes of an empty ext4 disk at /scratch, or 0 for none.
	// Unlike this kernel's tmpfs, it can be id-mapped.
	Disk int64
}

// Result is how a command ended.
type Result struct {
	// Output is standard output and standard error together.
	Output string
	Code   int
}

// Run boots the machine, runs one command and powers off. An error means that
// the command did not run to its end, and comes with the output so far.
func (m Machine) Run(ctx context.Context, command ...string) (Result, error) {
	cache, err := kernelFolder()
	if err != nil {
		return Result{}, err
	}
	work, err := os.MkdirTemp("", "gatehouse-vm-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(work)
	if err := writeInitramfs(filepath.Join(work, "initramfs"), cache, m.Files, command); err != nil {
		return Result{}, err
	}
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", "-accel", "tcg", "-nic", "none", "-smp", "1", "-m", "1536",
		"-nodefaults", "-display", "none", "-no-reboot", "-serial", "file:console", "-serial", "file:output", "-serial", "file:code",
		"-kernel", filepath.Join(cache, "vmlinuz"), "-initrd", "initramfs",
		"-append", "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check")
	qemu.Dir, qemu.SysProcAttr = work, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if m.Disk > 0 {
		if err := makeDisk(ctx, filepath.Join(work, "disk"), m.Disk); err != nil {
			return Result{}, err
		}
		qemu.Args = append(qemu.Args, "-drive", "file=disk,format=raw,if=virtio,cache=unsafe")
	}
	complaints, err := qemu.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return Result{}, errors.New("QEMU is missing; install qemu-system-x86")
	}
	return collect(work, complaints, errors.Join(ctx.Err(), err))
}

func collect(work string, complaints []byte, failure error) (Result, error) {
	port := func(name string) string {
		content, _ := os.ReadFile(filepath.Join(work, name)) // QEMU says why one is missing
		return string(content)
	}
	code, err := strconv.Atoi(strings.TrimSpace(port("code")))
	result := Result{Output: port("output"), Code: code}
	if err != nil {
		failure = errors.Join(errors.New("the machine stopped before its command ended"), failure)
	}
	if failure != nil {
		return result, fmt.Errorf("%w\n%s%s", failure, complaints, port("console"))
	}
	return result, nil
}

func kernelFolder() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "gatehouse-vm")
	if _, err := os.Stat(filepath.Join(folder, "vmlinuz")); err != nil {
		return "", fmt.Errorf("there is no kernel in %s; run internal/rig/vm/fetch-kernel", folder)
	}
	return folder, nil
}

func makeDisk(ctx context.Context, path string, size int64) error {
	mkfs, err := exec.LookPath("mkfs.ext4")
	if err != nil {
		mkfs = "/sbin/mkfs.ext4" // not on an ordinary user's PATH
	}
	if output, err := exec.CommandContext(ctx, mkfs, "-q", path, fmt.Sprint(size>>10, "k")).CombinedOutput(); err != nil {
		return fmt.Errorf("making a disk, which needs e2fsprogs: %w: %s", err, output)
	}
	return nil
}

// BuildTests compiles a package's tests into a static program that a machine can run.
func BuildTests(ctx context.Context, pkg, program string) error {
	build := exec.CommandContext(ctx, "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-o", program, pkg)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w: %s", pkg, err, output)
	}
	return nil
}
