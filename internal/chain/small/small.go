// Package small holds every aid for weak models: short prompts and limits, reading tool calls out of plain text, second-guessing
// a plan, and tidying a reply. Each is a guess at what the model meant, so each can be wrong.
//
// The roles call this package only when chain.State.Small is set. A capable model never meets it.
package small

import _ "embed"

// The limits that keep a small model from writing, or trying, for minutes on a processor. A setting overrides them.
const (
	PlanTokens    = 600
	FindingTokens = 4000
	DraftTokens   = 3000
	VerdictTokens = 200
	Rounds        = 5
	CallsPerRound = 3
)

// The roles' prompts. The specialist's is a template.
var (
	//go:embed planner.txt
	PlannerPrompt string
	//go:embed specialist.txt
	SpecialistPrompt string
	//go:embed synthesizer.txt
	SynthesizerPrompt string
)
