package server

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"sandchain/internal/app"
	"sandchain/internal/function"
	"sandchain/internal/llm/llmtest"
	"sandchain/internal/store/storetest"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func TestEachRoleInItsOwnProcessOnPostgres(t *testing.T) {
	asked, killed := make(chan struct{}), make(chan struct{})
	var once sync.Once
	chain := llmtest.Chain{Code: fibonacci}.Model()
	provider, model := servertest.Model(t, func(r llmtest.Request) llmtest.Reply {
		if r.Role == function.Critic && strings.Contains(r.Prompt(), "Second") {
			once.Do(func() { close(asked); <-killed })
		}
		return chain(r)
	})
	var roles sync.Map
	ingress := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		role, rest, _ := strings.Cut(r.In.URL.Path[1:], "/")
		p, _ := roles.Load(role)
		r.Out.URL, _ = url.Parse(p.(*servertest.Process).URL + "/" + rest)
	}})
	t.Cleanup(ingress.Close)
	internal := freeAddress(t)
	env := []string{
		model, "PORT=127.0.0.1:0", "SANDCHAIN_ROLE_URL=" + ingress.URL + "/{role}", "SANDCHAIN_INTERNAL_ADDR=" + internal,
		"SANDCHAIN_DATABASE_URL=" + storetest.StartPostgres(t).NewDatabase(t), "SANDCHAIN_SIGNING_KEY=" + servertest.Run(t, nil, "audit", "keygen").Stdout,
	}
	traces := collect(t)
	env = append(env, traces.Env...)
	start := func(role string) *servertest.Process {
		cmd := servertest.Command(t, env, "function", role)
		if role != function.Gateway {
			cmd.Env = append(cmd.Env, "K_SINK=http://"+internal+"/broker")
		}
		p := servertest.Launch(t, cmd)
		roles.Store(role, p)
		return p
	}
	processes := map[string]*servertest.Process{}
	for _, role := range app.Roles() {
		processes[role] = start(role)
	}
	user := servertest.NewUser(t, processes[function.Gateway].URL, "")
	if answer := user.Ask("c", question); !strings.Contains(answer.Answer, "610") {
		t.Error(answer.Answer)
	}
	checkTrace(t, traces, executions(t, user, client.Filter{})[0].Run)

	if got := servertest.NewUser(t, processes[function.Planner].URL, "").Metrics(); got[`sandchain_steps_total{outcome="done",role="planner"}`] != 1 {
		t.Errorf("the planner's own metrics: %v", got)
	}

	// The gateway and the specialist have files read by the interpreter. The count of executions below leaves reads out.
	user.Do(http.MethodPut, "/v1/collections/notes/documents/a.html", "<p>The tank holds 10<sup>5</sup> litres.")
	if found := user.Get("/v1/collections/notes/search?q=tank"); !strings.Contains(found, "10^5 litres") {
		t.Error(found)
	}
	user.Put("c", "towns.csv", "town;people\nGenf;200\nBern;130\n")

	run := user.Begin(event.ChatRequested, event.ChatRequest{Message: "Second question", Conversation: "c"})
	<-asked
	if prompts := provider.Requests(function.Specialist); !strings.Contains(prompts[len(prompts)-1].Prompt(), `pd.read_csv("towns.csv", sep=";")`) {
		t.Errorf("no preview in %s", prompts[len(prompts)-1].Prompt())
	}
	processes[function.Critic].Stop(os.Kill)
	close(killed)
	start(function.Critic)
	if done := user.Follow(run, nil); done.Type != event.ChatAnswered {
		t.Errorf("with the critic killed in mid-step: %s", done.Result)
	}

	forged := servertest.NewUser(t, processes[function.Interpreter].URL, "").Do(http.MethodPost, "/", `{"code": "1"}`, servertest.EventHeaders(event.CodeRequested)...)
	if out := servertest.Run(t, env, "audit", "verify"); forged.Status != http.StatusAccepted || !strings.Contains(out.Stdout, "executions: 2;") {
		t.Errorf("after an event that is not in the log (HTTP %d): %+v", forged.Status, out)
	}
}
