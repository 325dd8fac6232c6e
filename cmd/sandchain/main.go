// Sandchain answers questions with a chain of LLM agents, runs their Python in gVisor, and keeps a signed record of
// every execution. Each subcommand is in the file of its name. Some run a server or open its database directly; the
// rest call a running server through pkg/client, and share the code in remote.go.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"sandchain/internal/app"
)

// version is set by the build.
var version = "dev"

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if code, ok := errors.AsType[exitCode](err); ok || err == nil {
		return int(code)
	}
	fmt.Fprintln(stderr, "sandchain:", err)
	if !cmd.SilenceUsage || cmd == root {
		fmt.Fprintf(stderr, "See `%s --help`.\n", cmd.CommandPath())
	}
	return 1
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "sandchain",
		Short:         "Answer questions with a chain of agents, and run their Python in gVisor, on record",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			cmd.SilenceUsage = true // The command line was valid, so later errors are not about it.
			return app.LoadDotenv(".env")
		},
	}
	root.AddCommand(
		serveCommand(), functionCommand(), askCommand(), execCommand(), historyCommand(), mcpCommand(),
		auditCommand(), keysCommand(), statusCommand(), doctorCommand(), versionCommand(),
		ingestCommand(), documentsCommand(), evalCommand(),
		backupCommand(), restoreCommand(),
		replayCommand(), secretsCommand(), tenantsCommand(), usageCommand(), runsCommand(), workspacesCommand(),
		processesCommand(), shellCommand(),
	)
	return root
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the build",
		Args:  cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "sandchain %s (%s, %s/%s)\n", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

// group returns a command that only holds others. Unlike cobra's own, it fails on a word that it does not know.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// usageArgs holds a command's arguments to its usage line, in which [BRACKETS] mark the optional ones, and ... allows any number.
func usageArgs(cmd *cobra.Command, args []string) error {
	_, usage, _ := strings.Cut(cmd.Use, " ")
	count := func(text string) int { return len(strings.Fields(strings.ReplaceAll(text, "-- ", ""))) }
	required, _, _ := strings.Cut(usage, "[")
	if len(args) < count(required) || len(args) > count(usage) && !strings.Contains(usage, "...") {
		return fmt.Errorf("the arguments must be %s", usage)
	}
	return nil
}
