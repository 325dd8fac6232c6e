package preview

import (
	"runtime"
	"strings"
	"testing"
)

func TestALongRowTakesLittleMemory(t *testing.T) {
	for _, cell := range []string{",", "a,", "\t", "1;", "\"\n\","} {
		content := strings.Repeat(cell, 4<<20/len(cell))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := describe(t, "a.csv", content)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 40<<20 || !strings.Contains(got, "a table") {
			t.Errorf("a row of %q allocated %d MiB, and gave %.100q", cell, allocated>>20, got)
		}
	}
}
