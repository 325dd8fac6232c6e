package sandbox

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAFileSetAgreesWithAMap(t *testing.T) {
	dice, model := rand.New(rand.NewPCG(1, 2)), map[string]File{}
	var set FileSet
	for round := range 120 {
		var removed []string
		var files []File
		for range 1 << dice.IntN(12) {
			n := dice.IntN(2000)
			name := fmt.Sprintf("%d/%d/%d", n%3, n%7, n)
			if shrinking := round/20%2 == 1; shrinking || dice.IntN(4) == 0 {
				removed = append(removed, name)
			} else {
				files = append(files, File{Name: name, Size: dice.Int64N(3)})
			}
		}
		for _, name := range removed {
			delete(model, name)
		}
		maps.Copy(model, byName(files))
		earlier, listed := set, set.List()
		set = set.With(removed, files)

		want := sortByName(slices.Collect(maps.Values(model)))
		var totals Totals
		below := 0
		for _, f := range want {
			if totals.Add(f, 1); strings.HasPrefix(f.Name, "1/2/") {
				below++
			}
		}
		switch digest := set.Root().Digest(); {
		case !slices.Equal(set.List(), want) || set.Totals() != totals || set.CountBelow("1/2") != below:
			t.Fatalf("round %d: %+v and %d below, want %+v and %d", round, set.Totals(), set.CountBelow("1/2"), totals, below)
		case !slices.Equal(earlier.List(), listed):
			t.Fatalf("round %d changed the earlier set", round)
		case digest != NewFileSet(want...).Root().Digest() || digest != earlier.With(earlier.Diff(set)).Root().Digest():
			t.Fatalf("round %d: equal sets have different trees", round)
		case (digest == earlier.Root().Digest()) != slices.Equal(listed, want):
			t.Fatalf("round %d: the digest does not tell whether the set changed", round)
		}
	}
}
