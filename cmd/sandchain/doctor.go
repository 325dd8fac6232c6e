package main

// This file implements `sandchain doctor`, which checks whether this machine can run sandboxes, or a kind cluster.

import (
	"github.com/spf13/cobra"

	"sandchain/internal/app/doctor"
)

func doctorCommand() *cobra.Command {
	var cluster bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what this machine lacks for running sandboxes, and how to get it",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			var findings []doctor.Finding
			if cluster {
				findings = doctor.CheckCluster(cmd.Context())
			} else {
				findings = doctor.Check(cmd.Context(), s.Doctor())
			}
			if err := doctor.Print(cmd.OutOrStdout(), findings); err != nil || !doctor.Failed(findings) {
				return err
			}
			return exitCode(1)
		},
	}
	cmd.Flags().BoolVar(&cluster, "cluster", false, "check for make deploy instead: Docker, CPUs, memory, disk, inotify limits and the port")
	return cmd
}
