package store

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestTheClockFollowsTheDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock postgresClock
		ahead := time.Hour
		check := func(when string, there, back, wantError time.Duration) {
			t.Helper()
			asked := time.Now()
			time.Sleep(there)
			told := time.Now().Add(ahead)
			time.Sleep(back)
			clock.correct(asked, told)
			time.Sleep(time.Second)
			if got := time.UnixMilli(clock.now()).Sub(time.Now().Add(ahead)); got != wantError || clock.isStale() {
				t.Errorf("%s it is off by %s, want %s", when, got, wantError)
			}
		}
		const ms = time.Millisecond
		check("after a slow first reply", ms, 500*ms, -500*ms)
		check("after a quick one", ms, ms, -ms)
		check("after another slow one", time.Second, time.Second, -ms)
		ahead = -time.Hour
		check("after the database's clock was set back", ms, ms, ms)
		if time.Sleep(maxClockAge); !clock.isStale() {
			t.Error("an old reading still counts")
		}
	})
}
