package aggregator_test

import (
	"context"
	"sync"
	"testing"

	"sandchain/functions/aggregator"
	"sandchain/internal/chain"
	"sandchain/internal/chain/chaintest"
	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/pkg/event"
)

func TestTasksThatFinishTogetherAreGatheredOnce(t *testing.T) {
	var started, handled sync.WaitGroup
	started.Add(chain.MaxTasks)
	handled.Add(chain.MaxTasks)
	gather := aggregator.New()
	rig := functiontest.New(t, map[string]function.Handler{
		function.Planner: chaintest.Planner(make([]chain.Task, chain.MaxTasks)...),
		function.Specialist: func(_ context.Context, step *function.Step) error {
			var finding event.Finding
			err := step.Event.Decode(&finding)
			if finding.Number == 2 {
				finding.Error = "it failed"
			}
			step.Emit(event.TaskFinished, step.Event.Subject, finding)
			return err
		},
		// Every step sees all the findings, and offers the join before any has committed.
		function.Aggregator: func(ctx context.Context, step *function.Step) error {
			started.Done()
			started.Wait()
			err := gather(ctx, step)
			step.Emit("test.committed", "", nil)
			handled.Done()
			handled.Wait()
			return err
		},
	})
	run := rig.Ask("c", "Why?")
	rig.WaitFor(run, function.FindingsGathered)
	for watch := rig.Store.Events.WatchLog(run.ID); ; _ = watch.Wait(t.Context()) {
		if len(rig.Events(run, "test.committed")) == chain.MaxTasks {
			watch.Close()
			break
		}
	}
	joins := rig.Events(run, function.FindingsGathered)
	findings := functiontest.Data[chain.Findings](t, joins[0]).Findings
	if len(joins) != 1 || len(findings) != chain.MaxTasks || findings[1].Error != "it failed" {
		t.Errorf("%d joins, the first with %+v", len(joins), findings)
	}
}

func TestAnUnfinishedTaskHoldsTheJoin(t *testing.T) {
	first, second := event.Task{Plan: 1, Number: 1}, event.Task{Plan: 1, Number: 2}
	gather := aggregator.New()
	rig := functiontest.New(t, map[string]function.Handler{
		function.Planner: chaintest.Emitter(
			chaintest.Event{Type: event.PlanMade, Data: event.Plan{Number: 1, Tasks: []event.Task{first, second}}},
			chaintest.Event{Type: event.TaskFinished, Data: event.Finding{Task: first}}),
		function.Aggregator: func(ctx context.Context, step *function.Step) error {
			step.Emit("test.committed", "", nil)
			return gather(ctx, step)
		},
	})
	run := rig.Ask("c", "Why?")
	rig.WaitFor(run, "test.committed")
	if joins := rig.Events(run, function.FindingsGathered); len(joins) != 0 {
		t.Errorf("gathered %s", joins[0].Data)
	}
}
