package bench

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

func together(n int, work func()) {
	var all sync.WaitGroup
	for range n {
		all.Go(work)
	}
	all.Wait()
}

// BenchmarkRate keeps eight clients waiting for fresh sandboxes. It counts only after the pool has been used up.
func BenchmarkRate(b *testing.B) {
	const warmUp, held = 10 * time.Second, time.Minute
	rate := func(checkpoints string) float64 {
		s := serve(b, "SANDCHAIN_CHECKPOINTS="+checkpoints)
		defer s.Stop(os.Interrupt)
		var done atomic.Int64
		began := time.Now()
		together(8, func() {
			for time.Since(began) < warmUp+held {
				if run(b, s.User, "", printWork); time.Since(began) > warmUp && time.Since(began) < warmUp+held {
					done.Add(1)
				}
			}
		})
		return float64(done.Load()) / held.Seconds()
	}
	restored, booted := rate("on"), rate("off")
	row("Fresh sandboxes a second, for a minute", fmt.Sprintf("%.1f", restored), "a pool refilled by booting", fmt.Sprintf("%.2f", booted),
		fmt.Sprintf("%.1f× as many", restored/booted), "10×", restored >= 10*booted)
}

func BenchmarkQuestionsAtOnce(b *testing.B) {
	_, model := servertest.Model(b, llmtest.Chain{Delay: time.Second}.Model())
	s := serve(b, model)
	ask := func(n int) measurement { return timed(func() { together(n, func() { s.Ask("", "Why?") }) }) }
	times := interleave(3, ask(200), ask(1))
	within("200 questions at once, model takes 1 s", times[0], "one question", times[1], 1.5)
}
