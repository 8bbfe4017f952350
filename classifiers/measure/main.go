// Measure prints how well the filter for codes and links does on labelled mail:
//
//	go run ./classifiers/measure [-misses SOURCE] FOLDER
//
// Package labelled describes FOLDER.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/gatehouse/gatehouse/classifiers"
	"github.com/gatehouse/gatehouse/classifiers/internal/labelled"
)

type score struct{ removed, kept, changed labelled.Share }

func main() {
	misses := flag.String("misses", "", "print the rows of this source that go wrong")
	flag.Parse()
	if err := run(flag.Arg(0), *misses); err != nil {
		fmt.Fprintln(os.Stderr, "measure:", err)
		os.Exit(1)
	}
}

func run(folder, misses string) error {
	rows, err := labelled.Load(folder)
	if err != nil {
		return err
	}
	scores, total := map[string]*score{}, score{}
	for _, r := range rows {
		total.add(r)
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
	fmt.Fprintf(table, "all\t%v\t%v\t%v\n", total.removed, total.kept, total.changed)
	fmt.Fprintf(table, "\n%.1f MB/s on one core\n", speed(rows))
	return table.Flush()
}

func (s *score) add(r labelled.Mail) (got string, right bool) {
	filtered, removals := classifiers.RemoveCodes(r.Message)
	got, right = filtered.Subject+"\n"+filtered.Text+"\n"+filtered.HTML, true
	for _, secret := range r.Secrets {
		s.removed.Count(!strings.Contains(got, secret))
		right = right && !strings.Contains(got, secret)
	}
	for _, keep := range r.Keep {
		s.kept.Count(strings.Contains(got, keep))
		right = right && strings.Contains(got, keep)
	}
	if len(r.Secrets) == 0 {
		s.changed.Count(len(removals) > 0)
		right = right && len(removals) == 0
	}
	return got, right
}

// speed is the best of several passes over all rows, in MB/s.
func speed(rows []labelled.Mail) (best float64) {
	for range 5 {
		size, start := 0, time.Now()
		for _, r := range rows {
			classifiers.RemoveCodes(r.Message)
			size += len(r.Subject) + len(r.Text) + len(r.HTML)
		}
		best = max(best, float64(size)/1e6/time.Since(start).Seconds())
	}
	return best
}
