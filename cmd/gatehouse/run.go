package main

import (
	"errors"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gatehouse/gatehouse/broker/control"
	"github.com/gatehouse/gatehouse/cell"
	"github.com/gatehouse/gatehouse/cell/tty"
)

// ownFailure is the exit code when Gatehouse failed, and not the command, as
// with env and timeout.
const ownFailure = 125

func runCommand() *cobra.Command {
	c := &cobra.Command{Use: "run [flags] -- CMD...", Short: "Run a command in a cell; inside a cell, as a sub-task"}
	var r control.RunRequest
	flags := c.Flags()
	flags.SetInterspersed(false)
	flags.StringVar(&r.Profile, "profile", "", "add profiles/`NAME`.toml to the policy, and keep the cell's home")
	flags.StringSliceVar(&r.Secret, "secret", nil, "give a surrogate of the secret with this `NAME`")
	flags.StringArrayVar(&r.Read, "read", nil, "show a `PATH`, read-only")
	flags.StringArrayVar(&r.Write, "write", nil, "show a `PATH`, writable")
	flags.StringArrayVar(&r.Private, "private", nil, "show a `PATH` of private data, which taints the task")
	flags.StringArrayVar(&r.Hide, "hide", nil, "hide the paths that match a `PATTERN`, such as '**/*.key'")
	flags.StringArrayVar(&r.Tools, "tools", nil, "allow only the tools that match a `PATTERN`, such as 'browser.*'")
	flags.BoolVar(&r.NoNetwork, "no-network", false, "let nothing out, by the network or by a tool")
	flags.BoolVar(&r.COW, "cow", false, "keep the task's writes apart, for gatehouse changes")
	flags.BoolVar(&r.DryRun, "dry-run", false, "list the task's writes, and drop them")
	flags.StringVar(&r.Memory, "memory", "", "limit memory to a `SIZE` such as 512M")
	flags.StringVar(&r.Disk, "disk", "", "limit what the task may write to a `SIZE`")
	flags.IntVar(&r.Pids, "pids", 0, "limit processes and threads to `N`")
	flags.Float64Var(&r.CPUs, "cpus", 0, "limit processor time to that of `N` cores")
	flags.StringVar(&r.Timeout, "timeout", "", "end the task after a `DURATION` such as 10m")
	flags.StringVar(&r.Rootfs, "rootfs", "", "use a `DIR` as the cell's own, writable system")
	flags.StringVar(&r.Runtime, "runtime", "", "choose the kernel by `NAME`: native, which is the host's, or gvisor")
	flags.StringSliceVar(&r.Publish, "publish", nil, "offer the cell's `[HOSTPORT:]PORT` on the host's loopback")
	flags.BoolVar(&r.Restart, "restart", false, "run the command again when it fails, or the broker stops or dies")
	c.RunE = func(c *cobra.Command, args []string) error {
		if len(args) == 0 {
			return usage(c, "there is no command to run")
		}
		if math.IsInf(r.CPUs, 0) || math.IsNaN(r.CPUs) {
			return usage(c, "--cpus takes a number of cores, such as 1.5")
		}
		if r.Restart && inCell() {
			return usage(c, "--restart is for an outermost task")
		}
		umask := syscall.Umask(0o077)
		syscall.Umask(umask)
		r.Command, r.Env, r.Umask = args, os.Environ(), &umask
		start := run
		if r.Restart {
			start = keepRunning
		}
		end, err := start(&r)
		if err != nil {
			return exitError{ownFailure, err}
		}
		return exitError{code: end.code}
	}
	return c
}

// ending is how a task ended.
type ending struct {
	code  int
	again control.Again
}

var errBrokerGone = errors.New("the broker stopped, and the task with it; run the command again")

func run(request *control.RunRequest) (end ending, err error) {
	// The path without links, since that is where the cell will have it.
	if request.Dir, err = syscall.Getwd(); err != nil {
		return end, errors.New("the working directory is gone; change to one that exists")
	}
	if cell.InGVisor() {
		return end, errors.New("`gatehouse run` cannot hand its streams out of gVisor; start a sub-task with `gatehouse call task.run`")
	}
	var conn *control.Conn
	if inCell() {
		conn, err = control.DialCell(cell.ControlSocket)
	} else {
		conn, err = dial("")
	}
	if err != nil {
		return end, err
	}
	defer conn.Close()

	job := job{conn: conn, started: make(chan struct{})}
	go job.passSignals(catchSignals())
	defer job.detach()
	err = control.Run.Call(conn, *request, job.follow, os.Stdin, os.Stdout, os.Stderr)
	if errors.Is(err, control.ErrGone) {
		err = errBrokerGone
	}
	return job.end, err
}

// job stands in the owner's shell for the command in the cell.
type job struct {
	conn    *control.Conn
	relay   *tty.Relay
	end     ending
	started chan struct{}
}

func (j *job) follow(event control.RunEvent) (err error) {
	switch {
	case event.Started:
		if master := j.conn.TakeFiles(); len(master) > 0 {
			j.relay, err = tty.Attach(master[0], os.Stdin, os.Stdout, os.Stderr)
		}
		close(j.started)
	case event.Stopped:
		if j.relay != nil {
			j.relay.Suspend()
		} else {
			tty.StopJob()
		}
		err = control.Send(j.conn, control.Signal(syscall.SIGCONT))
	case event.Exit != nil:
		j.end = ending{*event.Exit, event.Again}
		j.detach()
	}
	for _, text := range event.Notices {
		notice(text)
		if j.relay != nil && term.IsTerminal(syscall.Stderr) {
			_, _ = os.Stderr.WriteString("\r") // which a raw terminal does not add
		}
	}
	return err
}

// catchSignals has to return before the command can start, or an early signal would not reach it.
func catchSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTSTP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	return signals
}

// passSignals hands the command what was meant for it. If that is slow to
// start, a signal ends this process, and so the task.
func (j *job) passSignals(signals <-chan os.Signal) {
	for s := range signals {
		number := s.(syscall.Signal)
		select {
		case <-j.started:
			_ = control.Send(j.conn, control.Signal(number)) // the task may just have ended
		case <-time.After(time.Second):
			os.Exit(128 + int(number))
		}
	}
}

func (j *job) detach() {
	if j.relay != nil {
		j.relay.Close()
		j.relay = nil
	}
}
