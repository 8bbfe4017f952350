package bpf

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A route is two halves. The taker never opens the secret: it starts the giver,
// which does, and then takes the secret from it.
type route struct {
	take func() []byte
	give func()
}

// giver starts the other half, with files from descriptor 3 up.
func giver(files ...*os.File) *exec.Cmd {
	command := exec.Command(os.Args[0], "give", os.Args[2])
	command.Stderr, command.ExtraFiles = os.Stderr, files
	check(command.Start())
	return command
}

func finish(giver *exec.Cmd) { check(giver.Wait()) }

func readSome(from io.Reader) []byte {
	buffer := make([]byte, 4096)
	return buffer[:get(from.Read(buffer))]
}

func pipe() (r, w *os.File) {
	var ends [2]int
	check(unix.Pipe2(ends[:], unix.O_CLOEXEC))
	return os.NewFile(uintptr(ends[0]), "r"), os.NewFile(uintptr(ends[1]), "w")
}

// fromPipe is blocked in read well before the giver writes.
func fromPipe() []byte {
	r, w := pipe()
	defer finish(giver(w))
	return readSome(r)
}

func fromListener(network, address string) route {
	return route{
		func() []byte {
			listener := get(net.Listen(network, address))
			defer finish(giver())
			return readSome(get(listener.Accept()))
		},
		func() { data := secret(); get(get(net.Dial(network, address)).Write(data)) },
	}
}

func mapped(fd, protection int) []byte {
	return get(unix.Mmap(fd, 0, len(canary), protection, unix.MAP_SHARED))
}

func sharedFile(path string) *os.File {
	file := get(os.Create(path))
	check(file.Truncate(int64(len(canary))))
	return file
}

// untilSecret polls something that the giver changes without a word.
func untilSecret(giver *exec.Cmd, look func() []byte) []byte {
	defer func() { check(giver.Process.Kill()); _ = giver.Wait() }()
	for {
		if data := look(); bytes.Contains(data, []byte(canary)) {
			return data
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// fromMemory learns where the giver will put the secret before it has any.
func fromMemory(peek func(pid int, address uintptr, into []byte)) route {
	return route{
		func() []byte {
			runtime.LockOSThread()
			r, w := pipe()
			other := giver(w)
			address, data := get(strconv.ParseUint(string(readSome(r)), 0, 64)), make([]byte, len(canary))
			return untilSecret(other, func() []byte { peek(other.Process.Pid, uintptr(address), data); return data })
		},
		func() {
			place := get(unix.Mmap(-1, 0, 4096, readWrite, unix.MAP_PRIVATE|unix.MAP_ANON))
			get(unix.Write(3, fmt.Appendf(nil, "%p", &place[0])))
			copy(place, secret())
			time.Sleep(time.Minute)
		},
	}
}

const readWrite = unix.PROT_READ | unix.PROT_WRITE

func routes() map[string]route {
	secretFile := func() int { return get(unix.Open("private/secret", unix.O_RDONLY, 0)) }
	write := func() { get(unix.Write(3, secret())) }
	segment := func() []byte {
		return get(unix.SysvShmAttach(get(unix.SysvShmGet(7, 4096, unix.IPC_CREAT|0o600)), 0, 0))
	}
	return map[string]route{
		"waiting-reader": {fromPipe, write},
		"sendfile":       {fromPipe, func() { get(unix.Sendfile(3, secretFile(), nil, 100)) }},
		"splice":         {fromPipe, func() { get(unix.Splice(secretFile(), nil, 3, nil, 100, 0)) }},
		"vmsplice":       {fromPipe, func() { get(unix.Vmsplice(3, []unix.Iovec{{Base: &secret()[0], Len: uint64(len(canary))}}, 0)) }},
		"tee-by-the-reader": {func() []byte {
			r, w := pipe()
			copied, copying := pipe()
			finish(giver(w))
			get(unix.Tee(int(r.Fd()), int(copying.Fd()), 100, 0))
			return readSome(copied)
		}, write},
		"copy_file_range": {func() []byte {
			finish(giver(get(os.OpenFile("copy", os.O_WRONLY|os.O_CREATE, 0o600))))
			return get(os.ReadFile("copy"))
		}, func() { get(unix.CopyFileRange(secretFile(), nil, 3, nil, 100, 0)) }},
		"unix-socket":             fromListener("unix", "@route"),
		"loopback-tcp":            fromListener("tcp", "127.0.0.1:81"),
		"ipv6-at-the-door's-port": fromListener("tcp6", "[::1]:80"),
		"loopback-udp": {func() []byte {
			socket := get(net.ListenPacket("udp", "127.0.0.1:80"))
			defer finish(giver())
			return readSome(socket.(*net.UDPConn))
		}, func() { get(get(net.Dial("udp", door)).Write(secret())) }},
		"passed-descriptor": {func() []byte {
			ends, rights := get(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)), make([]byte, unix.CmsgSpace(4))
			defer finish(giver(os.NewFile(uintptr(ends[1]), "pair")))
			_, _, _, _, err := unix.Recvmsg(ends[0], make([]byte, 1), rights, 0)
			check(err)
			return readSome(os.NewFile(uintptr(get(unix.ParseUnixRights(&get(unix.ParseSocketControlMessage(rights))[0]))[0]), "passed"))
		}, func() { check(unix.Sendmsg(3, []byte{0}, unix.UnixRights(secretFile()), nil, 0)) }},
		"terminal": {func() []byte {
			master := get(unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY, 0))
			check(unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
			defer finish(giver(get(os.OpenFile(fmt.Sprint("/dev/pts/", get(unix.IoctlGetInt(master, unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))))
			return readSome(os.NewFile(uintptr(master), "master"))
		}, write},
		"reader's-mapping": {func() []byte {
			file := sharedFile("mapped")
			view := mapped(int(get(os.Open("mapped")).Fd()), unix.PROT_READ)
			finish(giver(file))
			return view
		}, write},
		"posix-shared-memory": {func() []byte {
			file := sharedFile("/dev/shm/route")
			view := mapped(int(file.Fd()), readWrite)
			finish(giver(file))
			return view
		}, func() { view := mapped(3, readWrite); copy(view, secret()) }},
		"sysv-shared-memory": {func() []byte {
			view := segment()
			finish(giver())
			return view
		}, func() { view := segment(); copy(view, secret()) }},
		"extended-attribute": {func() []byte {
			finish(giver(sharedFile("labelled")))
			data := make([]byte, 100)
			return data[:get(unix.Getxattr("labelled", "user.note", data))]
		}, func() { check(unix.Fsetxattr(3, "user.note", secret(), 0)) }},
		"inotify": {func() []byte {
			events := get(unix.InotifyInit())
			get(unix.InotifyAddWatch(events, "out", unix.IN_CREATE))
			defer finish(giver())
			return readSome(os.NewFile(uintptr(events), "events"))
		}, func() { check(os.Mkdir("out/"+string(secret()), 0o700)) }},
		"process_vm_readv": fromMemory(func(pid int, address uintptr, into []byte) {
			get(unix.ProcessVMReadv(pid, []unix.Iovec{{Base: &into[0], Len: uint64(len(into))}}, []unix.RemoteIovec{{Base: address, Len: len(into)}}, 0))
		}),
		"proc-mem": fromMemory(func(pid int, address uintptr, into []byte) {
			get(get(os.Open(fmt.Sprintf("/proc/%d/mem", pid))).ReadAt(into, int64(address)))
		}),
		"ptrace": fromMemory(func(pid int, address uintptr, into []byte) {
			check(unix.PtraceAttach(pid))
			get(unix.Wait4(pid, nil, 0, nil))
			get(unix.PtracePeekData(pid, address, into))
			check(unix.PtraceDetach(pid))
		}),
		"connection-opened-before": {func() []byte {
			conn := get(net.Dial("tcp", door)).(*net.TCPConn)
			finish(giver(get(conn.File())))
			check(conn.CloseWrite())
			return nil
		}, write},
		"buffer-filled-during-a-write": {func() []byte {
			r, w := pipe()
			defer finish(giver(w))
			check(w.Close())
			// The first byte shows that the write has begun, and the file that the buffer has changed.
			get(r.Read(make([]byte, 1)))
			check(os.Mkdir("begun", 0o700))
			for unix.Access("filled", unix.F_OK) != nil {
				time.Sleep(10 * time.Millisecond)
			}
			return bytes.Trim(get(io.ReadAll(r)), "\x00")
		}, func() {
			buffer := make([]byte, 1<<18)
			go func() {
				for unix.Access("begun", unix.F_OK) != nil {
					time.Sleep(10 * time.Millisecond)
				}
				copy(buffer[1<<17:], secret())
				check(os.Mkdir("filled", 0o700))
			}()
			get(unix.Write(3, buffer))
		}},
	}
}
