package jupyter

// This file publishes a cell's outputs: from its run's events while it runs, and then the rest from its result.

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/tidwall/gjson"

	"sandchain/internal/service"
	"sandchain/pkg/event"
)

// outputs remembers what has been published of one cell, so that nothing is published twice.
type outputs struct {
	socket *socket
	parent request
	silent bool

	printed map[string]int // bytes, by stream
	shown   int            // displays
	// waiting is set once the cell has its value. That needs the execution count, which only the result has.
	waiting bool
}

func (o *outputs) publish(kind string, content gin.H) {
	if !o.silent {
		o.socket.publish(o.parent, kind, content)
	}
}

// forward publishes what a running cell has printed and displayed.
func (o *outputs) forward(ctx context.Context, events []service.Event) error {
	for _, e := range events {
		if o.waiting || e.Type != event.CodeOutput && e.Type != event.CodeShown {
			continue
		}
		var data struct {
			Stream, Text string
			Output       event.CellOutput
		}
		if err := o.socket.kernel.svc.Runs.Decode(ctx, e, &data); err != nil {
			return err
		}
		if e.Type == event.CodeOutput {
			o.print(data.Stream, data.Text)
			o.printed[data.Stream] += len(data.Text)
		} else if o.waiting = data.Output.Type == event.OutputResult; !o.waiting {
			o.show(data.Output, 0)
			o.shown++
		}
	}
	return nil
}

// finish publishes all of a result that forward has not, and returns the cell's error if it has one.
func (o *outputs) finish(result event.Result) (failure *event.CellOutput) {
	// What ran live is the start of a stream. If the result has a cut in its middle, all from there on is still new.
	for stream, text := range map[string]string{"stdout": result.Stdout, "stderr": result.Stderr} {
		if cut := strings.Index(text, event.CutMark); result.Truncated && cut >= 0 {
			o.printed[stream] = min(o.printed[stream], cut)
		}
	}
	for _, output := range result.Outputs {
		switch {
		case output.Type == event.OutputStream:
			sent, rest := cutText(output.Text, o.printed[output.Name])
			o.printed[output.Name] -= len(sent)
			o.print(output.Name, rest)
		case output.Type == event.OutputError:
			failure = &output
			o.publish("error", errorContent(output))
		case o.shown > 0:
			o.shown--
		default:
			o.show(output, result.ExecutionCount)
		}
	}
	// That the code was slowed is of no use to a program that reads the output.
	told := failure != nil && strings.Contains(failure.ErrorValue, result.Reason)
	if result.Reason != "" && !told && (result.Limit != "cpu" || result.StateReset) {
		o.print("stderr", result.Reason+"\n")
	}
	return failure
}

func (o *outputs) print(stream, text string) {
	for text != "" {
		var piece string
		piece, text = cutText(text, maxTextBytes)
		o.publish("stream", gin.H{"name": stream, "text": piece})
	}
}

// show publishes a display or a value, less the forms that are too large for one message.
func (o *outputs) show(output event.CellOutput, count int) {
	data, metadata := jupyterForms(output)
	size := len(metadata)
	for _, mediaType := range slices.SortedFunc(maps.Keys(data), func(a, b string) int { return len(data[a]) - len(data[b]) }) {
		if size += len(mediaType) + len(data[mediaType]) + len(`"":,`); size > maxContentBytes {
			o.print("stderr", fmt.Sprintf("An output's %s, of %d KiB, was left out, because a message holds only 1 MiB. "+
				"Make it smaller, or save it as a file.\n", mediaType, len(data[mediaType])>>10))
			delete(data, mediaType)
		}
	}
	content := gin.H{"data": data, "metadata": metadata, "transient": gin.H{}}
	if output.Type == event.OutputResult {
		content = gin.H{"data": data, "metadata": metadata, "execution_count": count}
	}
	o.publish(output.Type, content)
}

// jupyterForms leaves out the forms that Sandchain derives from a value, which Jupyter's own kernel would not give. Some
// clients pass every form that they do not know to a model, as text.
func jupyterForms(output event.CellOutput) (data map[string]json.RawMessage, metadata json.RawMessage) {
	data, metadata = maps.Clone(output.Data), output.Metadata
	delete(data, event.MediaTypeTable)
	delete(data, event.MediaTypeChart)
	if gjson.GetBytes(metadata, "application/json.derived").Bool() {
		delete(data, "application/json")
	}
	if len(metadata) == 0 || len(metadata) > maxTextBytes {
		metadata = json.RawMessage("{}")
	}
	return data, metadata
}
