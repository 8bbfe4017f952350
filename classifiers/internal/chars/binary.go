package chars

import (
	"encoding/binary"
	"math/bits"
)

// NextBinary reads eight bytes at a time, which is what lets several passes over a text stay cheap.
const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// NextBinary gives the place of the next byte from s[i] on that ASCII text does not have, or len(s).
func NextBinary(s []byte, i int) int {
	for ; i+8 <= len(s); i += 8 {
		w := binary.LittleEndian.Uint64(s[i:])
		if marks := (w - ones*'\t' | w) & highs; marks != 0 {
			return i + bits.TrailingZeros64(marks)/8
		}
	}
	for i < len(s) && s[i] >= '\t' && s[i] < 0x80 {
		i++
	}
	return i
}

// StartsRune reports whether two bytes could start a character outside ASCII. It is one test, which binary data seldom passes.
func StartsRune(pair uint16) bool { return pair&0xc0c0 == 0xc080 }
