package pack

import (
	"bytes"
	"errors"
	"os"
	"testing"
	"time"
)

func TestAnArchiveHoldsTheFilesAndNothingFromOutside(t *testing.T) {
	dir, to := t.TempDir(), t.TempDir()+"/copy"
	var first, second bytes.Buffer
	err := errors.Join(os.Mkdir(dir+"/plugin", 0o700), os.WriteFile(dir+"/private", []byte("outside"), 0o600), os.Symlink(dir+"/private", dir+"/plugin/link"),
		os.WriteFile(dir+"/plugin/.env", []byte("dotted"), 0o600), os.WriteFile(dir+"/plugin/run", []byte("code"), 0o700),
		Write(&first, dir+"/plugin"), os.Chtimes(dir+"/plugin/run", time.Unix(1, 0), time.Unix(1, 0)), Write(&second, dir+"/plugin"), unpack(bytes.NewReader(first.Bytes()), to))
	if err != nil {
		t.Fatal(err)
	}
	if archive := first.Bytes(); !bytes.Equal(archive, second.Bytes()) || bytes.Contains(archive, []byte("outside")) || bytes.Contains(archive, []byte("dotted")) {
		t.Error("the archive depends on times, or holds what it should not")
	}
	if info, err := os.Stat(to + "/run"); err != nil || info.Mode()&0o700 != 0o500 || info.Size() != 4 {
		t.Errorf("the program came out as %v, %v", info, err)
	}
}
