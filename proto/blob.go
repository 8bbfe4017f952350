package proto

import (
	"bytes"
	"unicode/utf8"
)

// MaxChunk is the most of a blob that one message carries, in bytes.
const MaxChunk = 4 << 20

// BlobPut starts a blob, or adds to one that has not been read yet.
type BlobPut struct {
	// Call is set by a worker, to the ID of its [Work].
	Call string `json:"call,omitempty" jsonschema:"only for workers"`
	ID   string `json:"blob_id,omitempty" jsonschema:"the blob to add to; leave it out to start one"`
	Data []byte `json:"data" jsonschema:"at most 4 MiB, in base64"`
}

// BlobGet asks for a chunk. From then on the blob cannot change.
type BlobGet struct {
	// Call is set by a worker, to the ID of its [Work].
	Call   string `json:"call,omitempty" jsonschema:"only for workers"`
	ID     string `json:"blob_id"`
	Offset int    `json:"offset,omitempty" jsonschema:"the byte to start at"`
	Length int    `json:"length,omitempty" jsonschema:"the most bytes to return: 4 MiB unless less is given"`
}

// Blob answers a [BlobPut] or a [BlobGet].
type Blob struct {
	ID string `json:"blob_id"`
	// Size is that of the whole blob.
	Size int    `json:"size"`
	Data []byte `json:"data,omitempty"`
	// Error tells a worker why there is no blob.
	Error string `json:"error,omitempty"`
}

// IsText reports whether the filter for codes can read content. PDF, PostScript
// and RTF may be all ASCII, and still keep their words in another encoding.
func IsText(content []byte) bool {
	start := content[:min(len(content), 1024)]
	return utf8.Valid(content) && bytes.IndexByte(content, 0) < 0 &&
		!bytes.Contains(start, []byte("%PDF-")) && !bytes.HasPrefix(start, []byte("%!PS")) && !bytes.HasPrefix(start, []byte(`{\rtf`))
}
