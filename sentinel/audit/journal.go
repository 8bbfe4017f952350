package audit

import (
	"bytes"
	"encoding/hex"
	"os"
)

// journal is a file of the rows that are not in the database yet, each a line
// of its hash and its record. There are two, so that one can fill while the
// other is emptied.
type journal struct {
	file *os.File
	size int64
	rows []row
	line []byte
}

func openJournal(path string) (*journal, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	return &journal{file: file}, err
}

// add writes at its own offset, so the next line covers one that was cut short.
func (j *journal) add(r row) error {
	j.line = append(append(hex.AppendEncode(j.line[:0], r.hash[:]), r.record...), '\n')
	if _, err := j.file.WriteAt(j.line, j.size); err != nil {
		return err
	}
	j.size, j.rows = j.size+int64(len(j.line)), append(j.rows, r)
	return nil
}

func (j *journal) clear() error {
	if err := j.file.Truncate(0); err != nil {
		return err
	}
	j.size, j.rows = 0, nil
	return nil
}

// read gives the lines that look whole, without their numbers. The chain tells
// which of them are true.
func (j *journal) read() (rows []row) {
	data, _ := os.ReadFile(j.file.Name()) // it has just been opened
	for line := range bytes.Lines(data) {
		var r row
		if size := 2 * len(r.hash); len(line) > size {
			if _, err := hex.Decode(r.hash[:], line[:size]); err == nil {
				r.record = bytes.TrimSuffix(line[size:], []byte("\n"))
				rows = append(rows, r)
			}
		}
	}
	return rows
}
