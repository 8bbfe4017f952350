package cell

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// A session is an interactive bash on a terminal, at which the test types.
type session struct {
	t           *testing.T
	master, tty *os.File
	dir         string
}

func newSession(t *testing.T) session {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	must(t, err)
	must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	must(t, err)
	s := session{t: t, master: os.NewFile(uintptr(fd), "master"), dir: t.TempDir()}
	must(t, s.master.SetReadDeadline(time.Now().Add(time.Minute)))
	s.tty, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	s.resize(30, 100)
	self, err := os.Executable()
	must(t, err)
	bash := exec.Command("bash", "--norc", "--noediting", "-i")
	bash.Env = []string{"PATH=" + os.Getenv("PATH"), "PS1=prompt> ", "HISTFILE=", helperVar + "=client", "RUN=" + self + " " + t.TempDir() + " " + s.dir}
	bash.Stdin, bash.Stdout, bash.Stderr = s.tty, s.tty, s.tty
	bash.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, bash.Start())
	t.Cleanup(func() { _, _, _ = s.master.Close(), s.tty.Close(), bash.Wait() })
	s.expect("prompt> ")
	return s
}

func (s session) resize(rows, columns uint16) {
	must(s.t, unix.IoctlSetWinsize(int(s.tty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}))
}

func (s session) press(keys string) {
	_, err := s.master.WriteString(keys)
	must(s.t, err)
}

func (s session) expect(want string) {
	s.t.Helper()
	expect(s.t, s.master, want)
}

// run starts a script in a cell. It is kept in a file, so that the terminal does not echo it.
func (s session) run(text, suffix string) {
	must(s.t, os.WriteFile(s.dir+"/script", []byte(text), 0o644))
	s.press("$RUN '. ./script' " + suffix + "\n")
}

func (s session) expectCode(code int) {
	s.t.Helper()
	s.expect("prompt> ")
	s.press("echo code=$?.\n")
	s.expect(fmt.Sprintf("code=%d.", code))
	s.expect("prompt> ")
}

func (s session) modes() unix.Termios {
	modes, err := unix.IoctlGetTermios(int(s.tty.Fd()), unix.TCGETS)
	must(s.t, err)
	return *modes
}

func TestTheCellHasATerminalOfItsOwn(t *testing.T) {
	s := newSession(t)
	before := s.modes()
	info, err := s.tty.Stat()
	must(t, err)
	s.run(fmt.Sprintf(`for fd in 0 1 2; do test -t $fd; test $(stat -L -c %%d /proc/$$/fd/$fd) != %d; done
		printf 'name? '; read name </dev/tty; echo "hello $name"; seq 20000; exit 3`, info.Sys().(*syscall.Stat_t).Dev), "")
	s.expect("name? ")
	s.press("owner\r")
	s.expect("hello owner\r\n")
	s.expect("20000\r\n")
	s.expectCode(3)
	equal(t, s.modes(), before)
}

func TestResizeAndInterrupt(t *testing.T) {
	s := newSession(t)
	s.run(`trap 'size=$(stty size)' WINCH; trap 'trap - INT; size=caught' INT; size=$(stty size)
		while :; do [ -z "$size" ] || { shown=$size size=; echo "$shown"; }; sleep 0.02 || :; done`, "")
	s.expect("30 100")
	s.resize(40, 120)
	s.expect("40 120")
	s.press("\x03")
	s.expect("caught")
	s.resize(41, 121)
	s.expect("41 121")
	s.press("\x03")
	s.expectCode(130)
}

func TestSuspendAndResume(t *testing.T) {
	s := newSession(t)
	s.run(`echo ready; read line; echo "got $line"`, "")
	s.expect("ready")
	s.press("\x1a")
	s.expect("Stopped")
	s.expectCode(128 + int(unix.SIGTSTP))
	s.press("fg\n")
	eventually(t, "the terminal is raw again", func() bool { return s.modes().Lflag&unix.ICANON == 0 })
	s.press("more\r")
	s.expect("got more")
	s.expectCode(0)
}

func TestATerminalInAPipeline(t *testing.T) {
	s := newSession(t)
	s.run(`test ! -t 1; echo ready >&2; cat`, "| tr a-z A-Z")
	s.expect("ready\r\n")
	s.press("quiet\n\x04")
	s.expect("QUIET\r\n")
	s.expectCode(0)
}

func TestAPagerAtTheEndOfAPipelineGetsItsKeys(t *testing.T) {
	s := newSession(t)
	before := s.modes()
	s.run(`stty -icanon </dev/tty; echo "got $(head -c 1 /dev/tty)"`, "</dev/null")
	eventually(t, "the terminal passes single keys", func() bool { return s.modes().Lflag&unix.ICANON == 0 })
	s.press("q")
	s.expect("got q")
	s.expectCode(0)
	equal(t, s.modes(), before)
}

func TestAClosedTerminalHangsUp(t *testing.T) {
	s := newSession(t)
	s.run(`trap 'touch hung-up; exit' HUP; mkfifo alive; setsid sleep 1000 <>alive & echo ready; wait`, "")
	s.expect("ready")
	must(t, s.master.Close())
	eventually(t, "the command hears of it", func() bool { return exists(s.dir + "/hung-up") })
	eventually(t, "nothing survives", func() bool {
		f, err := os.OpenFile(s.dir+"/alive", os.O_WRONLY|unix.O_NONBLOCK, 0)
		_ = f.Close()
		return err != nil // no reader is left
	})
}
