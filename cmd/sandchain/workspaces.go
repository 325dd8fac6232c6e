package main

// This file implements `sandchain workspaces`, which lists a tenant's, and the commands below it that act on one.

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"sandchain/pkg/client"
)

func workspacesCommand() *cobra.Command {
	cmd := listCommand("workspaces", "List workspaces, or show, set, pause, resume, fork or delete one", (*client.Client).Workspaces,
		"NAME\tSTATE\tUSED\tFILES\tSIZE", func(w client.Workspace) []any {
			return []any{w.Name, w.State, w.UsedAt, w.Files, humanize.IBytes(uint64(w.Bytes))}
		})
	var (
		r        remote
		noMemory bool
	)
	// showing makes a command that prints the workspace that act returns.
	showing := func(use, short string, act func(context.Context, []string) (client.WorkspaceDetails, error)) *cobra.Command {
		return r.attach(&cobra.Command{Use: use, Short: short, Args: usageArgs}, func(ctx context.Context, args []string) error {
			return r.printWorkspace(act(ctx, args))
		})
	}
	pause := showing("pause WORKSPACE", "Save a workspace's memory and free its sandbox; its next use resumes it", func(ctx context.Context, args []string) (client.WorkspaceDetails, error) {
		return r.PauseWorkspace(ctx, args[0], !noMemory)
	})
	pause.Flags().BoolVar(&noMemory, "no-memory", false, "stop it instead: keep its files, and lose its variables and processes")
	cmd.AddCommand(pause, setWorkspaceCommand(), linkCommand(),
		showing("show WORKSPACE", "Print a workspace's state and settings", func(ctx context.Context, args []string) (client.WorkspaceDetails, error) {
			return r.Workspace(ctx, args[0])
		}),
		showing("resume WORKSPACE", "Give a workspace a sandbox now", func(ctx context.Context, args []string) (client.WorkspaceDetails, error) {
			return r.ResumeWorkspace(ctx, args[0])
		}),
		showing("fork WORKSPACE COPY", "Copy a workspace, with its files, variables and processes", func(ctx context.Context, args []string) (client.WorkspaceDetails, error) {
			return r.ForkWorkspace(ctx, args[0], args[1])
		}),
		r.attach(&cobra.Command{Use: "delete WORKSPACE", Short: "Remove a workspace; what ran in it stays on record", Args: usageArgs}, func(ctx context.Context, args []string) error {
			return r.DeleteWorkspace(ctx, args[0])
		}),
	)
	return cmd
}

func setWorkspaceCommand() *cobra.Command {
	var (
		r                     remote
		image                 string
		memoryMB              int
		env, labels           []string
		unsetEnv, unsetLabels []string
	)
	cmd := &cobra.Command{
		Use:     "set WORKSPACE",
		Short:   "Change a workspace's settings, and make it if it is new",
		Example: "  sandchain workspaces set demo --memory-mb 2048 --env MODE=test --label team=research",
		Args:    usageArgs,
	}
	flags := cmd.Flags()
	flags.StringVar(&image, "image", "", "use the image with this `NAME`, or with \"\" the server's default; a change stops the workspace")
	flags.IntVar(&memoryMB, "memory-mb", 0, "let it use `N` MiB of memory, or with 0 the server's default")
	flags.StringArrayVarP(&env, "env", "e", nil, "set `NAME=VALUE` for its code and processes; NAME alone passes on its value here (repeatable)")
	flags.StringArrayVar(&unsetEnv, "unset-env", nil, "remove the variable with this `NAME` (repeatable)")
	flags.StringArrayVar(&labels, "label", nil, "give it the label `NAME=VALUE` (repeatable)")
	flags.StringArrayVar(&unsetLabels, "unset-label", nil, "remove the label with this `NAME` (repeatable)")
	return r.attach(cmd, func(ctx context.Context, args []string) error {
		newEnv, err := parseEnvFlags(env)
		if err != nil {
			return err
		}
		newLabels := map[string]string{}
		for _, label := range labels {
			name, value, _ := strings.Cut(label, "=")
			newLabels[name] = value
		}
		// The server replaces a map whole, so the flags are applied to what it has.
		before, err := r.Workspace(ctx, args[0])
		if err != nil && !hasStatus(err, http.StatusNotFound) {
			return err
		}
		settings := client.WorkspaceSettings{
			Env: edited(before.Env, *cmp.Or(newEnv, new(map[string]string)), unsetEnv), Labels: edited(before.Labels, newLabels, unsetLabels),
		}
		if flags.Changed("image") {
			settings.Image = &image
		}
		if flags.Changed("memory-mb") {
			settings.MemoryMB = &memoryMB
		}
		return r.printWorkspace(r.ConfigureWorkspace(ctx, args[0], settings))
	})
}

// edited returns a copy of before with some names set and others removed, or nil if there are none of either.
func edited(before, set map[string]string, removed []string) *map[string]string {
	if len(set)+len(removed) == 0 {
		return nil
	}
	after := map[string]string{}
	maps.Copy(after, before)
	maps.Copy(after, set)
	maps.DeleteFunc(after, func(name, _ string) bool { return slices.Contains(removed, name) })
	return &after
}

// printWorkspace returns err, if that is set. It prints only the names of variables, as their values may be credentials.
func (r *remote) printWorkspace(w client.WorkspaceDetails, err error) error {
	if err != nil {
		return err
	}
	if r.json {
		return printSafeJSON(r.stdout, w)
	}
	var labels []string
	for _, name := range slices.Sorted(maps.Keys(w.Labels)) {
		labels = append(labels, name+"="+w.Labels[name])
	}
	var text strings.Builder
	line := func(applies bool, name, value string) {
		if applies {
			fmt.Fprintf(&text, "%-12s %s\n", name+":", safeLine(value))
		}
	}
	line(true, "name", w.Name)
	line(true, "state", w.State)
	line(w.StateReset, "state reset", w.Reason)
	line(w.Parent != "", "forked from", w.Parent)
	line(true, "used", w.UsedAt.Format(time.RFC3339))
	line(true, "files", fmt.Sprintf("%d (%s)", w.Files, humanize.IBytes(uint64(w.Bytes))))
	line(w.Image != "", "image", w.Image)
	line(w.MemoryMB != 0, "memory", fmt.Sprint(w.MemoryMB, " MiB"))
	line(len(w.Env) > 0, "env", strings.Join(slices.Sorted(maps.Keys(w.Env)), ", "))
	line(len(labels) > 0, "labels", strings.Join(labels, ", "))
	_, err = fmt.Fprint(r.stdout, text.String())
	return err
}

func linkCommand() *cobra.Command {
	var r remote
	cmd := &cobra.Command{Use: "link WORKSPACE PORT", Short: "Print a short-lived URL that opens a workspace's port with no key", Args: usageArgs}
	return r.attach(cmd, func(ctx context.Context, args []string) error {
		port, err := strconv.Atoi(args[1])
		if err != nil {
			return fmt.Errorf("%q is not a port: give a number, such as 8000", args[1])
		}
		link, err := r.PortLink(ctx, args[0], port)
		if err != nil {
			return err
		}
		if r.json {
			return printSafeJSON(r.stdout, link)
		}
		defer r.notef("Anyone who has it can use the port until %s.", link.ExpiresAt.Format(time.RFC3339))
		_, err = fmt.Fprintln(r.stdout, safeLine(link.URL))
		return err
	})
}
