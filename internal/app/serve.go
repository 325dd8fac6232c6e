package app

import (
	"context"
	"errors"
	"io"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/functions/gateway"
	"sandchain/internal/function/broker"
)

// Serve runs every role in this process until ctx ends. It prints its log and its progress on console.
func Serve(ctx context.Context, s Settings, console io.Writer) (err error) {
	p := newProcess(s, console)
	defer func() { err = errors.Join(err, p.close()) }()
	listener, err := p.listen(s.Addr, "--addr")
	if err != nil {
		return err
	}
	if err := p.lockDataDir(ctx); err != nil {
		return err
	}
	if err := p.openStore(ctx); err != nil {
		return err
	}
	if err := p.openRecord(ctx); err != nil {
		return err
	}
	if err := p.openSandboxes(ctx, "sandboxes"); err != nil {
		return err
	}
	p.openModel(ctx)
	if err := p.openLibrary(ctx); err != nil {
		return err
	}
	handlers, err := p.handlers()
	if err != nil {
		return err
	}
	embedded := broker.NewEmbedded(func(ctx context.Context, role string, e cloudevents.Event) error {
		return p.runtime.Handle(ctx, role, handlers[role], e.ID())
	}, p.logger)
	p.runtime.Sink = embedded
	svc, closeStreams, err := p.openService(ctx, listener)
	if err != nil {
		return err
	}
	defer closeStreams()
	failed := make(chan error, 1)
	p.serve(listener, gateway.New(svc, p.guard(svc.Keys, listener), p.metrics), failed)

	p.printf("Sandchain is serving on http://%s, with its data in %s", listener.Addr(), s.DataDir)
	if !s.hasProvider() && !s.usesLocalModel() {
		p.printf("No model is set, so it runs code but answers no questions. Set OPENAI_API_BASE or OPENAI_API_KEY, or add --local-model.")
	}
	return p.runUntil(ctx, failed, embedded.Drain)
}
