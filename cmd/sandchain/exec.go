package main

// This file implements `sandchain exec`, which runs a source file on a server and prints its output. A workspace is a
// named set of files and variables that lasts between executions.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sandchain/internal/sandbox/language"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

type execOptions struct {
	remote
	files              transfer
	workspace, timeout string
	language, context  string
	env                []string
	image              string
	memoryMB           int
}

func execCommand() *cobra.Command {
	var o execOptions
	cmd := &cobra.Command{
		Use:   "exec FILE",
		Short: "Run a source file in a sandbox",
		Long: "Run a source file in a sandbox, or stdin if FILE is -. Its output is printed as it comes.\n" +
			"The exit status is the code's own, or 124 for a timeout, 137 for out of memory, 130 if cancelled,\n" +
			"and 125 if the code did not run or its result was lost. A key is taken from SANDCHAIN_API_KEY.",
		Example: `  echo '6 * 7' | sandchain exec -
  echo 'echo $GREETING' | sandchain exec - --language bash --env GREETING=hello
  sandchain exec report.py --file sales.csv --output out`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one source file, or - to read the code from stdin")
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&o.workspace, "workspace", "w", "", "keep variables and files in the workspace with this `NAME`")
	cmd.Flags().StringVar(&o.timeout, "timeout", "", "stop the code after this `TIME`, such as 90 or 2m (default: the server's)")
	cmd.Flags().StringVarP(&o.language, "language", "l", "", "the code's `LANGUAGE`, such as bash or javascript (default: by the file's extension, or python)")
	cmd.Flags().StringVar(&o.context, "context", "", "run in the workspace's context with this `NAME`, which has its own variables")
	cmd.Flags().StringArrayVarP(&o.env, "env", "e", nil, "set `NAME=VALUE` in the code's environment; NAME alone passes on its value here (repeatable)")
	cmd.Flags().StringVar(&o.image, "image", "", "run in the image with this `NAME` (default: the workspace's, or the server's)")
	cmd.Flags().IntVar(&o.memoryMB, "memory-mb", 0, "let the code use `N` MiB of memory (default: the workspace's, or the server's)")
	o.files.addFlags(cmd)
	return o.attach(cmd, func(ctx context.Context, args []string) error {
		seconds, err := parseTimeoutFlag(o.timeout)
		if err != nil {
			return err
		}
		env, err := parseEnvFlags(o.env)
		if err != nil {
			return err
		}
		if byName := language.OfFile(args[0]); o.language == "" && byName != language.Python {
			o.language = byName
		}
		code, err := readSource(ctx, args[0], cmd.InOrStdin())
		if err != nil {
			return err
		}
		if err := o.files.check(); err != nil {
			return err
		}
		return o.exec(ctx, event.CodeRequest{
			Code: code, Workspace: o.workspace, TimeoutSeconds: seconds,
			Language: o.language, Context: o.context, Env: env, Image: o.image, MemoryMB: o.memoryMB,
		})
	})
}

func parseEnvFlags(flags []string) (env *map[string]string, err error) {
	if len(flags) > 0 {
		env = &map[string]string{}
	}
	for _, flag := range flags {
		name, value, given := strings.Cut(flag, "=")
		if !given {
			if value, given = os.LookupEnv(name); !given {
				return nil, fmt.Errorf("--env %q: no such variable is set here; give NAME=VALUE", flag)
			}
		}
		(*env)[name] = value
	}
	return env, nil
}

func parseTimeoutFlag(text string) (seconds float64, err error) {
	if text == "" {
		return 0, nil
	}
	if seconds, err = strconv.ParseFloat(text, 64); err != nil {
		d, _ := time.ParseDuration(text)
		seconds = d.Seconds()
	}
	if seconds <= 0 || math.IsNaN(seconds) || math.IsInf(seconds, 0) {
		return 0, fmt.Errorf("--timeout %q: give a time above zero, such as 90 or 2m", text)
	}
	return seconds, nil
}

func (o *execOptions) exec(ctx context.Context, request event.CodeRequest) error {
	filesLeft := false
	if request.Workspace == "" && len(o.files.inputs) > 0 {
		request.Workspace = newWorkspaceName("exec")
		defer func() { o.dropWorkspace(ctx, request.Workspace, filesLeft) }()
	}
	if err := o.files.upload(ctx, &o.remote, request.Workspace); err != nil {
		return err
	}
	streams := map[string]*liveOutput{"stdout": {w: o.stdout}, "stderr": {w: o.stderr}}
	run, err := o.await(ctx, func(ctx context.Context) (string, error) { return o.Exec(ctx, request) }, func(e client.Event) {
		if out := eventData[event.Output](e); e.Type == event.CodeOutput && streams[out.Stream] != nil {
			streams[out.Stream].print(out.Text)
		}
	})
	if err != nil {
		return err
	}
	var result event.Result
	if err := json.Unmarshal(run.Result, &result); err != nil {
		return fmt.Errorf("read the result of run %s: %w", run.ID, err)
	}

	if o.json {
		err = printSafeJSON(o.stdout, run.Result)
	} else {
		err = errors.Join(streams["stdout"].complete(result.Stdout), streams["stderr"].complete(result.Stderr))
		o.reportStatus(result)
	}
	filesLeft, saveErr := o.files.collect(ctx, &o.remote, result)
	if err := errors.Join(err, saveErr); err != nil {
		return err
	}
	return exitCodeOf(result)
}

// dropWorkspace removes a workspace that was made only to hold uploads, unless it has files that were not saved.
func (o *execOptions) dropWorkspace(ctx context.Context, name string, filesLeft bool) {
	if filesLeft {
		o.notef("The files are kept in the workspace %s.", name)
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelWait)
	defer cancel()
	_ = o.DeleteWorkspace(ctx, name) // after a failed upload there may be none
}

func (o *execOptions) reportStatus(r event.Result) {
	if r.StateReset {
		o.notef("sandchain: the workspace's earlier variables were gone; its files were kept")
	}
	if r.Truncated {
		o.notef("sandchain: the output passed its limit, and a part of it was left out")
	}
	if r.Reason != "" || r.Status != event.StatusOK && r.Status != event.StatusError {
		o.notef("sandchain: %s", describeStatus(r))
	}
}

func exitCodeOf(r event.Result) error {
	switch r.Status {
	case event.StatusOK:
		return nil
	case event.StatusError:
		if r.ExitCode < 1 || r.ExitCode > math.MaxUint8 {
			return exitCode(1)
		}
		return exitCode(r.ExitCode)
	case event.StatusTimeout:
		return exitTimeout
	case event.StatusOutOfMemory:
		return exitKilled
	case event.StatusCancelled:
		return exitInterrupted
	default:
		return exitNotRun
	}
}

// liveOutput prints one of the code's streams as it comes, and then whatever more the result holds.
type liveOutput struct {
	w       io.Writer
	printed strings.Builder
	err     error
}

func (l *liveOutput) print(text string) {
	l.printed.WriteString(text)
	if l.err == nil {
		_, l.err = io.WriteString(l.w, safeOutput(text))
	}
}

// complete prints the part of the final output that was not streamed: its end or, if the server truncated the output,
// the truncation notice and what follows it.
func (l *liveOutput) complete(final string) error {
	printed, same := l.printed.String(), 0
	for same < min(len(printed), len(final)) && printed[same] == final[same] {
		same++
	}
	l.print(final[same:])
	return l.err
}
