package main

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

var ctx = context.Background()

// useClient calls every method of the client. It leaves three executions on record.
func useClient(server, key string) {
	c := must(client.New(server, key))
	equal(must(c.Caller(ctx)).Tenant, "acme")
	equal(c.HasKey(), true)
	endpoint, authorized := c.MCP()
	equal(endpoint, server+"/mcp")
	equal(must(authorized.Get(server+"/v1/me")).StatusCode, http.StatusOK)

	_, err := must(client.New(server, "wrong")).Caller(ctx)
	refusal, _ := errors.AsType[*client.Error](err)
	equal(refusal.StatusCode, http.StatusUnauthorized)

	runCode(c)
	cancelCode(c)
	ask(c)
	searchDocuments(c)
}

func runCode(c api) {
	const code = "open('out.txt', 'w').write(open('in.txt').read().upper())"
	equal(must(c.Upload(ctx, "w", "in.txt", strings.NewReader("hello"), 5)).Size, 5)
	run := must(c.Follow(ctx, must(c.Exec(ctx, event.CodeRequest{Code: code, Workspace: "w", TimeoutSeconds: 120})), nil))
	equal(run.Type, event.CodeCompleted)
	result := decode[event.Result](run.Result)
	equal(result.Status, event.StatusOK)

	var made strings.Builder
	check(c.Download(ctx, result.Files[0], &made))
	equal(made.String(), "HELLO")

	var listed string
	for execution, err := range c.Executions(ctx, client.Filter{Run: run.ID}) {
		listed += must(execution, err).ID
	}
	equal(listed, result.ExecutionID)
	equal(string(must(c.Artifact(ctx, listed+".py"))), code)
	check(c.DeleteWorkspace(ctx, "w"))
}

func cancelCode(c api) {
	id := must(c.Exec(ctx, event.CodeRequest{Code: "import time; time.sleep(600)"}))
	run := must(c.Follow(ctx, id, func(e client.Event) {
		if e.Type == event.CodeStarted {
			check(c.Cancel(ctx, id))
		}
	}))
	equal(decode[event.Result](run.Result).Status, event.StatusCancelled)
}

func ask(c api) {
	data := map[string][]byte{}
	id := must(c.Ask(ctx, event.ChatRequest{Message: "Compute 6 times 7.", Conversation: "c"}))
	run := must(c.Follow(ctx, id, func(e client.Event) { data[e.Type] = e.Data }))
	equal(run.Type, event.ChatAnswered)
	equal(decode[event.Finding](data[event.TaskFinished]).Task, decode[event.Plan](data[event.PlanMade]).Tasks[0])
	equal(decode[event.Verdict](data[event.CriticDecided]).Accepted, true)

	answer := decode[event.Answer](run.Result)
	equal(answer.Executions[0].Stdout, "42\n")
	var sum event.Tokens
	for _, tokens := range answer.Usage.Roles {
		sum = sum.Plus(tokens)
	}
	equal(sum, answer.Usage.Tokens)
	equal(sum.Calls > 0, true)
	check(c.DeleteConversation(ctx, "c"))
}

func searchDocuments(c api) {
	const collection, name = "legal_docs", "lease.txt"
	equal(must(c.Ingest(ctx, collection, name, strings.NewReader("The notice period is ninety days."), -1, func(_, _ int) {})).Passages, 1)
	equal(must(c.Documents(ctx, collection))[0].Name, name)
	equal(must(c.Search(ctx, collection, "notice")).Passages[0].Document, name)
	check(c.RemoveDocument(ctx, collection, name))
	equal(len(must(c.Documents(ctx, collection))), 0)
}
