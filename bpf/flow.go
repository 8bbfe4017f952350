package bpf

import (
	"encoding/binary"
	"net/netip"
	"strconv"

	"golang.org/x/sys/unix"
)

// Flow is a captured connection.
type Flow struct {
	// Dest is what the process asked for. IPv4 is never in its mapped form.
	Dest netip.AddrPort
	// PID is as the host sees it, not as the cell does.
	PID uint32
	// Comm is the name that the calling thread gave itself, made printable.
	// It is the process's own claim.
	Comm string
}

// Refusal is something that the kernel did not let a cell send. The fields are
// as in [Flow]. For a protocol other than TCP and UDP, only the address is sure
// to be known.
type Refusal struct {
	Dest netip.AddrPort
	// Protocol is "tcp", "udp", "icmp", or "ip/" and a protocol number.
	Protocol string
	PID      uint32
	Comm     string
}

func (f *egressFlow) decode() Flow {
	var addr [16]byte
	for i, word := range f.Dest.Word {
		binary.NativeEndian.PutUint32(addr[4*i:], word)
	}
	return Flow{Dest: netip.AddrPortFrom(netip.AddrFrom16(addr).Unmap(), f.Port), PID: f.Pid, Comm: text(f.Comm[:])}
}

func decodeRefusal(record []byte) (uint64, Refusal) {
	f := parse[egressFlow](record)
	flow := f.decode()
	return f.Cell, Refusal{Dest: flow.Dest, Protocol: protocolName(f.Protocol), PID: flow.PID, Comm: flow.Comm}
}

func protocolName(number uint16) string {
	switch number {
	case unix.IPPROTO_TCP:
		return "tcp"
	case unix.IPPROTO_UDP:
		return "udp"
	case unix.IPPROTO_ICMP, unix.IPPROTO_ICMPV6:
		return "icmp"
	}
	return "ip/" + strconv.Itoa(int(number))
}
