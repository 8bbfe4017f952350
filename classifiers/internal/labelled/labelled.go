// Package labelled reads the mail on which the filter for codes and links is trained and measured.
package labelled

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gatehouse/gatehouse/classifiers"
)

// Mail is one line of a file: "text" and any of the other fields, in lower case.
type Mail struct {
	classifiers.Message
	// Source names the sender, and is the file's name if the line has none.
	Source, Lang string
	// Secrets are the parts of the message that must go, and Keep those that must stay.
	Secrets, Keep []string
}

// Load reads those of mail-codes.jsonl, mail-ordinary.jsonl and keep-numbers.jsonl that are in folder.
func Load(folder string) (all []Mail, err error) {
	for _, name := range []string{"mail-codes", "mail-ordinary", "keep-numbers"} {
		more, err := load(folder, name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		all = append(all, more...)
	}
	if len(all) == 0 {
		return nil, errors.New("no data; give the folder that holds mail-codes.jsonl")
	}
	return all, nil
}

func load(folder, name string) (all []Mail, err error) {
	file, err := os.Open(filepath.Join(folder, name+".jsonl"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		var m Mail
		if err := decoder.Decode(&m); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		m.Source = cmp.Or(m.Source, name)
		all = append(all, m)
	}
	return all, nil
}
