package store

import (
	"errors"
	"math/rand/v2"
	"testing"
)

func TestOneWriterNeverTakesTheReserve(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		before := diskSpace{free: random.Int64N(5000), reserve: 1 + random.Int64N(1000)}
		disk, written := before, int64(0)
		var err error
		for err == nil {
			more := 1 + random.Int64N(50)
			if err = disk.allows(written, more); err == nil {
				written, disk.free = written+more, disk.free-more
			}
		}
		above := before.free - before.reserve
		switch {
		case above < 0 && (!IsFull(err) || written > before.free/2):
			t.Fatalf("on a short disk, %+v: wrote %d, then %v", before, written, err)
		case above >= 0 && (!errors.Is(err, ErrTooLarge) || disk.free < disk.reserve || written+50 < max(above/2, above-before.reserve)):
			t.Fatalf("%+v: wrote %d, then %v", before, written, err)
		}
	}
}
