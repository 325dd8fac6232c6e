package app

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"sandchain/functions/aggregator"
	"sandchain/functions/codeinterpreter"
	"sandchain/functions/critic"
	"sandchain/functions/planner"
	"sandchain/functions/specialist"
	"sandchain/functions/synthesizer"
	"sandchain/internal/chain"
	"sandchain/internal/function"
	"sandchain/internal/llm"
	"sandchain/internal/llm/local"
)

// localContextTokens is the context that the local model is served with.
const localContextTokens = 8192

// handlers returns every role but the gateway. The interpreter's can be used only if the back end is open.
func (p *process) handlers() (map[string]function.Handler, error) {
	table, err := chain.LoadTable(p.Specialists)
	if err != nil {
		return nil, fmt.Errorf("SANDCHAIN_SPECIALISTS: %w", err)
	}
	searches, err := p.searches()
	if err != nil {
		return nil, err
	}
	cfg := chain.Config{Model: p.model, Table: table, Searches: searches, TokenBudget: p.TokenBudget}
	return map[string]function.Handler{
		function.Planner:     planner.New(cfg),
		function.Specialist:  specialist.New(cfg),
		function.Aggregator:  aggregator.New(),
		function.Synthesizer: synthesizer.New(cfg),
		function.Critic:      critic.New(cfg),
		function.Interpreter: codeinterpreter.New(codeinterpreter.Config{
			Store: p.store, Backend: p.backend, Timeout: p.ExecTimeout, Egress: p.Egress, Logger: p.logger, Metrics: p.metrics,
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
