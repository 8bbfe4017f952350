package opens

import (
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"
)

// next reads events until one counts or none is left. Whatever cannot be read
// or was lost counts.
func (w *Watch) next() (path string, opened bool) {
	var buffer [4096]byte
	for !opened {
		n, err := unix.Read(w.fd, buffer[:])
		switch {
		case errors.Is(err, unix.EAGAIN):
			return "", false
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return "", true
		}
		for data := buffer[:n]; len(data) > 0; {
			var event unix.FanotifyEventMetadata
			size, err := binary.Decode(data, binary.NativeEndian, &event)
			if err != nil {
				return "", true
			}
			name, counts := "", true
			if event.Mask&unix.FAN_Q_OVERFLOW == 0 {
				name, counts = w.source(&event, data[size:event.Event_len])
			}
			if counts && !opened {
				path, opened = name, true
			}
			data = data[event.Event_len:]
		}
	}
	return path, true
}
