package app

import (
	"context"
	"io"

	"sandchain/internal/llm"
)

// OpenModel returns the model that the settings name, with no chain around it. Calling stop ends a local one.
func OpenModel(ctx context.Context, s Settings, console io.Writer) (model *llm.Client, stop func() error, err error) {
	if !s.hasProvider() && !s.usesLocalModel() {
		return nil, nil, llm.ErrNoModel
	}
	p := newProcess(s, console)
	p.openModel(ctx)
	return p.model, p.close, nil
}
