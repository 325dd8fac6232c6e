package chain

// This file finds the numbers in a draft answer that nothing in the run backs up, for the critic to look at.

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxUnsupportedFigures = 20

var (
	figure     = regexp.MustCompile(`\d{1,3}(?:,\d{3})+\b(?:\.\d+)?|\d+(?:\.\d+)?(?:[eE][+-]?\d{1,2}\b)?`)
	listNumber = regexp.MustCompile(`^[\s#>*]*\d{1,2}[.)]\s`)
)

// UnsupportedFigures returns the numbers in a draft's prose that are in no output, passage, tool's reply or the question.
// A number counts as there if one there rounds to it, as it is or as a percentage.
func (s *State) UnsupportedFigures(draft Draft) (unsupported []string) {
	texts := append([]string{s.Log.Question, s.Log.Instructions}, s.Log.ToolReplies...)
	for _, x := range s.Log.Executions {
		texts = append(texts, s.Report(x))
	}
	for _, p := range s.Log.Passages {
		texts = append(texts, p.Title, p.Text)
	}
	evidence := strings.Join(texts, "\n")
	// 1,234 may be one number, or two in a list.
	known := slices.Compact(slices.Sorted(slices.Values(figure.FindAllString(evidence+"\n"+strings.ReplaceAll(evidence, ",", " "), -1))))
	rounded := map[int]map[string]bool{} // by the number of decimals
	RewriteLines(stripCitations(draft.Text, len(draft.Sources)), func(line string) string {
		RewriteInline(listNumber.ReplaceAllString(line, ""), func(text string) string {
			for _, written := range figure.FindAllString(text, -1) {
				_, fraction, _ := strings.Cut(written, ".")
				decimals := min(len(fraction), 17)
				if rounded[decimals] == nil {
					rounded[decimals] = roundAll(known, decimals)
				}
				if !rounded[decimals][round(written, 1, decimals)] && !slices.Contains(unsupported, written) && len(unsupported) < maxUnsupportedFigures {
					unsupported = append(unsupported, written)
				}
			}
			return text
		}, nil)
		return line
	})
	return unsupported
}

func roundAll(figures []string, decimals int) map[string]bool {
	set := map[string]bool{}
	for _, f := range figures {
		if set[round(f, 1, decimals)] = true; strings.Contains(f, ".") {
			set[round(f, 100, decimals)] = true
		}
	}
	return set
}

// round writes a figure times scale with so many decimals. A whole number keeps all its digits, which a float would not.
func round(figure string, scale float64, decimals int) string {
	figure = strings.ReplaceAll(figure, ",", "")
	if decimals == 0 && !strings.ContainsAny(figure, ".eE") {
		return strings.TrimLeft(figure, "0")
	}
	value, _ := strconv.ParseFloat(figure, 64)
	return strings.TrimLeft(strconv.FormatFloat(value*scale, 'f', decimals, 64), "0")
}
