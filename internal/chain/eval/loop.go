package eval

// This file is the baseline for the agents: one model that calls tools in a plain loop, as a user would write it.

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"sandchain/internal/llm"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

const (
	loopPrompt = "You are a helpful assistant. Use the tools when they help, then answer the question."
	// The model must answer after maxRounds rounds of tool calls, or once it has made one call maxRepeats times.
	maxRounds  = 25
	maxRepeats = 5
	// maxToolOutput, in bytes, keeps one long output from filling the model's context.
	maxToolOutput = 8000
	codeTool      = "code_interpreter"
)

var loopTools = []llm.Tool{
	{Name: codeTool, Argument: "code", Description: "Runs Python in a sandbox and returns what it prints. Variables and files last between calls."},
	{Name: "research_search", Argument: "query", Description: "Searches the user's research documents."},
	{Name: "finance_search", Argument: "query", Description: "Searches the user's financial documents."},
	{Name: "legal_search", Argument: "query", Description: "Searches the user's legal documents."},
}

// loop is one conversation between the model and the tools.
type loop struct {
	server    *client.Client
	model     Model
	workspace string
	messages  []llm.Message
	attempt   Attempt
}

// Loop asks the model, and runs its tool calls on the server, in a workspace that it then deletes. An error means
// that the model or the server could not be asked.
func Loop(ctx context.Context, server *client.Client, model Model, q Question) (Attempt, error) {
	l := loop{server: server, model: model, workspace: "eval-" + strings.ToLower(rand.Text())}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = server.DeleteWorkspace(ctx, l.workspace)
	}()
	began := time.Now()
	if err := q.upload(ctx, server, l.workspace); err != nil {
		return l.attempt, err
	}
	prompt := loopPrompt
	for _, name := range q.Files {
		prompt += fmt.Sprintf("\nThe file %q is in the working directory of %s.", filepath.Base(name), codeTool)
	}
	l.messages = []llm.Message{{From: llm.System, Text: prompt}}
	for _, message := range q.messages() {
		if err := l.answer(ctx, message); err != nil {
			return l.attempt, err
		}
	}
	l.attempt.Correct, l.attempt.Seconds = q.correct(l.attempt.Reply), time.Since(began).Seconds()
	return l.attempt, nil
}

// answer adds a user's message, and calls the model and its tools in turn until the model replies in words.
func (l *loop) answer(ctx context.Context, message string) error {
	l.messages = append(l.messages, llm.Message{From: llm.User, Text: message})
	counts, mostRepeats := map[[2]string]int{}, 0
	for round := 0; ; round++ {
		last := round == maxRounds || mostRepeats >= maxRepeats
		if last {
			l.messages = append(l.messages, llm.Message{From: llm.User, Text: "Answer now, without calling a tool."})
		}
		reply, err := l.model.chat(ctx, llm.Request{Role: "loop", Messages: l.messages, Tools: loopTools, NoToolCalls: last}, &l.attempt)
		if err != nil {
			return err
		}
		prose, calls := parseTextCalls(reply.Text)
		native := len(reply.Calls) > 0
		if native {
			calls = reply.Calls
		}
		if last || len(calls) == 0 {
			l.attempt.Reply = prose
			l.messages = append(l.messages, llm.Message{From: llm.Assistant, Text: prose, Extra: reply.Extra})
			return nil
		}
		l.messages = append(l.messages, llm.Message{From: llm.Assistant, Text: reply.Text, Calls: reply.Calls, Extra: reply.Extra})
		for _, call := range calls {
			key := [2]string{call.Name, call.Arguments}
			counts[key]++
			mostRepeats = max(mostRepeats, counts[key])
			output, err := l.runTool(ctx, call)
			if err != nil {
				return err
			}
			result := llm.Message{From: llm.ToolResult, CallID: call.ID, Text: output}
			if !native {
				// A call that came as text stays text, since such a model's chat template may drop native calls.
				result = llm.Message{From: llm.User, Text: "<tool_response>\n" + output + "\n</tool_response>"}
			}
			l.messages = append(l.messages, result)
		}
	}
}

// runTool returns what the model is told of a call. A mistake in the call is such a text, and not an error.
func (l *loop) runTool(ctx context.Context, call llm.Call) (output string, err error) {
	for _, tool := range loopTools {
		if tool.Name != call.Name {
			continue
		}
		var arguments map[string]any
		_ = json.Unmarshal([]byte(call.Arguments), &arguments)
		argument, _ := arguments[tool.Argument].(string)
		switch {
		case strings.TrimSpace(argument) == "":
			return fmt.Sprintf("Error: the arguments must be a JSON object with the string %q.", tool.Argument), nil
		case tool.Name == codeTool:
			output, err = l.runCode(ctx, argument)
		default:
			output, err = l.search(ctx, strings.TrimSuffix(tool.Name, "_search")+"_docs", argument)
		}
		if refused, ok := errors.AsType[*client.Error](err); ok && (refused.StatusCode == http.StatusBadRequest || refused.StatusCode == http.StatusRequestEntityTooLarge) {
			return "Error: " + refused.Detail, nil
		}
		return llm.Clip(output, maxToolOutput), err
	}
	return "Error: a call must be valid JSON, with the name of one of the tools and its arguments.", nil
}

func (l *loop) runCode(ctx context.Context, code string) (string, error) {
	id, err := l.server.Exec(ctx, event.CodeRequest{Code: code, Workspace: l.workspace})
	if err != nil {
		return "", err
	}
	run, err := l.server.Follow(ctx, id, func(client.Event) {})
	if err != nil {
		return "", err
	}
	var result struct {
		event.Result
		Error string
	}
	if err := json.Unmarshal(run.Result, &result); err != nil {
		return "", fmt.Errorf("read the result of run %s: %w", id, err)
	}
	return cmp.Or(strings.TrimSpace(result.Stdout+"\n"+result.Stderr+"\n"+result.Reason+result.Error), "The code printed nothing."), nil
}

func (l *loop) search(ctx context.Context, collection, query string) (string, error) {
	found, err := l.server.Search(ctx, collection, query)
	var passages []string
	for _, p := range found.Passages {
		passages = append(passages, p.Title+"\n"+p.Text)
	}
	return cmp.Or(strings.Join(passages, "\n\n"), "Nothing was found."), err
}
