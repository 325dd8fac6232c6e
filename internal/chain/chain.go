// Package chain holds what the five roles that answer a question share: their settings, the table of specialists, the
// reading of a run's log, and the rules by which a model's text and a program's output may be used.
//
// A role begins each step with Config.Open, and works from the State that it returns. Code here sets limits and quotes
// the record; it does not guess what a model meant. All that does, for the sake of weak models, is in package small.
package chain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"sandchain/internal/chain/mcpclient"
	"sandchain/internal/function"
	"sandchain/internal/knowledge/reader"
	"sandchain/internal/llm"
	"sandchain/internal/telemetry/tracing"
)

// The fixed limits of a run.
const (
	MaxPlans         = 3
	MaxTasks         = 4
	MaxCallsPerRound = 8
)

// The limits that apply when Config sets none.
const (
	DefaultRounds      = 25
	DefaultTokenBudget = 400_000
)

// The profiles, which say how much help a model needs.
const (
	Capable = "capable"
	Small   = "small"
)

// ErrBudget means that a run may make no more model calls.
var ErrBudget = errors.New("the run has used up its token budget")

// Config is what every role is given. Only Model is required.
type Config struct {
	Model *llm.Client
	// Profile is Capable or Small. If it is empty, a model is capable unless it turns out to have no tool calling.
	Profile string
	// NoPictures keeps plots and the user's images from a capable model.
	NoPictures bool
	// Table is the built-in one if empty.
	Table Table
	// Searches holds the search tools that every tenant has, by name.
	Searches map[string]Search
	// Collections, if set, gives the search tools of a tenant's other collections of documents.
	Collections Collections
	MCP         *mcpclient.Client
	Sandbox     Sandbox
	// ReadFile, if set, makes the previews of files.
	ReadFile reader.Func

	// Each of these limits has a default for its zero value. Rounds bounds the rounds of tool calls in one task.
	TokenBudget, Rounds, ReplyTokens, ToolOutputBytes int
}

// MaxSteps is more steps than a run can take within these limits.
func (c Config) MaxSteps() int {
	return MaxPlans * MaxTasks * (cmp.Or(c.Rounds, DefaultRounds) + 4) * (2*MaxCallsPerRound + 2)
}

// State is what a role knows during one step.
type State struct {
	Config
	Step   *function.Step
	Log    Log
	Memory Memory
	// Small is set if the model gets the aids in package small.
	Small bool

	role string
}

// Open reads the run so far, and its conversation.
func (c Config) Open(ctx context.Context, step *function.Step) (s *State, err error) {
	s = &State{Config: c, Step: step, role: step.Event.Role}
	if s.Log, err = Read(ctx, step); err != nil {
		return nil, err
	}
	if s.Memory, err = Recall(ctx, step); err != nil {
		return nil, err
	}
	hasTools := !s.Log.NoTools && c.Model.Describe(ctx, step.Run.Tenant, function.Specialist).Tools
	s.Small = c.Profile == Small || c.Profile == "" && !hasTools
	// One result may take about an eighth of the context, at three bytes a token.
	s.ToolOutputBytes = cmp.Or(c.ToolOutputBytes, min(max(3*c.Model.Describe(ctx, step.Run.Tenant, s.role).ContextTokens/8, 6000), 128<<10))
	return s, nil
}

// Prompt returns a role's instructions, the conversation's last exchanges, and the paragraphs that are not empty.
// What changes least comes first, so that a provider's cache can serve it.
func (s *State) Prompt(instructions string, exchanges int, paragraphs ...string) []llm.Message {
	system := strings.TrimSpace(instructions) + "\nToday is " + s.Step.Run.CreatedAt.Format("Monday, 2 January 2006") + " (UTC)."
	if s.Log.Instructions != "" {
		system += "\n\nThe user's standing instructions for the answer:\n" + s.Log.Instructions
	}
	messages := []llm.Message{{From: llm.System, Text: system}}
	for _, x := range s.Memory[max(len(s.Memory)-exchanges, 0):] {
		messages = append(messages,
			llm.Message{From: llm.User, Text: llm.Clip(x.Question, s.ToolOutputBytes), Optional: true},
			llm.Message{From: llm.Assistant, Text: llm.Clip(x.Answer, 2*s.ToolOutputBytes), Optional: true})
	}
	// Each paragraph is a message until it is sent, so that trimming cuts the long ones and leaves the question whole.
	for _, p := range paragraphs {
		if p != "" {
			messages = append(messages, llm.Message{From: llm.User, Text: p})
		}
	}
	return messages
}

// TokensLeft returns how much of the run's budget is unspent. It is negative if calls that were under way overshot it.
func (s *State) TokensLeft() int {
	return cmp.Or(s.TokenBudget, DefaultTokenBudget) - s.Step.Usage().TotalTokens
}

// Ask makes a step's one model call, if the budget allows, and charges it to the run.
// A model that says nothing gives an empty reply, not an error: each role has a default for that.
func (s *State) Ask(ctx context.Context, req llm.Request) (llm.Reply, error) {
	if s.TokensLeft() <= 0 {
		return llm.Reply{}, fmt.Errorf("%w of %d: ask for less at once, or raise SANDCHAIN_TOKEN_BUDGET", ErrBudget, cmp.Or(s.TokenBudget, DefaultTokenBudget))
	}
	return s.AskPastBudget(ctx, req)
}

// AskPastBudget is Ask for the one call with which a task concludes. Without it, all that the task has spent would be wasted.
func (s *State) AskPastBudget(ctx context.Context, req llm.Request) (llm.Reply, error) {
	req.Tenant, req.Role, req.MaxTokens = s.Step.Run.Tenant, s.role, cmp.Or(s.ReplyTokens, req.MaxTokens, llm.NoLimit)
	reply, err := tracing.Chat(ctx, s.Model, req)
	s.Step.Spend(reply.Tokens)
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
