package specialist

// This file lists a task's tools, and makes the calls that the model asks for.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"sandchain/internal/chain"
	"sandchain/internal/chain/small"
	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/internal/sandbox/language"
	"sandchain/pkg/event"
)

// listTools puts the code interpreter first, then the searches, then the tools of MCP servers. Only those last have no Argument.
func (w *taskState) listTools(ctx context.Context) {
	if w.runsCode() {
		tool := llm.Tool{Name: chain.CodeInterpreter, Argument: "code", Description: "Runs Python in a sandbox and returns what it prints. Variables and files last between calls."}
		if !w.Small {
			tool.Parameters = fmt.Appendf(nil, `{"type": "object", "required": ["code"], "properties": {"code": {"type": "string"},
				"language": {"type": "string", "enum": ["%s"], "description": "Python unless given. Each language has its own variables, and all share the files."},
				"timeout_seconds": {"type": "number", "description": "How long the code may run, if it needs longer than usual. At most %g."}}}`, strings.Join(language.Standard, `", "`), w.Sandbox.MaxTimeout.Seconds())
		}
		w.tools = append(w.tools, tool)
	}
	w.tools = append(w.tools, w.SearchTools(w.specialist)...)
	tools, warnings := w.MCP.Tools(ctx, w.Step.Run.Tenant, w.specialist.MCPServers)
	for _, t := range tools {
		w.tools = append(w.tools, llm.Tool{Name: t.Name, Description: t.Description, Parameters: t.Parameters})
	}
	w.toolWarnings = warnings
}

// readRound returns the round that a reply asks for. It has no calls if the reply is the task's answer.
func (w *taskState) readRound(reply llm.Reply) round {
	r, limit := round{Model: reply.Model}, chain.MaxCallsPerRound
	if w.Small {
		limit = small.CallsPerRound
	}
	if len(reply.Calls) > 0 {
		r.Text, r.Calls, r.Extra = reply.Text, reply.Calls, reply.Extra
	} else if w.readsText() {
		// The text itself is not kept: it may hold an invented output.
		reading := small.Reading{Tools: w.tools, RunPython: w.runsWrittenPython(), CodeDemanded: w.continued.RequireCode}
		r.Calls = slices.DeleteFunc(reading.Calls(reply), w.repeatsLastCode)
	}
	r.Dropped = max(len(r.Calls)-limit, 0)
	r.Calls = r.Calls[:len(r.Calls)-r.Dropped]
	return r
}

// readsText reports whether calls are looked for in the reply's text: for a small model, until it makes a native call.
func (w *taskState) readsText() bool { return w.Small && !slices.ContainsFunc(w.rounds, round.native) }

// runsWrittenPython reports whether a block of Python in the text is a call. Where the plan expects no code, it is an example.
func (w *taskState) runsWrittenPython() bool {
	return w.readsText() && w.runsCode() && (w.task.NeedsCode || w.task.Unplanned || w.continued.RequireCode || len(w.Log.Executions) > 0)
}

// repeatsLastCode reports whether a written call only quotes the code whose result the model has just seen.
func (w *taskState) repeatsLastCode(call llm.Call) bool {
	_, code, err := w.check(call)
	if err != nil || len(w.outcomes) == 0 {
		return false
	}
	x, ok := w.execution(w.outcomes[len(w.outcomes)-1])
	return ok && strings.TrimSpace(x.Code) == strings.TrimSpace(code)
}

// check returns a call's tool, and its one argument if it is a built-in tool. The error is worded for the model.
func (w *taskState) check(call llm.Call) (tool llm.Tool, argument string, err error) {
	var names []string
	for _, t := range w.tools {
		names = append(names, t.Name)
	}
	i := slices.Index(names, call.Name)
	if i < 0 {
		return tool, "", fmt.Errorf("there is no tool %q; your tools are %v", call.Name, names)
	}
	if tool = w.tools[i]; !gjson.Valid(call.Arguments) && (tool.Argument != "" || call.Arguments != "") {
		return tool, "", errors.New("the call was cut short or malformed, so nothing was run; send it again, shorter")
	}
	value := gjson.Get(call.Arguments, tool.Argument)
	if tool.Argument != "" && (value.Type != gjson.String || strings.TrimSpace(value.Str) == "") {
		return tool, "", fmt.Errorf("%s needs the string argument %q", tool.Name, tool.Argument)
	}
	if tool.Name == chain.CodeInterpreter && !slices.Contains(language.Standard, w.languageOf(call)) {
		return tool, "", fmt.Errorf(`"language" must be one of %v`, language.Standard)
	}
	if w.Small {
		return tool, small.Unfence(value.Str), nil
	}
	return tool, value.Str, nil
}

// runPendingCalls makes the calls that have no outcome yet, until one hands the task over to a later step.
func (w *taskState) runPendingCalls(ctx context.Context) (waiting bool, err error) {
	var calls []llm.Call
	for _, r := range w.rounds {
		calls = append(calls, r.Calls...)
	}
	for _, call := range calls[len(w.outcomes):] {
		tool, argument, err := w.check(call)
		switch {
		case slices.Contains(w.sent, sentCall{len(w.outcomes), call.Name}):
			w.answer(chain.Outcome{Error: unknownResult})
		case err != nil:
			w.answer(chain.Outcome{Error: err.Error()})
		case tool.Argument == "":
			return true, w.callServer(ctx, call)
		case tool.Name != chain.CodeInterpreter:
			w.answer(w.Search(ctx, call.Name, w.Step.Run.Tenant, argument))
		default:
			x, reused := w.reusableExecution(argument)
			if name := w.languageOf(call); !reused || cmp.Or(x.Language, language.Python) != name {
				w.requestCode(name, argument, gjson.Get(call.Arguments, "timeout_seconds").Float())
				return true, nil
			}
			w.answer(chain.Outcome{Completed: x.EventID, Reused: true})
		}
	}
	return false, nil
}

// languageOf returns the language of a call to the code interpreter. A small model is offered only Python.
func (w *taskState) languageOf(call llm.Call) string {
	if w.Small {
		return language.Python
	}
	name, _ := language.Canonical(gjson.Get(call.Arguments, "language").String())
	return name
}

func (w *taskState) requestCode(name, code string, timeoutSeconds float64) {
	if !(timeoutSeconds > 0) {
		timeoutSeconds = 0
	}
	w.Step.Emit(event.CodeRequested, w.task.Subject(), function.CodeTask{
		CodeRequest: event.CodeRequest{Code: code, Language: name, Workspace: w.Step.Run.Workspace, TimeoutSeconds: min(timeoutSeconds, w.Sandbox.MaxTimeout.Seconds())},
		Specialist:  w.specialist.Name,
		Model:       w.rounds[len(w.rounds)-1].Model,
	})
}

// reusableExecution returns an execution that stands in for running code again: one whose result is unknown, a success of an
// earlier plan, or this task's own with nothing run since. Otherwise the same code may rightly give a new result. So may
// code that a capable model repeats on purpose, as with a longer timeout, or to draw another random sample.
func (w *taskState) reusableExecution(code string) (chain.Execution, bool) {
	for i, x := range slices.Backward(w.Log.Executions) {
		latest := w.Small && i == len(w.Log.Executions)-1 && x.Subject == w.task.Subject() && x.Status != event.StatusNotRun
		if strings.TrimSpace(x.Code) == strings.TrimSpace(code) && (x.Status == event.StatusUnknown || w.fromEarlierPlan(x) || latest) {
			return x, true
		}
	}
	return chain.Execution{}, false
}

const unknownResult = "the call was sent, but Sandchain stopped before its reply was stored, so its result is unknown. " +
	"It may have taken effect: check before you make it again"

// callServer sends a call to an MCP server, at most once. A step that dies is run again, so the call has a step of its own: the
// model's reply must be in the log before it, and its result is committed straight after.
func (w *taskState) callServer(ctx context.Context, call llm.Call) error {
	defer w.continueLater(continuation{})
	if w.roundUncommitted {
		return nil
	}
	sent := sentCall{len(w.outcomes), call.Name}
	first, err := w.Step.Once(ctx, fmt.Sprint(w.task.Subject(), "/", sent.Position), chain.ToolSent, w.task.Subject(), sent)
	if err != nil {
		return err
	}
	text, err := "", errors.New(unknownResult)
	if first {
		text, err = w.MCP.Call(ctx, w.Step.Run.Tenant, w.specialist.MCPServers, call.Name, cmp.Or(call.Arguments, "{}"), w.ToolOutputBytes)
	}
	if err != nil {
		w.answer(chain.Outcome{Error: err.Error()})
	} else {
		w.answer(chain.Outcome{Text: cmp.Or(text, "(The reply was empty.)")})
	}
	return ctx.Err()
}
