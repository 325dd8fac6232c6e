package runsc

import (
	"strings"
	"testing"
	"time"
)

// claimImage returns the image of the sandbox that it got, or else the error.
func (r *testPool) claimImage(name, image string) string {
	box, err := r.ClaimImage(r.t.Context(), name, image)
	if err != nil {
		return err.Error()
	}
	return box.RootDigest()
}

func TestEachImageHasItsOwnWarmSandboxes(t *testing.T) {
	cfg := poolConfig{images: []string{"standard", "r"}, min: 2, minOthers: 1, max: 8}
	withImages(t, cfg, Stats{Warm: 3}, func(t *testing.T, r *testPool) {
		start := time.Now()
		if a, b := r.claimImage("a", "r"), r.claimImage("b", "standard"); a != "r" || b != "standard" || time.Since(start) != 0 {
			t.Errorf("got %s and %s after %s", a, b, time.Since(start))
		}
		if got := r.claimImage("a", "standard"); got != "standard" {
			t.Errorf("a claim that changed its image got %s", got)
		}
		if r.after(10*time.Second, Stats{Warm: 3, Claimed: 2}); r.live.Load() != 5 {
			t.Errorf("%d sandboxes are alive", r.live.Load())
		}
	})
}

func TestImagesShareTheMaximum(t *testing.T) {
	cfg := poolConfig{images: []string{"standard", "r"}, min: 2, minOthers: 1, max: 2}
	withImages(t, cfg, Stats{Warm: 2}, func(t *testing.T, r *testPool) {
		if a, b := r.claimImage("a", "r"), r.claimImage("b", "r"); a != "r" || b != "r" {
			t.Errorf("got %s and %s", a, b)
		}
		older := make(chan string)
		go func() { older <- r.claimImage("c", "r") }()
		r.after(5*time.Second, Stats{Claimed: 2, Waiting: 1})
		r.claimLater("d")
		r.release("a")
		if got := <-older; got != "r" {
			t.Errorf("the older claim got %s", got)
		}
		if r.after(5*time.Second, Stats{Claimed: 2, Waiting: 1}); r.live.Load() != 2 {
			t.Errorf("%d sandboxes are alive", r.live.Load())
		}
	})
}

func TestABrokenImageFailsOnlyItsOwnClaims(t *testing.T) {
	cfg := poolConfig{images: []string{"standard", "broken"}, min: 1, minOthers: 1, max: 4}
	withImages(t, cfg, Stats{Warm: 1}, func(t *testing.T, r *testPool) {
		if got := r.claimImage("a", "broken"); !strings.Contains(got, "do not start") {
			t.Errorf("got %s", got)
		}
		if got, err := r.claimImage("a", "standard"), r.Ready(t.Context()); got != "standard" || err != nil {
			t.Errorf("got %s; Ready: %v", got, err)
		}
		r.after(10*time.Second, Stats{Warm: 1, Claimed: 1})
	})
}
