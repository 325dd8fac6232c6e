package event

// This file defines the data of the events that run code: the request, its live output, and the result.

// CodeRequest asks for code to be run.
type CodeRequest struct {
	Code string `json:"code"`
	// Workspace keeps variables and files between executions. Without one the code gets a new sandbox.
	Workspace      string  `json:"workspace,omitempty"`
	TimeoutSeconds float64 `json:"timeout_seconds,omitempty"`
	// Language is python unless it is given. The standard image also has bash, javascript and typescript.
	Language string `json:"language,omitempty"`
	// Context names one of the workspace's interpreters for the language. Contexts share files, and no variables.
	Context string `json:"context,omitempty"`
	// Env holds environment variables for this execution alone.
	Env *map[string]string `json:"env,omitempty"`
	// Image names the sandbox's root file system, and MemoryMB is its limit on memory, in MiB. A workspace keeps both
	// for its later executions. Changing its image keeps its files and loses its variables.
	Image    string `json:"image,omitempty"`
	MemoryMB int    `json:"memory_mb,omitempty"`
	// Notebook asks for the result's Outputs. Values, pictures and the uncaught error then go there alone, and not to
	// Stdout, Stderr, Displays or Files.
	Notebook bool `json:"notebook,omitempty"`
}

// Status says how an execution ended.
type Status string

// The statuses of an execution. Pending appears only in the record, never in a Result.
const (
	StatusPending     Status = "pending"
	StatusOK          Status = "ok"
	StatusError       Status = "error"
	StatusTimeout     Status = "timeout"
	StatusOutOfMemory Status = "out_of_memory"
	StatusCancelled   Status = "cancelled"
	// StatusUnknown means that the code may have run, wholly or in part, and its result was lost.
	StatusUnknown Status = "unknown"
	StatusNotRun  Status = "not_run"
)

// CutMark stands for the middle of a Stdout or a Stderr that was past the limit.
const CutMark = "\n[... output cut ...]\n"

// Result is what one execution did.
type Result struct {
	ExecutionID string `json:"execution_id"`
	// Language is empty in results that an earlier release stored, which are all of Python.
	Language string `json:"language,omitempty"`
	Status   Status `json:"status"`
	// Reason explains, in a sentence, an ending that the code's own output does not.
	Reason string `json:"reason,omitempty"`
	// Limit names the limit that the code reached: time, memory, cpu, processes, disk or output.
	Limit    string `json:"limit,omitempty"`
	ExitCode int    `json:"exit_code"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	// Stdin is what was written to the input of a process that has no terminal.
	Stdin     string `json:"stdin,omitempty"`
	Truncated bool   `json:"truncated"`
	// Files lists what this execution made or changed.
	Files []File `json:"files"`
	// Displays holds the rich forms of the trailing value and of each display() call.
	Displays []Display `json:"displays,omitempty"`
	// Outputs is set if the request had Notebook: all that the code printed, showed and raised, in order. If Status is
	// not ok, it has an error, which for a limit or a lost result is made from Reason.
	Outputs []CellOutput `json:"outputs,omitempty"`
	// ExecutionCount comes with Outputs. It numbers an interpreter's executions that had Notebook, from 1, failed ones
	// too. It is absent if the code reached no interpreter.
	ExecutionCount int `json:"execution_count,omitempty"`
	// Connections lists what the code asked the proxy to reach.
	Connections []Connection `json:"connections,omitempty"`
	// Activity is absent where the back end cannot trace.
	Activity *Activity `json:"activity,omitempty"`
	// ReplayOf is set if this was a replay. It names the execution that ran again.
	ReplayOf string `json:"replay_of,omitempty"`
	// StateReset is set when the variables of the context's earlier executions were gone before this one.
	StateReset bool   `json:"state_reset"`
	Claim      string `json:"claim"`
	SandboxID  string `json:"sandbox_id"`
	CodePath   string `json:"code_path"`
	ResultPath string `json:"result_path"`
	DurationMS int64  `json:"duration_ms"`
}

// File is a stored file. URL is relative to the server.
type File struct {
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Size      int64  `json:"size"`
	SHA256    string `json:"sha256"`
	URL       string `json:"url"`
}

// Display is a value's rich form, such as a table's HTML. It was made in the sandbox: never trust it.
// Pictures are not here; they are Files.
type Display struct {
	MediaType string `json:"media_type"`
	Text      string `json:"text"`
}

// Connection is one attempt to leave the sandbox.
type Connection struct {
	Host string `json:"host"`
	Port int    `json:"port"`
	// Address is the IP address and port that the proxy dialled.
	Address       string `json:"address,omitempty"`
	Allowed       bool   `json:"allowed"`
	Error         string `json:"error,omitempty"`
	BytesSent     int64  `json:"bytes_sent"`
	BytesReceived int64  `json:"bytes_received"`
	// Secrets names those whose values were sent over it, separated by spaces.
	Secrets string `json:"secrets,omitempty"`
}

// Activity is what gVisor saw an execution's code do.
type Activity struct {
	// Programs holds the arguments of each program that it started, its name first.
	Programs [][]string `json:"programs"`
	// Read and Written name files of the working folder.
	Read    []string `json:"read"`
	Written []string `json:"written"`
	// Truncated is set if a list was cut, or gVisor left something out.
	Truncated bool `json:"truncated"`
}

// Replay is what came of running an execution again.
type Replay struct {
	// ExecutionID names the replay, which is itself on record.
	ExecutionID string `json:"execution_id"`
	ReplayOf    string `json:"replay_of"`
	// EarlierCells counts the executions of its context that were run again before it.
	EarlierCells int          `json:"earlier_cells"`
	Matches      bool         `json:"matches"`
	Differences  []Difference `json:"differences"`
	ImageDiffers bool         `json:"image_differs"`
	// Notes says, in sentences, what was not as it had been.
	Notes []string `json:"notes"`
}

// Difference is one way in which a replay's result is not the recorded one.
type Difference struct {
	// What is status, exit_code, stdout, stderr, displays, outputs, or files/ and a file's name.
	What string `json:"what"`
	// Recorded and Replayed hold a text from the first line that differs, or a file's digest. They are empty for what is absent.
	Recorded string `json:"recorded"`
	Replayed string `json:"replayed"`
}

// Start reports that an execution is on record and about to run.
type Start struct {
	ExecutionID string `json:"execution_id"`
	Code        string `json:"code"`
	// Language is empty in events that an earlier release stored, which are all of Python.
	Language string `json:"language,omitempty"`
}

// Output is a piece of what an execution is printing.
type Output struct {
	ExecutionID string `json:"execution_id"`
	// Stream is "stdout" or "stderr".
	Stream string `json:"stream"`
	Text   string `json:"text"`
}
