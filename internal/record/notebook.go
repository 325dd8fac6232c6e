package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

// errorNames has a name for each ending that is not the code's own. They are Python's, which notebook clients know.
var errorNames = map[event.Status]string{
	event.StatusTimeout:     "TimeoutError",
	event.StatusOutOfMemory: "MemoryError",
	event.StatusCancelled:   "KeyboardInterrupt",
	event.StatusUnknown:     "SandboxError",
	event.StatusNotRun:      "SandboxError",
}

// notebookOutputs returns an outcome's outputs, with an error that says why the code failed, if it did. Code that was
// stopped raises only an interrupt, so that error keeps its traceback and takes the true cause.
func notebookOutputs(out sandbox.Outcome) []event.CellOutput {
	outputs := slices.Clone(out.Outputs)
	at := slices.IndexFunc(outputs, func(o event.CellOutput) bool { return o.Type == event.OutputError })
	name, stopped := errorNames[out.Status]
	if out.Status == event.StatusOK || at >= 0 && !stopped && out.Limit != "processes" {
		return outputs
	}
	if at < 0 {
		at, outputs = len(outputs), append(outputs, event.CellOutput{Type: event.OutputError})
	}
	failure := &outputs[at]
	failure.ErrorName, failure.ErrorValue = cmp.Or(name, "ExitError"), out.Reason
	if !stopped {
		failure.ErrorValue = strings.TrimSpace(fmt.Sprintf("The exit code was %d. %s", out.ExitCode, out.Reason))
	}
	failure.Traceback = append(slices.Clip(failure.Traceback), failure.ErrorName+": "+failure.ErrorValue)
	return outputs
}
