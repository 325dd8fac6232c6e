package event

// This file defines an execution's outputs in the form that a Jupyter notebook stores them.

import "encoding/json"

// The types of a CellOutput.
const (
	OutputStream  = "stream"
	OutputDisplay = "display_data"
	// OutputResult is the value of the code's trailing expression.
	OutputResult = "execute_result"
	OutputError  = "error"
)

// Media types that Sandchain adds to those that Python's libraries give.
const (
	// MediaTypeTable is a pandas DataFrame, as an object with a list for each column.
	MediaTypeTable = "application/vnd.sandchain.table+json"
	// MediaTypeChart is the type, labels and numbers of a Matplotlib figure. It comes beside the figure's PNG.
	MediaTypeChart = "application/vnd.sandchain.chart+json"
)

// CellOutput is one thing that code printed, showed or raised. It was made in the sandbox: never trust it.
type CellOutput struct {
	Type string `json:"output_type"`

	// A stream has a Name, "stdout" or "stderr", and Text. Joined, the texts of one name are the result's Stdout or Stderr.
	Name string `json:"name,omitempty"`
	Text string `json:"text,omitempty"`

	// A display or a result has Data: a value's forms, by media type. Each is a JSON string, in base64 for a binary type,
	// except that a JSON type may have any value. Metadata, if there is any, is a JSON object.
	Data     map[string]json.RawMessage `json:"data,omitempty"`
	Metadata json.RawMessage            `json:"metadata,omitempty"`

	// An error has these. Traceback is to be joined with newlines.
	ErrorName  string   `json:"ename,omitempty"`
	ErrorValue string   `json:"evalue,omitempty"`
	Traceback  []string `json:"traceback,omitempty"`
}

// Shown is a display or a value, sent while the code runs. The result's Outputs has them all again, in the same order.
type Shown struct {
	ExecutionID string     `json:"execution_id"`
	Output      CellOutput `json:"output"`
}
