package main

// This file implements `sandchain processes`: programs that run in a workspace beside its code, and outlive their client.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

func processesCommand() *cobra.Command {
	var r remote
	list := r.attach(&cobra.Command{Use: "list WORKSPACE", Short: "List the processes that have not ended", Args: usageArgs}, func(ctx context.Context, args []string) error {
		running, err := r.Processes(ctx, args[0])
		if err != nil {
			return err
		}
		return printList(&r, "processes", "ID\tPID\tSTARTED\tLABEL\tCOMMAND", running, func(p client.Process) []any {
			return []any{p.ID, p.PID, p.StartedAt, p.Label, fmt.Sprintf("%.200s", strings.Join(p.Argv, " "))}
		})
	})
	send := &cobra.Command{Use: "signal WORKSPACE ID [SIGNAL]", Short: "Send a process a signal: TERM, unless another is named", Args: usageArgs}
	r.attach(send, func(ctx context.Context, args []string) error {
		return r.SignalProcess(ctx, args[0], args[1], append(args, "TERM")[2])
	})
	return group("processes", "Run, list, attach to and signal programs in a workspace", runProcessCommand(), list, attachCommand(), send)
}

// processFlags are the flags of the commands that start a process.
type processFlags struct {
	request event.ProcessRequest
	env     []string
	timeout string
}

func (f *processFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.request.Dir, "cwd", "", "start in this `FOLDER` (default: the working folder)")
	cmd.Flags().StringArrayVarP(&f.env, "env", "e", nil, "set `NAME=VALUE` in its environment; NAME alone passes on its value here (repeatable)")
	cmd.Flags().StringVar(&f.timeout, "timeout", "", "kill it after this `TIME`, such as 90 or 2m (default: no limit but the tenant's)")
	cmd.Flags().StringVar(&f.request.Label, "label", "", "any `TEXT` by which to know it in the list")
}

// start gives a request that is under way at Ctrl-C time to finish, or there would be a process but no id to end it by.
func (f *processFlags) start(ctx context.Context, r *remote, workspace string, argv []string) (p client.Process, err error) {
	env, envErr := parseEnvFlags(f.env)
	f.request.Argv, f.request.Env = argv, *cmp.Or(env, new(map[string]string))
	if f.request.TimeoutSeconds, err = parseTimeoutFlag(f.timeout); err != nil || envErr != nil {
		return p, cmp.Or(err, envErr)
	}
	ctx, cancel := withGrace(ctx)
	defer cancel()
	return r.StartProcess(ctx, workspace, f.request)
}

func runProcessCommand() *cobra.Command {
	var (
		r             remote
		flags         processFlags
		detach, stdin bool
	)
	cmd := &cobra.Command{
		Use:   "run WORKSPACE -- PROGRAM [ARGUMENT...]",
		Short: "Run a program in a workspace, which is made if it is new",
		Long: "Run a program in a workspace, which is made if it is new. It gets this command's input, and its output is printed as it comes.\n" +
			"Ctrl-C interrupts it, and a second Ctrl-C kills it. The exit status is the program's own, or as for exec.",
		Example: `  sandchain processes run demo -- wc -l < sales.csv
  sandchain processes run demo --detach -- python -m http.server 8000`,
		Args: usageArgs,
	}
	flags.add(cmd)
	cmd.Flags().BoolVarP(&detach, "detach", "d", false, "print its id, and leave it running")
	cmd.Flags().BoolVarP(&stdin, "stdin", "i", false, "with --detach, keep its input open for attach --stdin")
	return r.attach(cmd, func(ctx context.Context, args []string) error {
		ctx, stop := untilHangUp(ctx)
		defer stop()
		flags.request.Stdin = stdin || !detach
		p, err := flags.start(ctx, &r, args[0], args[1:])
		switch {
		case err != nil:
			return err
		case detach && r.json:
			return printSafeJSON(r.stdout, p)
		case detach:
			_, err = fmt.Fprintln(r.stdout, safeLine(p.ID))
			return err
		}
		return attachment{remote: &r, workspace: args[0], id: p.ID, input: cmd.InOrStdin(), signal: "SIGINT"}.run(ctx)
	})
}

func attachCommand() *cobra.Command {
	var (
		r     remote
		stdin bool
	)
	cmd := &cobra.Command{
		Use:   "attach WORKSPACE ID",
		Short: "Print a process's output from its start, and wait for its end",
		Long: "Print a process's output from its start, and wait for its end. Ctrl-C leaves it running.\n" +
			"If both it and this command have a terminal, you can type to it, and Ctrl-] leaves it running.",
		Args: usageArgs,
	}
	cmd.Flags().BoolVarP(&stdin, "stdin", "i", false, "send it this command's input, and close its own when that ends")
	return r.attach(cmd, func(ctx context.Context, args []string) error {
		ctx, stop := untilHangUp(ctx)
		defer stop()
		p, err := r.Process(ctx, args[0], args[1])
		if err != nil {
			return err
		}
		a := attachment{remote: &r, workspace: args[0], id: p.ID}
		if p.Terminal && !r.json {
			a.terminal = localTerminal(cmd)
		}
		if stdin {
			a.input = cmd.InOrStdin()
		}
		return a.run(ctx)
	})
}

func shellCommand() *cobra.Command {
	var (
		r     remote
		flags processFlags
	)
	cmd := &cobra.Command{
		Use:   "shell WORKSPACE [-- PROGRAM [ARGUMENT...]]",
		Short: "Open a terminal in a workspace, which is made if it is new",
		Long: "Open a terminal in a workspace, with bash or another program. The exit status is the program's own.\n" +
			"Ctrl-] leaves it running, for `sandchain processes attach`. All that the terminal shows goes on record.",
		Args: usageArgs,
	}
	flags.add(cmd)
	r.attach(cmd, func(ctx context.Context, args []string) error {
		terminal := localTerminal(cmd)
		if terminal == nil {
			return errors.New("a shell needs a terminal for its input and output: in a script or a pipe, use `sandchain processes run`")
		}
		ctx, stop := untilHangUp(ctx)
		defer stop()
		argv := args[1:]
		if flags.request.Terminal = new(sizeOf(terminal)); len(argv) == 0 {
			argv = []string{"bash"}
		}
		p, err := flags.start(ctx, &r, args[0], argv)
		if err != nil {
			return err
		}
		return attachment{remote: &r, workspace: args[0], id: p.ID, terminal: terminal, signal: "SIGHUP"}.run(ctx)
	})
	_ = cmd.Flags().MarkHidden("json")
	return cmd
}

// untilHangUp returns a context that also ends when the user's terminal is closed.
func untilHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}
