package main

// This file holds what is shared by the commands that call a running server. A run is the work that one request
// starts.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"sandchain/pkg/client"
)

const (
	defaultServerURL = "http://127.0.0.1:30080"
	// cancelWait limits each request that is made to clean up after Ctrl-C.
	cancelWait = 5 * time.Second
)

// exitCode is an error that only sets the exit status. Any message has already been printed.
type exitCode int

// The statuses that a shell, or timeout(1), gives for the same endings.
const (
	exitTimeout     exitCode = 124
	exitNotRun      exitCode = 125
	exitInterrupted exitCode = 130
	exitKilled      exitCode = 137
	exitBrokenPipe  exitCode = 141
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// remote is what the commands that call a server share: its flags, its client, and where they print.
type remote struct {
	*client.Client
	server         string
	json           bool
	stdout, stderr io.Writer
}

// attach adds the shared flags to cmd, and makes it call run with r ready and a context that Ctrl-C ends.
func (r *remote) attach(cmd *cobra.Command, run func(ctx context.Context, args []string) error) *cobra.Command {
	cmd.Flags().StringVar(&r.server, "server", "", "the server's `URL` (default $SANDCHAIN_SERVER, or "+defaultServerURL+")")
	cmd.Flags().BoolVar(&r.json, "json", false, "print the result as JSON, and no progress")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		cmd.SilenceUsage = true
		r.stdout, r.stderr = cmd.OutOrStdout(), cmd.ErrOrStderr()
		if r.server = cmp.Or(r.server, os.Getenv("SANDCHAIN_SERVER"), defaultServerURL); !strings.Contains(r.server, "://") {
			r.server = "http://" + r.server
		}
		key := strings.TrimSpace(os.Getenv("SANDCHAIN_API_KEY"))
		if r.Client, err = client.New(r.server, key); err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		if err = run(ctx, args); err != nil && ctx.Err() != nil {
			return exitInterrupted
		}
		return r.explain(err, key != "")
	}
	return cmd
}

// explain adds the remedy to an error, and makes the server's words safe to print.
func (r *remote) explain(err error, hasKey bool) error {
	if _, ok := errors.AsType[exitCode](err); ok || err == nil {
		return err
	}
	message := err.Error()
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		message = fmt.Sprintf("no server answers at %s (%v). Start one with `make run` or `sandchain serve`, "+
			"or name another with --server or SANDCHAIN_SERVER", r.server, op.Err)
	} else if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.StatusCode == http.StatusUnauthorized {
		message = "the server needs a key (HTTP 401): set SANDCHAIN_API_KEY. Its operator makes one with `sandchain keys create`"
		if hasKey {
			message = "the server refused the key in SANDCHAIN_API_KEY (HTTP 401): it is mistyped, revoked, or another server's"
		}
		if strings.HasPrefix(refusal.Detail, "the key expired") {
			message = "SANDCHAIN_API_KEY: " + refusal.Error()
		}
	}
	return errors.New(safeText(message))
}

// await starts a run and follows it to its end. If ctx ends first, it cancels the run.
func (r *remote) await(ctx context.Context, start func(context.Context) (string, error), observe func(client.Event)) (client.Run, error) {
	// A request under way is given time to finish, or there would be a run but no id to cancel it by.
	starting, giveUp := withGrace(ctx)
	defer giveUp()
	id, err := start(starting)
	if err != nil {
		return client.Run{}, err
	}
	if r.json {
		observe = nil
	}
	run, err := r.Follow(ctx, id, observe)
	if err != nil && ctx.Err() != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelWait)
		defer cancel()
		if err := r.Cancel(ctx, id); err != nil {
			r.notef("\nRun %s could not be cancelled, and may still be going: %v", id, err)
		} else {
			r.notef("\nCancelled run %s.", id)
		}
	}
	return run, err
}

// withGrace returns a context that ends cancelWait after ctx does.
func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	patient, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cancelWait, cancel) })
	return patient, func() {
		stop()
		cancel()
	}
}

// hasStatus reports whether err is a server's refusal with that HTTP status.
func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*client.Error](err)
	return ok && refusal.StatusCode == status
}

// notef prints a line on stderr.
func (r *remote) notef(format string, args ...any) {
	fmt.Fprintln(r.stderr, safeText(fmt.Sprintf(format, args...)))
}

// readAllUntil is io.ReadAll that Ctrl-C can interrupt, and that stops at a size which no server takes.
func readAllUntil(ctx context.Context, r io.Reader) ([]byte, error) {
	const maxBytes = 64 << 20
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		if data, err = io.ReadAll(io.LimitReader(r, maxBytes+1)); len(data) > maxBytes {
			err = errors.New("the input is over 64 MiB; send data with --file")
		}
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case err := <-done:
		return data, err
	}
}
