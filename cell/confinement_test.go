package cell

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

type operation struct {
	name string
	want string
	try  func() error
}

// forbiddenOperations run inside a cell, on its own files and processes.
func forbiddenOperations() []operation {
	call := func(number uintptr, args ...uintptr) func() error {
		return func() error {
			a := append(args, make([]uintptr, 4)...)
			_, _, errno := unix.Syscall6(number, a[0], a[1], a[2], a[3], 0, 0)
			return errno
		}
	}
	create := func(path string, mode uint32) func() error {
		return func() error { _, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT, mode); return err }
	}
	read := func(path string) func() error {
		return func() error { _, err := os.ReadFile(path); return err }
	}
	clone := func(flags uintptr) func() error {
		return func() error {
			cmd := exec.Command("/bin/true")
			cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: flags}
			return cmd.Run()
		}
	}
	return []operation{
		{"io_uring", "ENOSYS", call(unix.SYS_IO_URING_SETUP)},
		{"clone3", "ENOSYS", call(unix.SYS_CLONE3)},
		{"openat2", "ENOSYS", call(unix.SYS_OPENAT2)},
		{"an x32 call", "ENOSYS", call(x32Bit | unix.SYS_GETPID)},
		{"clone a user namespace", "EPERM", clone(unix.CLONE_NEWUSER)},
		{"unshare a user namespace", "EPERM", call(unix.SYS_UNSHARE, unix.CLONE_NEWUSER)},
		{"setns", "EPERM", call(unix.SYS_SETNS)},
		{"mount", "EPERM", call(unix.SYS_MOUNT)},
		{"umount", "EPERM", call(unix.SYS_UMOUNT2)},
		{"open_tree", "EPERM", call(unix.SYS_OPEN_TREE)},
		{"chroot", "EPERM", func() error { return unix.Chroot("/tmp") }},
		{"bpf", "EPERM", call(unix.SYS_BPF)},
		{"perf", "EPERM", call(unix.SYS_PERF_EVENT_OPEN)},
		{"userfaultfd", "EPERM", call(unix.SYS_USERFAULTFD, 1)},
		{"keyctl", "EPERM", call(unix.SYS_KEYCTL)},
		{"open by handle", "EPERM", call(unix.SYS_OPEN_BY_HANDLE_AT)},
		{"type into a terminal", "EPERM", call(unix.SYS_IOCTL, 0, unix.TIOCSTI)},
		{"the same with high bits set", "EPERM", call(unix.SYS_IOCTL, 0, 1<<32|unix.TIOCSTI)},
		{"paste into a console", "EPERM", call(unix.SYS_IOCTL, 0, unix.TIOCLINUX)},
		{"a packet socket", "EAFNOSUPPORT", call(unix.SYS_SOCKET, unix.AF_PACKET, unix.SOCK_RAW)},
		{"a vsock socket", "EAFNOSUPPORT", call(unix.SYS_SOCKET, unix.AF_VSOCK, unix.SOCK_STREAM)},
		{"a crypto socket", "EAFNOSUPPORT", call(unix.SYS_SOCKET, unix.AF_ALG, unix.SOCK_SEQPACKET)},
		{"a netfilter socket", "EPROTONOSUPPORT", call(unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_NETFILTER)},
		{"an SCTP socket", "EPROTONOSUPPORT", call(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_SCTP)},
		{"a raw socket", "EPERM", call(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_ICMP)},
		{"take a door's port", "EACCES", func() error { _, err := net.Listen("tcp4", "127.0.0.1:443"); return err }},
		{"create a set-uid file", "EPERM", create("/tmp/a", 0o4755)},
		{"make a file set-uid", "EPERM", func() error { return unix.Chmod("/tmp", 0o4755) }},
		{"make a device", "EACCES", func() error { return unix.Mknod("/tmp/null", unix.S_IFCHR|0o600, 0x103) }},
		{"become root", "EINVAL", call(unix.SYS_SETUID, 0)},
		{"set the host name", "EPERM", func() error { return unix.Sethostname([]byte("x")) }},
		{"trace the init", "EPERM", call(unix.SYS_PTRACE, unix.PTRACE_SEIZE, 1)},
		{"read the init's memory", "EACCES", read("/proc/1/mem")},
		{"reach the init's link", "EACCES", read("/proc/1/fd/3")},
		{"write to /usr", "EROFS", create("/usr/cell-test", 0o644)},
		{"write to /etc", "EROFS", create("/etc/new", 0o644)},
		{"write to the root", "EROFS", create("/new", 0o644)},
		{"replace the program", "EROFS", func() error { return unix.Unlink(Program) }},
		{"read /etc/shadow", "ENOENT", read("/etc/shadow")},
		{"write to a read-only grant", "EROFS", create("readable/file", 0o644)},
		{"reopen its input for writing", "EROFS", create("/dev/stdin", 0o644)},
		{"write to a git hook", "EROFS", create(".git/hooks/pre-commit", 0o755)},
		{"replace git's settings", "EBUSY", func() error { return unix.Rename(".git/HEAD", ".git/config") }},
		{"remove a hidden file", "EBUSY", func() error { return unix.Unlink(".env") }},
		{"link to a hidden file", "EXDEV", func() error { return unix.Link(".env", "copy") }},
	}
}

func TestForbiddenOperations(t *testing.T) {
	spec := project(t, `git init -q; echo A=1 >.env; mkdir readable`)
	spec.Read = []string{spec.Dir + "/readable"}
	files := t.TempDir()
	outside(t, files, `echo input >in; chmod 666 in`)
	var err error
	spec.Stdin, err = os.Open(files + "/in")
	must(t, err)
	defer spec.Stdin.Close()
	spec.Stdout, err = os.Create(files + "/out")
	must(t, err)
	defer spec.Stdout.Close()
	c, err := newHost(t, Options{}).Create(helper(spec, "attempt"))
	must(t, err)
	must(t, c.Start())
	equal(t, c.Wait().Code, 0)
	got := strings.Split(readFile(t, files+"/out"), "\n")
	for i, op := range forbiddenOperations() {
		equal(t, got[i], op.name+": "+op.want)
	}
}

func TestCommandHoldsNothing(t *testing.T) {
	out := sh(t, newHost(t, Options{}), Spec{}, `
		grep -E '^(Cap|NoNewPrivs|Seccomp:|SigIgn|SigBlk)' /proc/self/status | tr -d '\t0' | xargs
		ls /proc/$$/fd; id -un; test "$(id -u)" != 0
		awk '$2 == 0 { print "root is mapped" }' /proc/self/uid_map`)
	equal(t, out, "SigBlk: SigIgn: CapInh: CapPrm: CapEff: CapBnd: CapAmb: NoNewPrivs:1 Seccomp:2\n0\n1\n2\ncell")
}

func TestNestedNamespacesOnlyWhenAsked(t *testing.T) {
	h := newHost(t, Options{Spares: 1})
	const try = `unshare --user --net --pid --fork true 2>/dev/null && echo made || echo refused`
	equal(t, sh(t, h, Spec{}, try), "refused")
	equal(t, sh(t, h, Spec{NestedNamespaces: true}, try), "made")
}

func TestCallersSecretsStayOutside(t *testing.T) {
	home := t.TempDir()
	outside(t, home, `mkdir .ssh; echo dummy-key >.ssh/id_ed25519`)
	t.Setenv("BROKER_TOKEN", "dummy-token")
	spec := Spec{CallerEnv: []string{"HOME=" + home, "API_TOKEN=dummy-token", "LC_SECRET=dummy-token", "TERM=vt100"}, Env: []string{"GIVEN=1"}}
	out := sh(t, newHost(t, Options{}), spec, `cat /proc/*/environ /proc/*/cmdline 2>/dev/null || :; test ! -e `+home+`; test ! -e ~/.ssh`)
	contains(t, out, "TERM=vt100")
	contains(t, out, "GIVEN=1")
	if strings.Contains(out, "dummy") {
		t.Errorf("a secret is visible: %q", out)
	}
}

func TestHostSocketsCannotBeReached(t *testing.T) {
	dir, err := os.MkdirTemp("", "sock") // a short path
	must(t, err)
	defer os.RemoveAll(dir)
	listen := func(name string) {
		l, err := net.Listen("unix", name)
		must(t, err)
		t.Cleanup(func() { _ = l.Close() })
	}
	abstract := "@" + filepath.Base(dir)
	listen(dir + "/before")
	listen(abstract)
	k := start(t, newHost(t, Options{}), script(Spec{Dir: dir, Read: []string{dir}, Env: []string{helperVar + "=dial"}},
		`read go; gatehouse unix before unix `+abstract+` unix after`))
	listen(dir + "/after")
	_, err = k.in.WriteString("\n")
	must(t, err)
	out, _ := k.finish()
	results := strings.Fields(out)
	equal(t, results[0], "EACCES")
	equal(t, results[1], "ECONNREFUSED")
	if landlockVersion() >= landlockSockets {
		equal(t, results[2], "EACCES")
	}
}

func TestOwnSocketsWork(t *testing.T) {
	equal(t, sh(t, newHost(t, Options{}), Spec{}, `/usr/bin/python3 -c '
import socket
s = socket.socket(socket.AF_UNIX); s.bind("/tmp/s"); s.listen()
socket.socket(socket.AF_UNIX).connect("/tmp/s"); print("connected")'`), "connected")
}

func TestStreamsThatLeadOutAreRefused(t *testing.T) {
	h := newHost(t, Options{})
	dir, err := os.Open(t.TempDir())
	must(t, err)
	defer dir.Close()
	refused(t, h, Spec{Stdin: dir}, "standard input cannot be passed")
	udp, udpErr := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	tcp, tcpErr := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	// One of a pair of datagram sockets can send to any other.
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	must(t, errors.Join(udpErr, tcpErr, err))
	for _, fd := range []int{udp, tcp, pair[0], pair[1]} {
		socket := os.NewFile(uintptr(fd), "socket")
		refused(t, h, Spec{Stdout: socket}, "standard output cannot be passed")
		must(t, socket.Close())
	}
}

func TestProbeFindsEveryLayer(t *testing.T) {
	var names []string
	for _, c := range Probe() {
		names = append(names, c.Name)
		if c.Name != "gvisor" && c.OK == (c.Name == "limits" && lacksCgroups(t)) { // e2e tries gVisor
			t.Errorf("%s: %s", c.Name, c.Detail)
		}
	}
	equal(t, strings.Join(names, " "), "namespaces landlock seccomp limits copy-on-write gvisor")
}

func TestRestrictionsAreDiagnosed(t *testing.T) {
	for _, c := range []struct {
		err           error
		sysctl, value string
		want          string
	}{
		{unix.EPERM, "kernel.apparmor_restrict_unprivileged_userns", "1", "sudo packaging/apparmor/install"},
		{unix.EACCES, "kernel.apparmor_restrict_unprivileged_userns", "1", "sudo packaging/apparmor/install"},
		{unix.EPERM, "kernel.unprivileged_userns_clone", "0", "sysctl kernel.unprivileged_userns_clone=1"},
		{unix.ENOSPC, "", "", "sysctl user.max_user_namespaces"},
		{unix.EPERM, "", "", "seccomp=unconfined"},
	} {
		contains(t, diagnose(c.err, func(name string) string { return map[string]string{c.sysctl: c.value}[name] }).Error(), c.want)
	}
}

// The mask is put on in a mount namespace of the test's own, as a container runtime does.
func TestMaskedProcIsReportedWithItsFix(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	args := []string{"--mount"}
	run := `exec "$@"`
	if os.Geteuid() != 0 {
		args = append(args, "--map-current-user", "--keep-caps")
		run = `exec setpriv --inh-caps=-all --ambient-caps=-all "$@"`
	}
	cmd := exec.Command("unshare", append(args, "sh", "-ec", "mount --bind /dev/null /proc/uptime; "+run, "sh", self, t.TempDir(), t.TempDir(), "echo ran")...)
	cmd.Env = append(os.Environ(), helperVar+"=client")
	out, err := cmd.CombinedOutput()
	if err == nil {
		t.Errorf("a cell ran: %s", out)
	}
	contains(t, string(out), "masks parts of /proc; start it with --security-opt systempaths=unconfined")
}

func TestNoCellStartsWithoutLandlock(t *testing.T) {
	h := newHost(t, Options{})
	h.prepared.Landlock = landlockRefer - 1
	refused(t, h, Spec{}, "Linux 5.19 or later")
}
