// This file says what a cell's outputs may hold when they are asked for in notebook form.

package wire

import (
	"encoding/json"
	"regexp"
	"strings"
	"unicode/utf8"

	"sandchain/pkg/event"
)

// Bounds on the displays, values and errors of one execution. MaxOutputBytes counts their JSON, all together.
const (
	MaxOutputs     = 1000
	MaxOutputBytes = 8 << 20

	maxForms          = 32
	maxTracebackLines = 10_000
	// maxDepth leaves a JSON parser enough depth for the event that an output is put in.
	maxDepth = 100
)

var mediaTypeSyntax = regexp.MustCompile(`^[\w.+-]{1,100}/[\w.+-]{1,100}$`)

// CleanOutput returns the part of a display, value or error that is well formed. ok is false if there is none.
func CleanOutput(o event.CellOutput) (clean event.CellOutput, ok bool) {
	clean.Type = o.Type
	switch o.Type {
	case event.OutputError:
		clean.ErrorName, clean.ErrorValue = o.ErrorName, o.ErrorValue
		clean.Traceback = append([]string(nil), o.Traceback[max(len(o.Traceback)-maxTracebackLines, 0):]...)
		return clean, true
	case event.OutputDisplay, event.OutputResult:
		clean.Data = map[string]json.RawMessage{}
		for mediaType, form := range o.Data {
			if mediaTypeSyntax.MatchString(mediaType) && (opens(form, '"') || strings.HasSuffix(mediaType, "json")) && isPlain(form) {
				clean.Data[mediaType] = form
			}
		}
		if opens(o.Metadata, '{') && string(o.Metadata) != "{}" && isPlain(o.Metadata) {
			clean.Metadata = o.Metadata
		}
	}
	return clean, len(clean.Data) > 0 && len(clean.Data) <= maxForms
}

func opens(value json.RawMessage, with byte) bool { return len(value) > 0 && value[0] == with }

// isPlain reports whether valid JSON is also valid UTF-8, and nested no deeper than maxDepth.
func isPlain(value json.RawMessage) bool {
	depth, quoted := 0, false
	for i := 0; i < len(value) && depth <= maxDepth; i++ {
		switch c := value[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth == 0 && utf8.Valid(value)
}
