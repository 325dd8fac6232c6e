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
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

const (
	rememberedExchanges = 20
	maxRememberedBytes  = 6000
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
	history, err := step.History(ctx, rememberedExchanges)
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

// Prompt returns a role's instructions, then the conversation, then the paragraphs that are not empty as one message.
// What changes least comes first, so that a provider's cache can serve it.
func (m Memory) Prompt(instructions string, paragraphs ...string) []llm.Message {
	messages := []llm.Message{{From: llm.System, Text: strings.TrimSpace(instructions)}}
	for _, x := range m {
		messages = append(messages,
			llm.Message{From: llm.User, Text: llm.Clip(x.Question, maxRememberedBytes), Optional: true},
			llm.Message{From: llm.Assistant, Text: llm.Clip(x.Answer, maxRememberedBytes), Optional: true})
	}
	// Paragraphs stay separate messages until they are sent. If the prompt is too long, the model client can then
	// shorten the long ones and leave the question whole.
	for _, p := range paragraphs {
		if p != "" {
			messages = append(messages, llm.Message{From: llm.User, Text: p})
		}
	}
	return messages
}

// Last returns at most the n latest exchanges.
func (m Memory) Last(n int) Memory { return m[max(len(m)-n, 0):] }

// Live returns the successful executions whose variables still exist: those since the Python session was last reset.
func (m Memory) Live() []Execution {
	var live []Execution
	for _, x := range m {
		for _, execution := range x.Executions {
			if execution.StateReset {
				live = nil
			}
			live = append(live, execution)
		}
	}
	return Succeeded(live)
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
