// Package event names Sandchain's CloudEvents and gives the shape of their data.
//
// A run begins with ChatRequested or CodeRequested and ends with exactly one terminal event:
// ChatAnswered or ChatFailed for a question, CodeCompleted for code. The other types report progress.
package event

// Prefix starts every event type.
const Prefix = "dev.sandchain."

// The types that begin and end runs.
const (
	ChatRequested = Prefix + "chat.requested" // ChatRequest
	ChatAnswered  = Prefix + "chat.answered"  // Answer
	ChatFailed    = Prefix + "chat.failed"    // Failure
	CodeRequested = Prefix + "code.requested" // CodeRequest
	CodeCompleted = Prefix + "code.completed" // Result
)

// The types that report a run's progress.
const (
	PlanMade      = Prefix + "plan.made"      // Plan
	TaskStarted   = Prefix + "task.started"   // Task
	TaskFinished  = Prefix + "task.finished"  // Finding
	CodeStarted   = Prefix + "code.started"   // Start
	CodeOutput    = Prefix + "code.output"    // Output
	CodeShown     = Prefix + "code.shown"     // Shown
	AnswerStarted = Prefix + "answer.started" // no fields: drop any draft text received so far
	AnswerDelta   = Prefix + "answer.delta"   // Delta
	CriticDecided = Prefix + "critic.decided" // Verdict
)

// Extension attributes. Every event carries RunID; a terminal event also names the request it answers.
const (
	RunID         = "runid"
	RequestID     = "requestid"
	RequestSource = "requestsource"
)
