package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

var (
	statuses      = []event.Status{event.StatusOK, event.StatusError, event.StatusTimeout, event.StatusOutOfMemory, event.StatusCancelled}
	processFrames = []wire.Kind{wire.KindStdout, wire.KindStderr, wire.KindStdin, wire.KindResult}
	limitNames    = []string{"", wire.LimitTime, wire.LimitMemory, wire.LimitCPU, wire.LimitProcesses, wire.LimitDisk, wire.LimitOutput}
)

// reply parses what the runner (the untrusted process in the sandbox) sends about one execution.
// Whatever comes, the memory it takes and the bytes it
// stores stay within the limits, and the outcome holds only checked values.
type reply struct {
	ctx       context.Context
	conn      *wire.Conn
	limits    sandbox.Limits
	execution sandbox.Execution
	deadline  *deadline
	recall    bool

	stdout, stderr *outputBuffer
	stdin          *outputBuffer // set only for a process, which has no files or displays
	notebook       *notebook     // set only if the execution asks for one
	quota          *wire.FileQuota
	named          map[string]bool
	displayBytes   int

	outcome sandbox.Outcome
	// unsaved names the files that the runner sent, and that the host had no space for.
	unsaved []string
	gone    bool
}

func newReply(ctx context.Context, conn *wire.Conn, limits sandbox.Limits, e sandbox.Execution, d *deadline) *reply {
	r := &reply{
		ctx: ctx, conn: conn, limits: limits, execution: e, deadline: d,
		stdout: newOutputBuffer("stdout", limits.OutputBytes, e.Output),
		stderr: newOutputBuffer("stderr", limits.OutputBytes, e.Output),
	}
	if e.Notebook {
		r.notebook = &notebook{stdout: r.stdout, stderr: r.stderr, live: e.Show}
	}
	return r
}

// close ends all use of the execution's Output and Show, even if read is still going.
func (r *reply) close() {
	r.stdout.mute()
	r.stderr.mute()
	if r.notebook != nil {
		r.notebook.mute()
	}
}

func (r *reply) read() error {
	for {
		frame, err := r.conn.Read()
		if err != nil {
			return err
		}
		if r.stdin != nil && !slices.Contains(processFrames, frame.Kind) {
			return unexpected(frame)
		}
		switch frame.Kind {
		case wire.KindStdout:
			err = r.stdout.add(frame.Data)
		case wire.KindStderr:
			err = r.stderr.add(frame.Data)
		case wire.KindStdin:
			if r.stdin == nil {
				return unexpected(frame)
			}
			err = r.stdin.add(frame.Data)
		case wire.KindDisplay:
			err = r.display(frame.Data)
		case wire.KindOutput:
			if r.notebook == nil {
				return unexpected(frame)
			}
			err = r.notebook.add(frame.Data)
		case wire.KindRemoved:
			err = r.removed(string(frame.Data))
		case wire.KindFile:
			err = r.file(frame)
		case wire.KindTouched:
			err = r.touched(frame)
		case wire.KindResult:
			return r.result(frame)
		case wire.KindRefused:
			err := unexpected(frame)
			if r.gone = r.recall && sandbox.CauseOf(err) == sandbox.NotFound; r.gone {
				return nil
			}
			return err
		default:
			err = unexpected(frame)
		}
		if err != nil {
			return err
		}
	}
}

func (r *reply) display(data []byte) error {
	mediaType, text, _ := bytes.Cut(data, []byte{0})
	r.displayBytes += len(text)
	if len(r.outcome.Displays) == wire.MaxDisplays || r.displayBytes > wire.MaxDisplayBytes {
		return errors.New("the runner sent too many displays")
	}
	if !wire.IsDisplayType(string(mediaType)) {
		return fmt.Errorf("the runner sent a display of type %.50q", mediaType)
	}
	r.outcome.Displays = append(r.outcome.Displays,
		event.Display{MediaType: string(mediaType), Text: strings.ToValidUTF8(string(text), "\uFFFD")})
	return nil
}

func (r *reply) result(frame wire.Frame) error {
	var result wire.Result
	switch err := frame.Decode(&result); {
	case err != nil:
		return err
	case result.ID != r.execution.ID:
		return fmt.Errorf("the runner sent the result of another execution, %.100q", result.ID)
	case !slices.Contains(statuses, result.Status) && (r.stdin == nil || result.Status != event.StatusPending):
		return fmt.Errorf("the runner sent the status %.50q", result.Status)
	case !slices.Contains(limitNames, result.Limit):
		return fmt.Errorf("the runner named the limit %.50q", result.Limit)
	case result.ExitCode < 0 || result.ExitCode > 255 || (result.Status == event.StatusOK && result.ExitCode != 0):
		return fmt.Errorf("the runner sent the exit code %d with the status %s", result.ExitCode, result.Status)
	}
	o := &r.outcome
	o.Status, o.Reason, o.Limit = result.Status, sanitize(result.Reason), result.Limit
	o.ExitCode, o.Fresh, o.Reseeded = result.ExitCode, result.Fresh, result.Reseeded
	o.Duration = min(max(result.Duration, 0), r.execution.Timeout+replyTimeout)

	if len(r.unsaved) > 0 {
		others := ""
		if len(r.unsaved) > 1 {
			others = fmt.Sprintf(" Nor were %d more.", len(r.unsaved)-1)
		}
		o.Reason = strings.TrimSpace(fmt.Sprintf("%s The file %.80q was not saved: %v.%s Write less, or ask the operator to free some space.",
			o.Reason, r.unsaved[0], sandbox.ErrNoSpace, others))
		o.Limit = cmp.Or(o.Limit, wire.LimitDisk)
	}

	var cutIn, cutOut, cutErr bool
	if r.stdin != nil {
		o.Stdin, cutIn = r.stdin.finish()
	}
	o.Stdout, cutOut = r.stdout.finish()
	o.Stderr, cutErr = r.stderr.finish()
	if r.notebook != nil {
		o.Outputs, o.ExecutionCount = r.notebook.finish(o.Stdout, o.Stderr), min(max(result.ExecutionCount, 0), math.MaxInt32)
	}
	if o.Truncated = cutIn || cutOut || cutErr; o.Truncated {
		o.Reason = strings.TrimSpace(fmt.Sprintf("%s The output passed the limit of %s, so only its start and end were kept.",
			o.Reason, wire.Size(int64(r.limits.OutputBytes))))
		if o.Limit == "" {
			o.Limit = wire.LimitOutput
		}
	}
	return nil
}
