package bench

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// measurement does some work once at each call, and returns how long that took.
type measurement func() time.Duration

func timed(work func()) measurement {
	return func() time.Duration {
		began := time.Now()
		work()
		return time.Since(began)
	}
}

type samples []time.Duration

func (s samples) at(percent int) float64 {
	return float64(slices.Sorted(slices.Values(s))[(len(s)*percent+99)/100-1]) / float64(time.Millisecond)
}

func (s samples) String() string { return fmt.Sprintf("%.1f / %.1f ms", s.at(50), s.at(95)) }

// interleave alternates among the measurements, after one round that it discards.
func interleave(rounds int, measurements ...measurement) []samples {
	all := make([]samples, len(measurements))
	for round := range rounds + 1 {
		for i, w := range measurements {
			waitUntilIdle()
			if took := w(); round > 0 {
				all[i] = append(all[i], took)
			}
		}
	}
	return all
}

// waitUntilIdle waits, for a few seconds at most, until the processors are idle: so the pool is full again, and no measurement
// pays for another's cleaning up.
func waitUntilIdle() {
	const window = 100 * time.Millisecond
	for range 50 {
		before := busyTicks()
		if time.Sleep(window); busyTicks()-before <= 2 {
			return
		}
	}
}

func busyTicks() (busy int) {
	stat, _ := os.ReadFile("/proc/stat")
	for _, field := range strings.Fields(string(stat))[1:4] { // user, nice and system, in hundredths of a second
		ticks, _ := strconv.Atoi(field)
		busy += ticks
	}
	return busy
}

// row prints a line of the table in docs/performance.md.
func row(name string, ours any, baseline string, theirs any, outcome, target string, met bool) {
	verdict := map[bool]string{true: "met", false: "**missed**"}[met]
	fmt.Printf("| %s | %v | %s | %v | %s | %s | %s |\n", name, ours, baseline, theirs, outcome, target, verdict)
}

// faster prints how many times as fast ours is at the median. A target of 0 is none.
func faster(name string, ours samples, baseline string, theirs samples, target float64) {
	ratio := theirs.at(50) / ours.at(50)
	if target == 0 {
		fmt.Printf("| %s | %v | %s | %v | %.1f× as fast | | |\n", name, ours, baseline, theirs, ratio)
		return
	}
	row(name, ours, baseline, theirs, fmt.Sprintf("%.1f× as fast", ratio), fmt.Sprintf("%g×", target), ratio >= target)
}

// within prints how many times as long ours takes at the median.
func within(name string, ours samples, baseline string, theirs samples, target float64) {
	ratio := ours.at(50) / theirs.at(50)
	row(name, ours, baseline, theirs, fmt.Sprintf("%.2f× as long", ratio), fmt.Sprintf("%g×", target), ratio <= target)
}
