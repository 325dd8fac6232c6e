package mcp

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sandchain/internal/api"
	"sandchain/internal/encoding/terminal"
	"sandchain/internal/llm"
	"sandchain/internal/service"
	"sandchain/pkg/event"
)

const (
	eventSource = "/mcp"
	// maxToolText and maxToolFiles keep a result within what a model can read. The record has the rest.
	maxToolText  = 32 << 10
	maxToolFiles = 50
)

func (call toolCall) start(eventType string, data any) (service.Run, error) {
	return call.Runs.Start(call.ctx, call.caller, service.Identity{Source: eventSource, ID: call.eventIDPrefix + rand.Text()}, eventType, data)
}

type codeArguments struct {
	Code           string            `json:"code" jsonschema:"the code to run"`
	Workspace      string            `json:"workspace,omitempty" jsonschema:"any name; calls with the same name share variables and files. Without one, the code gets a new sandbox"`
	TimeoutSeconds float64           `json:"timeout_seconds,omitempty" jsonschema:"how long the code may run"`
	Language       string            `json:"language,omitempty" jsonschema:"python unless given; bash, javascript and typescript are there too"`
	Context        string            `json:"context,omitempty" jsonschema:"any name; a workspace's contexts share its files, and each has its own variables"`
	Env            map[string]string `json:"env,omitempty" jsonschema:"environment variables for this call alone"`
	Image          string            `json:"image,omitempty" jsonschema:"one of the server's images, if not the default. A workspace keeps it"`
	MemoryMB       int               `json:"memory_mb,omitempty" jsonschema:"the limit on memory in MiB, if the code needs more than usual. A workspace keeps it"`
}

func (call toolCall) runPython(in codeArguments) (*mcp.CallToolResult, error) {
	run, err := call.start(event.CodeRequested, event.CodeRequest{
		Code: in.Code, Workspace: in.Workspace, TimeoutSeconds: in.TimeoutSeconds,
		Language: in.Language, Context: in.Context, Env: &in.Env, Image: in.Image, MemoryMB: in.MemoryMB,
	})
	if err != nil {
		return nil, err
	}
	result, err := call.Runs.WaitForResult(call.ctx, call.caller, run, call.progress())
	if err != nil {
		return nil, err
	}
	reply, err := call.showResult(result)
	if err == nil {
		reply.IsError = result.Status != event.StatusOK
	}
	return reply, err
}

type questionArguments struct {
	Message      string    `json:"message" jsonschema:"the question"`
	Conversation string    `json:"conversation,omitempty" jsonschema:"any name; questions with the same name share a memory, and the workspace of that name"`
	Instructions string    `json:"instructions,omitempty" jsonschema:"how to answer, as in a system prompt"`
	Collections  *[]string `json:"collections,omitempty" jsonschema:"up to 16 collections of documents to search; an empty list means none. Leave it out for the usual ones"`
}

func (call toolCall) ask(in questionArguments) (*mcp.CallToolResult, error) {
	run, err := call.start(event.ChatRequested, event.ChatRequest(in))
	if err != nil {
		return nil, err
	}
	answer, err := call.Runs.WaitForAnswer(call.ctx, call.caller, run, call.progress())
	if err != nil {
		return nil, err
	}
	reply := textResult(answer.Answer)
	reply.Content = append(reply.Content, &mcp.TextContent{Text: "Conversation: " + answer.Conversation})
	reply.StructuredContent = map[string]any{"answer": answer.Answer, "conversation": answer.Conversation, "sources": answer.Sources}
	var files []event.File
	for _, x := range answer.Executions {
		files = append(files, x.Files...)
	}
	return reply, call.addPictures(reply, files...)
}

var milestones = []string{event.PlanMade, event.TaskStarted, event.CodeStarted, event.TaskFinished, event.AnswerStarted, event.CriticDecided}

// progress reports each milestone of a run, and a long silence, so that the client goes on waiting.
func (call toolCall) progress() func([]service.Event) error {
	last := time.Now()
	return func(events []service.Event) error {
		for _, e := range events {
			if slices.Contains(milestones, e.Type) {
				call.report(strings.TrimPrefix(e.Type, event.Prefix))
				last = time.Now()
			}
		}
		if time.Since(last) >= api.HeartbeatEvery {
			call.report("still running")
			last = time.Now()
		}
		return nil
	}
}

// showResult gives an execution's result both as text and as data, since clients differ in which they pass on.
func (call toolCall) showResult(r event.Result) (*mcp.CallToolResult, error) {
	signer, err := call.Keys.Signer(call.ctx, call.caller)
	if err != nil {
		return nil, err
	}
	var parts []string
	add := func(applies bool, text string) {
		if applies {
			parts = append(parts, strings.TrimSuffix(text, "\n"))
		}
	}
	r.Stdout, r.Stderr = terminal.CollapseRedraws(r.Stdout), terminal.CollapseRedraws(r.Stderr)
	clipped := len(r.Stdout) > maxToolText || len(r.Stderr) > maxToolText || len(r.Files) > maxToolFiles
	r.Stdout, r.Stderr, r.Files = llm.Clip(r.Stdout, maxToolText), llm.Clip(r.Stderr, maxToolText), r.Files[:min(len(r.Files), maxToolFiles)]
	r.Truncated, r.Displays = r.Truncated || clipped, nil
	add(r.StateReset, "The variables of earlier calls were lost; the workspace's files remain.")
	add(r.Stdout != "", r.Stdout)
	add(r.Stderr != "", "Standard error:\n"+r.Stderr)
	add(r.Status != event.StatusOK, strings.TrimSpace(fmt.Sprintf("Status: %s. %s", r.Status, r.Reason)))
	for i, f := range r.Files {
		r.Files[i].URL = signer.URL(f.URL)
		add(true, fmt.Sprintf("File %q (%d bytes): %s", f.Name, f.Size, r.Files[i].URL))
	}
	add(clipped, "Some is left out. The whole result: "+signer.URL("/v1/executions/"+r.ExecutionID+".result.json"))
	add(len(parts) == 0, "The code ran and printed nothing.")
	reply := textResult(strings.Join(parts, "\n"))
	reply.StructuredContent = r
	return reply, call.addPictures(reply, r.Files...)
}
