// Measure prints how well the filter for codes and links does on labelled mail:
//
//	go run ./classifiers/measure [-misses SOURCE] FOLDER
//
// It reads those of mail-codes.jsonl, mail-ordinary.jsonl and keep-numbers.jsonl
// that are in FOLDER. Each line has "text", and may have "subject", "html",
// "source", "secrets" (which must go) and "keep" (which must stay).
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gatehouse/gatehouse/classifiers"
)

type row struct {
	classifiers.Message
	Source        string
	Secrets, Keep []string
}

// share is so many out of so many.
type share struct{ part, whole int }

func (s *share) count(hit bool) {
	if s.whole++; hit {
		s.part++
	}
}

func (s share) String() string {
	if s.whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%d/%d (%.1f%%)", s.part, s.whole, 100*float64(s.part)/float64(s.whole))
}

type score struct{ removed, kept, changed share }

func main() {
	misses := flag.String("misses", "", "print the rows of this source that go wrong")
	flag.Parse()
	if err := run(flag.Arg(0), *misses); err != nil {
		fmt.Fprintln(os.Stderr, "measure:", err)
		os.Exit(1)
	}
}

func run(folder, misses string) error {
	var rows []row
	for _, name := range []string{"mail-codes", "mail-ordinary", "keep-numbers"} {
		more, err := load(folder, name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		rows = append(rows, more...)
	}
	if len(rows) == 0 {
		return errors.New("no data; give the folder that holds mail-codes.jsonl")
	}
	scores := map[string]*score{}
	for _, r := range rows {
		scores[r.Source] = cmp.Or(scores[r.Source], &score{})
		if got, right := scores[r.Source].add(r); !right && r.Source == misses {
			fmt.Printf("secrets %q, keep %q: %q\n\n", r.Secrets, r.Keep, got)
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "source\tsecrets removed\tkept\tordinary mail changed")
	for _, source := range slices.Sorted(maps.Keys(scores)) {
		fmt.Fprintf(table, "%s\t%v\t%v\t%v\n", source, scores[source].removed, scores[source].kept, scores[source].changed)
	}
	fmt.Fprintf(table, "\n%.1f MB/s on one core\n", speed(rows))
	return table.Flush()
}

// load splits a file without sources into its odd and even lines, so that one half can be held out.
func load(folder, name string) (rows []row, err error) {
	file, err := os.Open(filepath.Join(folder, name+".jsonl"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		var r row
		if err := decoder.Decode(&r); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name(), err)
		}
		r.Source = cmp.Or(r.Source, name+[]string{"/odd", "/even"}[len(rows)%2])
		rows = append(rows, r)
	}
	return rows, nil
}

func (s *score) add(r row) (got string, right bool) {
	filtered, removals := classifiers.RemoveCodes(r.Message)
	got, right = filtered.Subject+"\n"+filtered.Text+"\n"+filtered.HTML, true
	for _, secret := range r.Secrets {
		s.removed.count(!strings.Contains(got, secret))
		right = right && !strings.Contains(got, secret)
	}
	for _, keep := range r.Keep {
		s.kept.count(strings.Contains(got, keep))
		right = right && strings.Contains(got, keep)
	}
	if len(r.Secrets) == 0 {
		s.changed.count(len(removals) > 0)
		right = right && len(removals) == 0
	}
	return got, right
}

// speed is the best of several passes over all rows, in MB/s.
func speed(rows []row) (best float64) {
	for range 10 {
		size, start := 0, time.Now()
		for _, r := range rows {
			classifiers.RemoveCodes(r.Message)
			size += len(r.Subject) + len(r.Text) + len(r.HTML)
		}
		best = max(best, float64(size)/1e6/time.Since(start).Seconds())
	}
	return best
}
