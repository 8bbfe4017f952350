package inspect

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zlib"
)

// The protocol has no flag for force: a push names only the old and the new
// commit. So the commits in its pack (gitformat-pack(5)) are read, to see
// whether they lead from one to the other.

const (
	maxCommits     = 10_000
	maxCommitBytes = 8 << 20

	packCommit      = 1
	packTag         = 4
	packOffsetDelta = 6
	packRefDelta    = 7
)

// history gives the parents of commits.
type history map[string][]string

func (h history) descends(commit, ancestor string) bool {
	seen := map[string]bool{}
	for queue := []string{commit}; len(queue) > 0; queue = queue[1:] {
		if queue[0] == ancestor {
			return true
		}
		if !seen[queue[0]] {
			seen[queue[0]], queue = true, append(queue, h[queue[0]]...)
		}
	}
	return false
}

type packReader struct {
	*bytes.Reader
	idSize   int
	budget   uint64
	byOffset map[int64][]byte
	byID     map[string][]byte
}

// readHistory reads the commits, which git puts at the start of a pack. Any
// that it misses can only make a push look forced.
func readHistory(pack []byte, idSize int) history {
	h := history{}
	if len(pack) < 12 || !bytes.HasPrefix(pack, []byte("PACK")) {
		return h
	}
	p := packReader{bytes.NewReader(pack[12:]), idSize, maxCommitBytes, map[int64][]byte{}, map[string][]byte{}}
	for range min(binary.BigEndian.Uint32(pack[8:]), maxCommits) {
		offset := p.Size() - int64(p.Len())
		commit, ok := p.object(offset)
		if !ok {
			break
		}
		if commit != nil {
			id := p.id(commit)
			p.byOffset[offset], p.byID[id], h[id] = commit, commit, parentsOf(commit)
		}
	}
	return h
}

// object reads a commit, or passes over a tag.
func (p *packReader) object(offset int64) (commit []byte, ok bool) {
	head, err := binary.ReadUvarint(p)
	kind, size := head>>4&7, head&15|head>>7<<4
	var base []byte
	switch kind {
	case packOffsetDelta:
		base = p.byOffset[offset-p.distance()]
	case packRefDelta:
		id := make([]byte, p.idSize)
		_, _ = io.ReadFull(p, id) // a short one names nothing
		base = p.byID[hex.EncodeToString(id)]
	}
	if err != nil || kind != packCommit && kind != packTag && base == nil || size > p.budget {
		return nil, false
	}
	p.budget -= size
	inflater, err := zlib.NewReader(p)
	if err != nil {
		return nil, false
	}
	data, err := io.ReadAll(io.LimitReader(inflater, int64(size)+1))
	if err != nil || uint64(len(data)) != size || kind == packTag {
		return nil, kind == packTag && err == nil
	}
	if base != nil {
		return p.applyDelta(base, bytes.NewBuffer(data))
	}
	return data, true
}

func (p *packReader) distance() (n int64) {
	for range 8 {
		c, _ := p.ReadByte() // at the end the distance leads nowhere
		if n = n<<7 | int64(c&0x7f); c&0x80 == 0 {
			break
		}
		n++
	}
	return n
}

func (p *packReader) applyDelta(base []byte, delta *bytes.Buffer) (out []byte, ok bool) {
	_, _ = binary.ReadUvarint(delta) // the base's size
	size, err := binary.ReadUvarint(delta)
	if err != nil || size > p.budget {
		return nil, false
	}
	p.budget -= size
	for delta.Len() > 0 && uint64(len(out)) <= size {
		op, _ := delta.ReadByte()
		if op&0x80 == 0 {
			out = append(out, delta.Next(int(op))...)
			continue
		}
		var operands [8]byte // four bytes of offset and three of length, each optional
		for i := range 7 {
			if op&(1<<i) != 0 {
				operands[i], _ = delta.ReadByte()
			}
		}
		from, length := uint64(binary.LittleEndian.Uint32(operands[:])), uint64(binary.LittleEndian.Uint32(operands[4:]))
		if length == 0 {
			length = 1 << 16
		}
		if from+length > uint64(len(base)) {
			return nil, false
		}
		out = append(out, base[from:from+length]...)
	}
	return out, uint64(len(out)) == size
}

func (p *packReader) id(commit []byte) string {
	hash := sha1.New()
	if p.idSize == sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "commit %d\x00%s", len(commit), commit)
	return hex.EncodeToString(hash.Sum(nil))
}

// parentsOf reads the lines that follow the tree's. Git ignores any later ones.
func parentsOf(commit []byte) (parents []string) {
	_, rest, _ := strings.Cut(string(commit), "\n")
	for line := range strings.Lines(rest) {
		id, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "parent ")
		if !ok {
			break
		}
		parents = append(parents, id)
	}
	return parents
}
