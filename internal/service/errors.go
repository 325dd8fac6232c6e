package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"

	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

// Kind says what sort of failure an Error is, so that each protocol can give it its own code.
type Kind int

// The kinds of failure.
const (
	Internal        Kind = iota // a fault in the server
	Invalid                     // the input is wrong
	Unauthenticated             // the key or the link is missing, unknown or revoked
	Forbidden                   // the request comes from a place that may not call the server
	NotFound                    // the tenant has no such thing
	Conflict                    // the name or the id is taken
	Pruned                      // the thing was deleted by the retention setting
	TooLarge                    // the input passes a limit on size
	Unsupported                 // the input is in a format that is not taken
	Unreadable                  // a document cannot be parsed
	Overloaded                  // the tenant has too many runs, and should try again later
	OutOfSpace                  // the tenant's storage, or the disk, cannot hold the input
	Unanswered                  // the chain gave no answer
	Unavailable                 // the server, or something that it needs, is down for now
	Unreachable                 // a server inside a workspace did not answer
	NotImplemented              // this deployment cannot do that
)

// Error is a failure whose message is fit for the user: it names the cause and the remedy.
type Error struct {
	Kind    Kind
	Message string
	// RetryAfter, if set, is how many seconds to wait before trying again.
	RetryAfter int

	lacksRemedy bool
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

var errClosing = &Error{Kind: Unavailable, Message: "the server is shutting down: send the request again shortly"}

// notFound turns the store's ErrNotFound into an Error that says what was sought.
func notFound(err error, thing, name string) error {
	if errors.Is(err, store.ErrNotFound) {
		return &Error{Kind: NotFound, Message: fmt.Sprintf("there is no %s %.200q", thing, name), lacksRemedy: true}
	}
	return err
}

// WithRemedy completes an error which says that something was not found. The remedy comes from the protocol, since each
// lists things in its own way. Any other error is returned as it is.
func WithRemedy(err error, remedy string) error {
	if e, ok := errors.AsType[*Error](err); ok && e.lacksRemedy {
		return NotFound.Errorf("%s: %s", e.Message, remedy)
	}
	return err
}

// Errors explains unexpected errors to users.
type Errors struct {
	store   *store.Store
	logger  *slog.Logger
	closing context.Context
}

// NewErrors is for a process that has no Service.
func NewErrors(st *store.Store, logger *slog.Logger) Errors {
	return Errors{store: st, logger: logger, closing: context.Background()}
}

// Explain returns what to tell the user of err, which ended the request whose context is ctx. The text of an
// unexpected error may name the database, so it goes only to the log, with logArgs.
func (x Errors) Explain(ctx context.Context, err error, logArgs ...any) *Error {
	if e, ok := errors.AsType[*Error](errors.Join(context.Cause(ctx), err)); ok {
		return e
	}
	if e := explainSandbox(err); e != nil {
		return e
	}
	if ctx.Err() != nil {
		return &Error{Kind: Unavailable, Message: "the request was cancelled before it was answered: send it again"}
	}
	if errors.Is(err, context.Canceled) && x.closing.Err() != nil {
		return errClosing
	}
	x.logger.Error("a request failed", append(logArgs, "error", err)...)
	const retry = "send the request again shortly; the server's log has the cause"
	switch {
	case store.IsFull(err):
		return &Error{Kind: Unavailable, Message: "the server's disk is full: send the request again once its operator has freed some space"}
	case store.IsDatabaseError(err) || x.store.IsOutage(ctx, err):
		return &Error{Kind: Unavailable, Message: "the server cannot use its database: " + retry}
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*net.OpError)):
		return &Error{Kind: Unavailable, Message: "a service that the server depends on did not answer: " + retry}
	}
	return &Error{Kind: Internal, Message: `the server met an unexpected error: ask its operator, whose log has the cause under "a request failed"`}
}

var causes = map[sandbox.Cause]Kind{
	sandbox.NotFound: NotFound, sandbox.Exists: Conflict, sandbox.Conflict: Conflict, sandbox.Denied: Forbidden, sandbox.Invalid: Invalid,
	sandbox.TooMany: Overloaded, sandbox.TooLarge: TooLarge, sandbox.NoSpace: OutOfSpace, sandbox.Unreachable: Unreachable,
}

// explainSandbox returns nil unless err is a sandbox's refusal, or the end of the connection to one.
func explainSandbox(err error) *Error {
	if refusal, ok := errors.AsType[*sandbox.Refusal](err); ok {
		return &Error{Kind: cmp.Or(causes[refusal.Cause], Unavailable), Message: refusal.Reason}
	}
	if errors.Is(err, sandbox.ErrDisconnected) {
		return &Error{Kind: Unavailable, Message: "the workspace was paused, stopped or deleted meanwhile: send the request again, which resumes it"}
	}
	return nil
}
