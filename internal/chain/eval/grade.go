package eval

// This file decides whether a reply has the expected answer.

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sandchain/pkg/event"
)

var (
	plainNumber = regexp.MustCompile(`^-?\d+(?:\.(\d+))?$`)
	// number takes a hyphen for a minus only where it does not join two words, as it does in 3-5.
	number       = regexp.MustCompile(`(?:(?:^|[^\pL\d])([-−]))?(\d{1,3}(?:[,\x{a0}\x{202f}]\d{3})+\b|\d+)(\.\d+)?`)
	separators   = regexp.MustCompile(`[^\pL\d]+`)
	answerMarker = regexp.MustCompile(`(?i)answer\**:|####|\\boxed\{`)
	// latexCommas rewrites LaTeX's thousands separators.
	latexCommas = strings.NewReplacer("{,}", ",", `\,`, ",", `,\!`, ",")
)

// finalNumber returns the first number after a reply's last answer marker, or else its last number, or else "".
func finalNumber(reply string) string {
	parts := answerMarker.Split(latexCommas.Replace(reply), -1)
	if marked := number.FindString(parts[len(parts)-1]); len(parts) > 1 && marked != "" {
		return marked
	}
	if all := number.FindAllString(strings.Join(parts, " "), -1); len(all) > 0 {
		return all[len(all)-1]
	}
	return ""
}

// correct reports whether a reply holds every one of a question's answers.
func (q Question) correct(reply string) bool {
	if q.Final {
		reply = finalNumber(reply)
	}
	return !slices.ContainsFunc(q.Answers, func(answer string) bool {
		return !slices.ContainsFunc(strings.Split(answer, "|"), func(spelling string) bool { return containsAnswer(reply, strings.TrimSpace(spelling)) })
	})
}

// containsAnswer reports whether a reply has the answer. It compares words without case or punctuation, and numbers
// by value. A number may have more decimal places in the reply than in the answer.
func containsAnswer(reply, answer string) bool {
	m := plainNumber.FindStringSubmatch(answer)
	if m == nil {
		spaced := func(s string) string {
			return " " + strings.TrimSpace(separators.ReplaceAllString(strings.ToLower(s), " ")) + " "
		}
		return strings.Contains(spaced(reply), spaced(answer))
	}
	want, _ := strconv.ParseFloat(answer, 64)
	for _, found := range number.FindAllStringSubmatch(reply, -1) {
		whole := separators.ReplaceAllString(found[2], "")
		if found[1] != "" {
			whole = "-" + whole
		}
		got, _ := strconv.ParseFloat(whole+found[3], 64)
		// Whole numbers are compared as text, since they may be too long for a float.
		if m[1] == "" && whole == answer && strings.Trim(found[3], ".0") == "" || m[1] != "" && math.Abs(got-want) <= 0.5001*math.Pow10(-len(m[1])) {
			return true
		}
	}
	return false
}

// rank returns the place of the passage among sources, from 1, or 0 if it is not there.
func (p Passage) rank(sources []event.Source) int {
	return 1 + slices.IndexFunc(sources, func(s event.Source) bool { return s.Document == p.Document && containsAnswer(s.Text, p.Holds) })
}
