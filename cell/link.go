package cell

import (
	"encoding/gob"
	"errors"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gatehouse/gatehouse/cell/internal/guard"
)

// A request goes from the broker to an init. One field is set.
type request struct {
	Prepare *preparation
	Arrange *arrangement
	Cover   []mount
	Clone   []source
	Locate  string
	Start   bool
	Freeze  bool
	Thaw    bool
	Signal  syscall.Signal
	Listen  string
	Socket  int    // an address family
	Visit   uint16 // a port in gVisor
}

// A reply answers a request or, with Stopped or Exited, reports on the command.
type reply struct {
	Err     string
	Errno   syscall.Errno
	Found   source
	Stopped bool
	Exited  bool
	Code    int
}

// A preparation is the part of a cell that can be made ahead.
type preparation struct {
	System []string          // host paths to show read-only
	Links  map[string]string // symbolic links to make
	Files  map[string][]byte
	Rootfs bool // the second descriptor is the root; the first is the program
	Filter filterOptions
	// Landlock is the version to use.
	Landlock int
}

// An arrangement is the part of a cell that depends on its Spec. Its
// descriptors are the streams that are not terminals, the trees of its mounts,
// and the cgroups to join, in that order.
type arrangement struct {
	Command, Env []string
	Dir          string
	Umask        int
	Mounts       []mount
	Terminal     [3]bool
	Cgroups      int
	Disk         int64
	Resources    map[int]int64
	Processes    uint64 // how many it may have if its owner has set no limit, or 0
	Layered      bool   // some of its folders are copy-on-write
	Guards       []*guard.Folder
	Runsc        []string // the command that starts gVisor, if the task is to run there
	PipeInput    bool     // standard input is a file that has to come through a pipe
}

// remoteError is an error of the init, with its errno kept.
type remoteError struct {
	text  string
	errno syscall.Errno
}

func (e remoteError) Error() string { return e.text }
func (e remoteError) Unwrap() error { return e.errno }

func replyTo(err error) reply {
	if err == nil {
		return reply{}
	}
	r := reply{Err: err.Error()}
	errors.As(err, &r.Errno)
	return r
}

// maxRights is how many descriptors the kernel passes in one message.
const maxRights = 253

var errTooManyGrants = errors.New("too many paths are granted; grant a folder that holds several of them")

// A link carries messages and descriptors between the broker and an init. It
// uses gob because arguments and paths need not be UTF-8.
type link[Out, In any] struct {
	stream *rightsStream
	enc    *gob.Encoder
	dec    *gob.Decoder
}

type envelope[T any] struct {
	Body   T
	Rights int
}

// newLink takes over a connected socket.
func newLink[Out, In any](fd int) (*link[Out, In], error) {
	conn, err := adopt(fd, net.FileConn)
	if err != nil {
		return nil, err
	}
	s := &rightsStream{conn: conn.(*net.UnixConn), oob: make([]byte, unix.CmsgSpace(4*maxRights))}
	return &link[Out, In]{s, gob.NewEncoder(s), gob.NewDecoder(s)}, nil
}

func (l *link[Out, In]) send(body Out, fds ...int) error {
	l.stream.out = fds
	return l.enc.Encode(envelope[Out]{body, len(fds)})
}

func (l *link[Out, In]) receive() (In, []int, error) {
	var e envelope[In]
	err := l.dec.Decode(&e)
	in := l.stream.in
	if err == nil && e.Rights > len(in) {
		err = unix.EMFILE
	}
	if err != nil {
		closeAll(in)
		l.stream.in = nil
		return e.Body, nil, err
	}
	l.stream.in = in[e.Rights:]
	return e.Body, in[:e.Rights:e.Rights], nil
}

func (l *link[Out, In]) close() { _ = l.stream.conn.Close() }

// rightsStream is a byte stream with descriptors riding along.
type rightsStream struct {
	conn    *net.UnixConn
	out, in []int
	oob     []byte
}

func (s *rightsStream) Write(p []byte) (int, error) {
	if len(s.out) == 0 {
		return s.conn.Write(p)
	}
	n, _, err := s.conn.WriteMsgUnix(p, unix.UnixRights(s.out...), nil)
	s.out = nil
	if err != nil || n == len(p) {
		return n, err
	}
	rest, err := s.conn.Write(p[n:])
	return n + rest, err
}

func (s *rightsStream) Read(p []byte) (int, error) {
	n, oobn, _, _, err := s.conn.ReadMsgUnix(p, s.oob)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(s.oob[:oobn])
	for i := range messages {
		fds, _ := unix.ParseUnixRights(&messages[i])
		s.in = append(s.in, fds...)
	}
	return n, err
}

// adopt turns a socket into a value of package net, and closes fd.
func adopt[T any](fd int, convert func(*os.File) (T, error)) (T, error) {
	f := os.NewFile(uintptr(fd), "cell")
	defer f.Close()
	return convert(f)
}

func closeAll(fds []int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}

// inOrder runs steps until one fails.
func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
