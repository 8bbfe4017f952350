package tree

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRowsDecodeAsTheLibraryEncodes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		want := make([][]float64, random.IntN(5))
		for i := range want {
			want[i] = make([]float64, random.IntN(5))
			for k := range want[i] {
				want[i][k] = float64(random.IntN(2000)-500) * []float64{1, 1, 1.0 / 64, 1e-9, 1e17, 1e30}[random.IntN(6)]
			}
		}
		data, err := json.MarshalIndent(want, "", " ")
		if random.IntN(2) == 0 {
			data, err = json.Marshal(want)
		}
		var got rows[float64]
		if err != nil || json.Unmarshal(data, &got) != nil || !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("%s was read as %v (%v)", data, got, err)
		}
	}
}
