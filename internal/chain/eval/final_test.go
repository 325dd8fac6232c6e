package eval

import (
	"math"
	"testing"
)

func TestOnlyTheFinalNumberCounts(t *testing.T) {
	for reply, want := range map[string]bool{
		"3 times 400 is 1,200.":                  true,
		"1200 less 5 is 1195":                    false,
		"Answer: 7\n**Answer**: $1200 in 3 days": true,
		"It is 1200.\nAnswer: 12":                false,
		"#### 1200\nThat took 2 steps.":          true,
		`\boxed{1{,}200} for 3`:                  true,
		"Answer: -1200":                          false,
		"It is 1200. Answer: as above":           true,
		"No idea.":                               false,
	} {
		if got := (Question{Answers: []string{"1200"}, Final: true}).correct(reply); got != want {
			t.Errorf("%q: %v", reply, got)
		}
	}
	if new(Question).parse(`{"question": "a", "answers": ["four"], "final": true}`, "") == nil {
		t.Error("a final answer that is no number was accepted")
	}
}

func TestWilsonInterval(t *testing.T) {
	if got := wilsonInterval(30, 40); math.Abs(got[0]-0.5981) > 1e-4 || math.Abs(got[1]-0.8581) > 1e-4 {
		t.Error(got)
	}
}
