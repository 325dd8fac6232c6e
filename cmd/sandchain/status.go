package main

// This file implements `sandchain status`, which shows a cluster's services, its idle sandboxes (the pool) and those
// in use (the claims).

import (
	"context"
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"sandchain/internal/app/status"
	"sandchain/internal/sandbox/agentsandbox"
)

func statusCommand() *cobra.Command {
	var (
		kubeContext string
		asJSON      bool
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show a cluster's services, their replicas, the pool and the claims",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			cluster, err := agentsandbox.Locate(s.ConnectionMode, kubeContext)
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), 30*time.Second)
			defer cancel()
			found, err := status.Read(ctx, cluster, s.Namespace, s.WarmPool)
			switch {
			case err != nil:
				return err
			case asJSON:
				return json.NewEncoder(cmd.OutOrStdout()).Encode(found)
			}
			return found.Print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&kubeContext, "context", "", "the kubeconfig's context of this `NAME` (default: the current one)")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print it as JSON")
	return cmd
}
