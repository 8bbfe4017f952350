package cell

import (
	"os"
	"slices"
	"testing"
	"time"
)

// benchmarkTask times Create, Start and Wait with a spare ready, and reports the median.
func benchmarkTask(b *testing.B, spec Spec) {
	h := newHost(b, Options{Spares: 1})
	spec.Command = []string{"/bin/true"}
	var times []time.Duration
	for b.Loop() {
		b.StopTimer()
		eventually(b, "a spare is ready", func() bool { time.Sleep(20 * time.Millisecond); return len(h.spares) == 1 })
		b.StartTimer()
		began := time.Now()
		c, err := h.Create(spec)
		must(b, err)
		must(b, c.Start())
		equal(b, c.Wait().Code, 0)
		times = append(times, time.Since(began))
	}
	b.ReportMetric(times[0].Seconds()*1000, "first-ms")
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
}

func BenchmarkTask(b *testing.B) {
	b.Run("no grants", func(b *testing.B) { benchmarkTask(b, Spec{}) })
	b.Run("a repository", func(b *testing.B) {
		spec := project(b, `git init -q; echo a >a; git add a; git commit -qm first; echo dummy >.env`)
		spec.CallerEnv = os.Environ()
		benchmarkTask(b, spec)
	})
	b.Run("300000 files", func(b *testing.B) { benchmarkTask(b, bigTree(b, 300_000)) })
}

// BenchmarkWholeCell includes making and clearing away the namespaces.
func BenchmarkWholeCell(b *testing.B) {
	h := newHost(b, Options{Spares: 2})
	for b.Loop() {
		must(b, h.try(Spec{}))
	}
}
