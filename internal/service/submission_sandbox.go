package service

import (
	"cmp"
	"math"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// leastMemoryMB leaves some memory for the code, beside what a warm Python holds.
const leastMemoryMB = 128

// readSandbox checks what a request to run code asks of its sandbox: the image, and the memory, which it puts in data.
func (l Limits) readSandbox(r *store.Request, data *event.CodeRequest, memoryMB *float64) error {
	if data.Image != "" && len(l.Images) > 0 {
		if err := sandbox.CheckImage(data.Image, l.Images); err != nil {
			// A retry of an event that was accepted while the image existed must still find its run.
			r.Refusal = cmp.Or(r.Refusal, Invalid.Errorf("%v", err))
		}
	} else if data.Image != "" && !sandbox.ValidImageName(data.Image) {
		return Invalid.Errorf(`the field "image" must be the name of one of the server's images, such as %q`, sandbox.StandardImage)
	}
	if memoryMB == nil {
		return nil
	}
	most := l.MaxMemoryBytes >> 20
	least := min(leastMemoryMB, most)
	if mb := *memoryMB; mb != math.Trunc(mb) || mb < float64(least) || mb > float64(most) {
		return Invalid.Errorf(`the field "memory_mb" must be a whole number from %d to %d: the operator sets the most with SANDCHAIN_MAX_MEMORY`, least, most)
	}
	data.MemoryMB = int(*memoryMB)
	return nil
}

// checkOwnLimits refuses code that asks for more time or memory than its tenant may have. A replay asks for
// nothing itself, and the interpreter holds it to the limits.
func checkOwnLimits(t store.Tenant, e store.Event) error {
	var asked record.Request
	if t.TimeoutMS == 0 && t.MemoryBytes == 0 || e.Type != event.CodeRequested || e.Decode(&asked) != nil || asked.ReplayOf != "" {
		return nil
	}
	return checkAsked(t, asked.CodeRequest)
}

func checkAsked(t store.Tenant, asked event.CodeRequest) error {
	const remedy = ": ask for less, or have the operator raise that with `sandchain tenants set`"
	if most := float64(t.TimeoutMS) / 1000; most > 0 && asked.TimeoutSeconds > most {
		return Invalid.Errorf(`for this tenant, the field "timeout_seconds" may be at most %g`+remedy, most)
	}
	if most := int(t.MemoryBytes >> 20); most > 0 && asked.MemoryMB > most {
		return Invalid.Errorf(`for this tenant, the field "memory_mb" may be at most %d`+remedy, most)
	}
	return nil
}
