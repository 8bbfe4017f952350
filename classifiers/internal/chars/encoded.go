package chars

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
	"sync"
	"unicode/utf8"
)

const (
	shortestRun  = 14 // characters of base64 or hex
	shortestText = 9  // bytes of what they stand for
	wrappedLine  = 60 // a run goes on after a line break only if its lines are this long
)

// alphabet maps both base64 alphabets to the standard one, and all else to 0.
var alphabet = sync.OnceValue(func() (table *[256]byte) {
	table = new([256]byte)
	for _, b := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/") {
		table[b] = b
	}
	table['-'], table['_'] = '+', '/'
	return table
})

// Encoded calls visit with each reading of s[start:end] as base64 or hex. Most are noise: see [Texts].
// The data is valid only during the call.
func Encoded(s []byte, visit func(start, end int, data []byte)) {
	table := alphabet()
	var run, decoded []byte
	for start, end := NextRun(s, 0, shortestRun, table); start < end; start, end = NextRun(s, end, shortestRun, table) {
		if digits, _ := NextRun(s[:end], start, 2*shortestText, hexDigits()); digits < end || end-start >= wrappedLine || mixed(s[start:end]) {
			run, end = readRun(run[:0], s, start)
			decoded = decode(decoded, run, func(data []byte) { visit(start, end, data) })
		}
	}
}

// readRun appends the run at s[i] to run, without its line breaks.
func readRun(run, s []byte, i int) (_ []byte, end int) {
	for table := alphabet(); ; {
		line := i
		end = RunEnd(s, i, table)
		run, i = append(run, s[line:end]...), end
		added := run[len(run)-(end-line):]
		for n, b := range added {
			added[n] = table[b]
		}
		for i < len(s) && i < end+2 && (s[i] == '\r' || s[i] == '\n') {
			i++
		}
		for i+1 < len(s) && i < end+4 && s[i] == '\\' && (s[i+1] == 'r' || s[i+1] == 'n') { // as JSON writes them
			i += 2
		}
		if end-line < wrappedLine || i == end || i == len(s) || table[s[i]] == 0 || isHeader(s[i:]) {
			break
		}
	}
	for padded := end + 2; end < min(len(s), padded) && s[end] == '='; {
		end++
	}
	return run, end
}

// isHeader reports whether s starts with a name and a colon, and so is no further line of a run.
func isHeader(s []byte) bool {
	table := alphabet()
	end := slices.IndexFunc(s[:min(len(s), wrappedLine)], func(b byte) bool { return table[b] == 0 })
	return end > 0 && s[end] == ':'
}

// decode tries each alignment, since a run may begin with something else, such as the path of a URL.
func decode(buffer, run []byte, visit func(data []byte)) []byte {
	for start, end := NextRun(run, 0, 2*shortestText, hexDigits()); start < end; start, end = NextRun(run, end, 2*shortestText, hexDigits()) {
		for shift := range 2 {
			buffer, _ = hex.AppendDecode(buffer[:0], run[start+shift:end]) // an odd last digit is dropped
			visit(buffer)
		}
	}
	if !mixed(run) || isDigest(run) {
		return buffer
	}
	const zeros = "AAA" // so that the bits of the last characters are decoded too
	whole := append(run, zeros[:-len(run)&3]...)
	buffer, _ = base64.RawStdEncoding.AppendDecode(buffer[:0], whole) // every character is of the alphabet
	visit(buffer[:len(run)*6/8])
	for left := len(run) - 1; left > len(run)-4; left-- {
		dropSixBits(buffer)
		visit(buffer[:left*6/8])
	}
	return buffer
}

// dropSixBits turns what base64 stands for into what it would without its first character.
func dropSixBits(data []byte) {
	for ; len(data) > 8; data = data[8:] {
		binary.BigEndian.PutUint64(data, binary.BigEndian.Uint64(data)<<6|uint64(data[8]>>2))
	}
	for ; len(data) > 1; data = data[1:] {
		data[0] = data[0]<<6 | data[1]>>2
	}
	data[0] <<= 6
}

// mixed reports whether capitals stand as close together somewhere in a run as they do in base64, and not in a name or a path.
func mixed(run []byte) bool {
	var capitals, small uint16
	for _, b := range run {
		capitals, small = capitals<<1|uint16((uint32(b-'A')-26)>>31), small<<1|uint16((uint32(b-'a')-26)>>31)
		if bits.OnesCount16(capitals) >= 5 && small != 0 {
			return true
		}
	}
	return false
}

// isDigest knows the checksums of which lock files are full.
func isDigest(run []byte) bool { return len(run) == 93 && string(run[:7]) == "sha512+" }

var hexDigits = sync.OnceValue(func() (table *[256]byte) {
	table = new([256]byte)
	for _, b := range []byte("0123456789abcdefABCDEF") {
		table[b] = b
	}
	return table
})

// NextRun finds, from s[i] on, the next run of at least so many bytes, four or more, that are not 0 in the table. It is empty if there is none.
func NextRun(s []byte, i, shortest int, table *[256]byte) (start, end int) {
	for known := i; i+shortest <= len(s); {
		probe := i + shortest - 1
		if !allIn(table, s[probe-3:probe+1]) {
			i = probe - 2
			continue
		}
		known = max(known, i)
		for probe >= known && table[s[probe]] != 0 {
			probe--
		}
		if probe >= known { // no run can begin before here, so most bytes are never looked at
			i, known = probe+1, i+shortest
			continue
		}
		return i, RunEnd(s, i+shortest, table)
	}
	return len(s), len(s)
}

// allIn tests four bytes with one branch, since on random data a branch for each is often guessed wrong.
func allIn(table *[256]byte, s []byte) bool {
	return uint32(table[s[3]])*uint32(table[s[2]])*uint32(table[s[1]])*uint32(table[s[0]]) != 0
}

// RunEnd gives the place of the next byte from s[i] on that is 0 in the table, or len(s).
func RunEnd(s []byte, i int, table *[256]byte) int {
	for i+4 <= len(s) && allIn(table, s[i:i+4]) {
		i += 4
	}
	for i < len(s) && table[s[i]] != 0 {
		i++
	}
	return i
}

func printable(b byte) bool { return b-' ' < 95 || b == '\n' || b == '\r' || b == '\t' }

// Texts visits data if it is all text, and otherwise its stretches of printable ASCII.
func Texts(data []byte, visit func(text []byte)) {
	if len(data) >= shortestText && utf8.Valid(data) && !slices.ContainsFunc(data, func(b byte) bool { return b < ' ' && !printable(b) }) {
		visit(data)
		return
	}
	table := printables()
	for start, end := NextRun(data, 0, shortestText, table); start < end; start, end = NextRun(data, end, shortestText, table) {
		visit(data[start:end])
	}
}

var printables = sync.OnceValue(func() (table *[256]byte) {
	table = new([256]byte)
	for b := range byte(128) {
		if printable(b) {
			table[b] = b
		}
	}
	return table
})
