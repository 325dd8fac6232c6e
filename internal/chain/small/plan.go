package small

// This file corrects the mistakes that a small model tends to make in a plan.

import (
	"regexp"
	"slices"
	"strings"

	"sandchain/internal/chain"
	"sandchain/pkg/event"
)

var (
	calculation = regexp.MustCompile(`(?i)^(calculate|compute)\b`)
	// operation matches a task that is only mathematics on figures which it gives, so that no document is needed for it.
	operation = regexp.MustCompile(`(?i)^(find|calculate|compute|determine|work out|what is)( the)?( value of| result of)? ` +
		`((factorial|(square|cube)( root)?|logarithm) of \d[\d,.]*|` +
		`\d[\d,.]* (squared|cubed|factorial|(times|multiplied by|divided by|(raised )?to the power( of)?|[*×^]) \d[\d,.]*))[.?]?$`)
	// noRunning matches a request not to run code, in English, German, French, Spanish, Chinese and Japanese.
	noRunning = regexp.MustCompile(`(?i)\b(do\s+not|don['’]?t|never|without|no need to|not to|must ?n['’o]t|should ?n['’o]t)\s+(actually\s+|really\s+|yet\s+)?` +
		`(run|running|execute|executing)\b\s*(it|them|this|that|anything|yet|(the|any|your|this) (\w+ )?(code|script|program|command|example|snippet)s?|code|[.,;:!)\n]|$)|` +
		`nicht aus(zu)?(führen)?\b|ohne (\S+ ){0,2}auszuführen|ne (\S+ ?)?exécute[rz]? pas|ne pas (l.)?exécuter|sans (l.)?exécuter|no (l[oa]s? )?ejecut|sin ejecutar|` +
		`(不要|别|不用|请勿|不必)(运行|执行|運行|執行)|実行(しない|せず|はしない|不要)`)
)

// ForbidsCode reports whether a question asks that no code be run. A small model cannot be trusted to notice.
func ForbidsCode(question string) bool { return noRunning.MatchString(question) }

// IsCalculation reports whether a task needs code, whatever the model said of that.
func IsCalculation(t chain.Task) bool {
	return operation.MatchString(t.Instruction) || t.Specialist == chain.General && calculation.MatchString(t.Instruction)
}

// NamesAFile reports whether a question names one of the workspace's files, which only code can read.
func NamesAFile(question string, files []event.File) bool {
	return slices.ContainsFunc(files, func(f event.File) bool { return strings.Contains(question, f.Name) })
}

// OneProgram reports whether two tasks of one specialist should be merged. A small model often lists the steps of one program as tasks.
func OneProgram(a, b chain.Task) bool { return a.NeedsCode || b.NeedsCode }
