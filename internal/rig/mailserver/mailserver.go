// Package mailserver runs a real Dovecot with one account on loopback, for
// tests and the tour. What is submitted to it ends in this process.
package mailserver

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
)

// Server is a running Dovecot. Its addresses are 127.0.0.1:PORT.
type Server struct {
	// IMAPS and SMTPS speak TLS from the start.
	IMAPS, SMTPS string
	// IMAP and SMTP offer STARTTLS.
	IMAP, SMTP string
	// OAuth gives out the tokens that XOAUTH2 takes.
	OAuth *Provider

	dir       string
	sockets   string
	sink      *sink
	process   *os.Process
	exited    chan struct{}
	delivered atomic.Int64
}

// Start runs Dovecot with its files in dir, and returns once it answers.
func Start(dir string, cert tls.Certificate, user, password string) (*Server, error) {
	program, err := exec.LookPath("dovecot")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/dovecot")
	}
	if err != nil {
		return nil, errors.New("Dovecot is not installed; install dovecot-imapd and dovecot-submissiond")
	}
	s := &Server{}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if s.sink, err = startSink(); err != nil {
		return nil, err
	}
	s.OAuth = startProvider(user, cert)
	// Not in dir, whose name may be too long for a socket's.
	if s.sockets, err = os.MkdirTemp("", "dovecot"); err == nil {
		err = s.writeAccount(cert, user, password)
	}
	if err == nil {
		// Another process may take a free port before Dovecot does.
		for range 3 {
			if err = s.launch(program); err == nil {
				return s, nil
			}
			s.stop()
		}
	}
	s.Close()
	return nil, err
}

func (s *Server) launch(program string) error {
	if err := s.writeConfig(); err != nil {
		return err
	}
	log, err := os.OpenFile(s.path("dovecot.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(program, "-F", "-c", s.path("dovecot.conf"))
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, log, log
	// Dovecot wants a user who has a name and is not root, so whoever we are
	// is "nobody" to it. As the first process of a PID namespace it takes its
	// children with it when it dies.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getegid(), Size: 1}},
		Pdeathsig:   syscall.SIGKILL,
		Setsid:      true,
	}
	started, exited := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread() // Pdeathsig follows the thread, not the process
		defer runtime.UnlockOSThread()
		defer close(exited)
		started <- cmd.Start()
		_ = cmd.Wait() // it ends by being killed
	}()
	if err := <-started; err != nil {
		return fmt.Errorf("starting Dovecot in a user namespace: %w", err)
	}
	s.process, s.exited = cmd.Process, exited
	return s.awaitGreeting()
}

func (s *Server) awaitGreeting() error {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); {
		if conn, err := net.Dial("tcp", s.IMAP); err == nil {
			_ = conn.SetDeadline(deadline) // fails only on a closed connection
			_, err = conn.Read(make([]byte, 1))
			conn.Close()
			if err == nil {
				return nil
			}
		}
		select {
		case <-s.exited:
			deadline = time.Time{}
		case <-time.After(10 * time.Millisecond):
		}
	}
	return fmt.Errorf("Dovecot did not start:\n%s", s.Log())
}

// Deliver puts a message into the inbox, unread and newer than all before it.
func (s *Server) Deliver(raw []byte) error {
	// Dovecot numbers new messages by the time that starts their names.
	name := fmt.Sprintf("%d.rig", 1_000_000_000+s.delivered.Add(1))
	if err := os.WriteFile(s.path("mail", "tmp", name), raw, 0o600); err != nil {
		return err
	}
	return os.Rename(s.path("mail", "tmp", name), s.path("mail", "new", name))
}

// Sent lists what was submitted. Dovecot puts a Received header before each message.
func (s *Server) Sent() []Mail { return s.sink.list() }

// Log is what Dovecot has logged.
func (s *Server) Log() string {
	log, _ := os.ReadFile(s.path("dovecot.log")) // no file, no log
	return string(log)
}

// Close stops Dovecot. It leaves dir to the caller.
func (s *Server) Close() {
	s.stop()
	s.sink.close()
	s.OAuth.Close()
	s.OAuth.Secure.Close()
	_ = os.RemoveAll(s.sockets) // at worst an empty temporary folder stays
}

func (s *Server) stop() {
	if s.process != nil {
		_ = s.process.Kill() // it may have exited
		<-s.exited
	}
}

func (s *Server) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }
