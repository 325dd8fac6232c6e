// Package chain holds what is shared by the five roles that answer a question: planner, specialist, aggregator,
// synthesizer and critic. A run is all the work on one question, and a step is one role's handling of one event.
//
// In a step, a role calls Read for the run so far and Recall for the conversation before it, builds a prompt with
// Memory.Prompt, and calls the model with Config.Ask. Prose and Log.Cite clean up the model's text, and Compose
// appends the code that really ran and its output.
package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/internal/telemetry/tracing"
	"sandchain/pkg/event"
)

// The hard limits of a run.
const (
	MaxPlans         = 3
	MaxTasks         = 4
	MaxRounds        = 5
	MaxCallsPerRound = 3
	// DefaultTokenBudget is the budget when Config sets none.
	DefaultTokenBudget = 400_000
)

// ErrBudget means that a run may make no more model calls.
var ErrBudget = errors.New("the run has used up its token budget")

// Config is what every role is given. Only Model is required.
type Config struct {
	Model *llm.Client
	// Table lists the specialists. If it is empty, specialists.yaml is used.
	Table Table
	// Searches holds the search tools that are set up, by name.
	Searches    map[string]Search
	TokenBudget int
}

// CheckBudget returns an error that wraps ErrBudget once a run has spent its tokens.
func (c Config) CheckBudget(spent event.Usage) error {
	if budget := cmp.Or(c.TokenBudget, DefaultTokenBudget); spent.TotalTokens >= budget {
		return fmt.Errorf("%w (%d of %d): ask for less at once, or raise SANDCHAIN_TOKEN_BUDGET", ErrBudget, spent.TotalTokens, budget)
	}
	return nil
}

// Ask makes a step's one model call, if the budget allows, and charges it to the run.
// A model that says nothing gives an empty reply, not an error: each role has a default for that.
func (c Config) Ask(ctx context.Context, step *function.Step, req llm.Request) (llm.Reply, error) {
	if err := c.CheckBudget(step.Usage()); err != nil {
		return llm.Reply{}, err
	}
	req.Tenant = step.Run.Tenant
	reply, err := tracing.Chat(ctx, c.Model, req)
	step.Spend(reply.Tokens)
	if errors.Is(err, llm.ErrEmpty) {
		err = nil
	}
	return reply, err
}

// Abort turns Ask's error into one that fails the run. If ctx has ended, it returns ctx's error instead, so that the
// step can be retried.
func Abort(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return function.Fail(err)
}
