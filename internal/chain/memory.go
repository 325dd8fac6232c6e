package chain

// This file loads a conversation's earlier questions and answers, and builds prompts that include them.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sandchain/internal/function"
	"sandchain/pkg/event"
)

const (
	// RememberedExchanges is how many earlier questions a role can be shown.
	RememberedExchanges = 20
	maxListedFiles      = 50
)

// Memory is a conversation's earlier questions, oldest first.
type Memory []Exchange

// Exchange is an earlier question and its answer. Answer leaves out the code and output that Compose appended, so
// that a model does not imitate that format with invented output.
type Exchange struct {
	Question, Answer string
	// Executions lack their Code if the question failed.
	Executions []Execution
}

// Recall returns what came before a step's run in its conversation.
func Recall(ctx context.Context, step *function.Step) (Memory, error) {
	history, err := step.History(ctx, RememberedExchanges)
	if err != nil {
		return nil, err
	}
	var memory Memory
	for _, earlier := range history {
		var (
			request event.ChatRequest
			answer  event.Answer // also reads the executions of a Failure
		)
		if err := earlier.Question.Decode(&request); err != nil {
			return nil, err
		}
		if earlier.Reply != nil {
			if err := earlier.Reply.Decode(&answer); err != nil {
				return nil, err
			}
		}
		x := Exchange{Question: request.Message}
		x.Answer, x.Executions = decompose(answer)
		x.Answer = cmp.Or(stripCitations(x.Answer, len(answer.Sources)), "(This question was not answered.)")
		memory = append(memory, x)
	}
	return memory, nil
}

// Executions returns the executions of all the earlier questions, in order.
func (m Memory) Executions() (all []Execution) {
	for _, x := range m {
		all = append(all, x.Executions...)
	}
	return all
}

// Live returns the successful executions since the last one that found its variables reset.
func (m Memory) Live() []Execution {
	all, start := m.Executions(), 0
	for i, x := range all {
		if x.StateReset {
			start = i
		}
	}
	return Succeeded(all[start:])
}

// FileNames lists files for a prompt.
func FileNames(files []event.File) string {
	var names []string
	for _, f := range files[:min(len(files), maxListedFiles)] {
		names = append(names, strconv.Quote(f.Name))
	}
	if more := len(files) - len(names); more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(names, ", ")
}

// Section returns a titled part of a prompt, or nothing if all its parts are empty.
func Section(title string, parts ...string) string {
	parts = slices.DeleteFunc(slices.Clone(parts), func(p string) bool { return p == "" })
	if len(parts) == 0 {
		return ""
	}
	return title + "\n" + strings.Join(parts, "\n")
}
