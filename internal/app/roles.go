package app

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"

	"sandchain/functions/aggregator"
	"sandchain/functions/codeinterpreter"
	"sandchain/functions/critic"
	"sandchain/functions/planner"
	"sandchain/functions/specialist"
	"sandchain/functions/synthesizer"
	"sandchain/internal/chain"
	"sandchain/internal/chain/mcpclient"
	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/internal/llm/local"
	"sandchain/runtime"
)

// localContextTokens is the context that the local model is served with.
const localContextTokens = 8192

// chainConfig returns the settings of the roles that answer questions.
func (p *process) chainConfig() (cfg chain.Config, err error) {
	cfg = chain.Config{
		Model: p.model, Profile: p.Profile, NoPictures: p.Pictures == "off", Collections: collections{p},
		TokenBudget: p.TokenBudget, Rounds: p.ToolRounds, ReplyTokens: p.ReplyTokens, ToolOutputBytes: p.ToolOutputBytes,
		Sandbox: chain.Sandbox{Limits: p.Limits, Timeout: p.ExecTimeout, MaxTimeout: p.Admission.MaxTimeout, Network: p.Egress != nil},
	}
	cfg.ReadFile = p.runtime.Read
	if p.usesLocalModel() {
		cfg.Profile = cmp.Or(cfg.Profile, chain.Small)
	}
	if p.Image == "" {
		cfg.Sandbox.Packages = runtime.PythonPackages()
	}
	if p.backend != nil {
		cfg.Sandbox.Claims = p.backend.Claims
	}
	file, err := chain.LoadTable(p.Specialists)
	if err == nil {
		cfg.MCP, err = mcpclient.New(file.MCPServers, os.Getenv)
	}
	if err != nil {
		return cfg, fmt.Errorf("SANDCHAIN_SPECIALISTS: %w", err)
	}
	cfg.Table = file.Specialists
	cfg.Searches, err = p.searches()
	return cfg, err
}

// handlers returns every role but the gateway. The interpreter's can be used only if the back end is open.
func (p *process) handlers() (map[string]function.Handler, error) {
	cfg, err := p.chainConfig()
	if err != nil {
		return nil, err
	}
	return map[string]function.Handler{
		function.Planner:     planner.New(cfg),
		function.Specialist:  specialist.New(cfg),
		function.Aggregator:  aggregator.New(),
		function.Synthesizer: synthesizer.New(cfg),
		function.Critic:      critic.New(cfg),
		function.Interpreter: codeinterpreter.New(codeinterpreter.Config{
			Store: p.store, Workspaces: p.workspaces, Timeout: p.ExecTimeout, Logger: p.logger, Metrics: p.metrics,
		}),
	}, nil
}

func (s Settings) hasProvider() bool { return s.Model.BaseURL != "" || s.Model.APIKey != "" }

// openModel makes the client. If no provider is set and a local model is wanted, it starts fetching that.
func (p *process) openModel(ctx context.Context) {
	cfg := p.Model
	cfg.Proxy, cfg.Logger = http.ProxyFromEnvironment, p.logger
	if p.usesLocalModel() {
		cfg.Resolve, cfg.ContextTokens = p.startLocal(ctx, p.LocalModel).Endpoint, cmp.Or(cfg.ContextTokens, localContextTokens)
	}
	p.model = llm.New(cfg)
}

func (p *process) startLocal(ctx context.Context, cfg local.Config) *local.Server {
	cfg.CacheDir, cfg.Progress = p.CacheDir, p.console
	server := local.Start(context.WithoutCancel(ctx), cfg)
	p.onClose(func() error { server.Close(); return nil })
	return server
}

func (s Settings) usesLocalModel() bool {
	return !s.hasProvider() && (s.ServeLocalModel || s.LocalModel.Model != "")
}
