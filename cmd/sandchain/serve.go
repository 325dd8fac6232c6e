package main

// This file implements `sandchain serve`, which runs the whole server, and `sandchain function`, which runs one role
// (such as the planner) for a cluster.

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"sandchain/internal/app"
)

func serveCommand() *cobra.Command {
	var localModel, samples bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run everything in this process",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return untilSignal(cmd, app.Serve, func(s *app.Settings) { s.ServeLocalModel, s.Knowledge.LoadSamples = localModel, samples })
		},
	}
	cmd.Flags().String("addr", "", "listen on `HOST:PORT` (default $SANDCHAIN_ADDR, or 127.0.0.1:30080)")
	cmd.Flags().BoolVar(&localModel, "local-model", false, "if no provider is set, download a small open model and serve it with llama.cpp")
	cmd.Flags().BoolVar(&samples, "samples", false, "load the invented sample documents, unless there are others")
	return withDataFlags(cmd)
}

func functionCommand() *cobra.Command {
	return withDataFlags(&cobra.Command{
		Use:       "function [ROLE]",
		Short:     "Serve one role on $PORT, as a Knative Service",
		Long:      "Serve one role on $PORT, and publish to $K_SINK. ROLE defaults to $SANDCHAIN_ROLE, and is one of:\n" + strings.Join(app.Roles(), ", "),
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: app.Roles(),
		RunE: func(cmd *cobra.Command, args []string) error {
			return untilSignal(cmd, app.Function, func(s *app.Settings) {
				if len(args) > 0 {
					s.Role = args[0]
				}
			})
		},
	})
}

// untilSignal runs a server. SIGTERM drains it, Ctrl-C stops it quickly, and a second signal ends it at once.
func untilSignal(cmd *cobra.Command, serve func(context.Context, app.Settings, io.Writer) error, adjust func(*app.Settings)) error {
	s, err := loadSettings(cmd)
	if err != nil {
		return err
	}
	adjust(&s)
	ctx, stop := context.WithCancelCause(cmd.Context())
	defer stop(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer signal.Stop(signals)
		select {
		case got := <-signals:
			if got == os.Interrupt {
				stop(app.ErrInterrupted)
			}
			stop(nil)
		case <-ctx.Done():
		}
	}()
	if err := serve(ctx, s, cmd.ErrOrStderr()); ctx.Err() == nil || !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}
