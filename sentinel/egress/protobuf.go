package egress

import (
	"bytes"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// maxNesting is as deep as protobuf's own libraries read by default.
const maxNesting = 100

// filterMessage removes codes from each string of a message, in protobuf or
// JSON. Without the schema a string is known from a message only by its bytes.
func filterMessage(message []byte, depth int) []byte {
	if depth < maxNesting {
		if filtered := filterFields(message, depth); filtered != nil {
			return filtered
		}
	}
	if bytes.ContainsFunc(message, isControl) || !utf8.Valid(message) {
		return message
	}
	return removeCodes(message, jsonValues)
}

// filterFields gives nil unless message is protobuf, and has a code.
func filterFields(message []byte, depth int) (out []byte) {
	copied := 0
	for at := 0; at < len(message); {
		_, kind, tagSize := protowire.ConsumeTag(message[at:])
		_, _, size := protowire.ConsumeField(message[at:])
		if size < 0 {
			return nil
		}
		if kind == protowire.BytesType {
			field, _ := protowire.ConsumeBytes(message[at+tagSize:])
			if filtered := filterMessage(field, depth+1); !bytes.Equal(filtered, field) {
				out = protowire.AppendBytes(append(out, message[copied:at+tagSize]...), filtered)
				copied = at + size
			}
		}
		at += size
	}
	if out == nil {
		return nil
	}
	return append(out, message[copied:]...)
}
