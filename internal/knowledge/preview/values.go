package preview

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file classifies the values in a table's cells, and detects how its numbers and dates are written.

// kind is what a cell's text stands for.
type kind int

const (
	missing kind = iota
	words
	number
	date
)

var (
	// anyNumber also matches numbers with signs, brackets, currencies and units, which pandas leaves as text.
	anyNumber = regexp.MustCompile(`^[-+−(]*(\p{Sc}|[A-Z]{3} )?[\pZ]?[-−]?[.,]?\p{Nd}[\p{Nd}.,'’\pZ]*([eE][-+]?\d+|%|\p{Sc}|\pZ\pL{1,3})?[-)]?$`)
	anyDate   = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d{4}-\d\d$|\d\d?[-/.]\d\d?[-/.]\d{2,4}$|\d\d?[-/.]\d\d?[-/.]\d{2,4} \d|` +
		`\d\d?[- ]\pL{3,9}[- ]\d{2,4}$|\pL{3,9} \d\d?, \d{4}$|\d\d?:\d\d(:\d\d)?$)`)
	dayAndMonth = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.]\d{2,4}\b`)

	commaDecimal = regexp.MustCompile(`^[-+]?(\d+|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?$`)
	pointDecimal = regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([, ']\d{2,3})*[, ']\d{3})(\.\d*)?([eE][-+]?\d+)?$`)
	leadingZero  = regexp.MustCompile(`^0\d+$`)

	// pandasMissing are the spellings of no value that pandas knows; otherMissing, those that it must be told.
	pandasMissing = []string{"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "<NA>"}
	otherMissing  = []string{"-", "--", "–", "—", "?", ".", "..", "...", "n.a.", "na", "#DIV/0!", "#VALUE!", "#REF!"}
)

func kindOf(cell string) kind {
	switch {
	case slices.Contains(pandasMissing, cell) || slices.Contains(otherMissing, cell):
		return missing
	case anyDate.MatchString(cell):
		return date
	case anyNumber.MatchString(cell):
		return number
	default:
		return words
	}
}

// notation is how a table writes its numbers.
type notation struct {
	comma     bool // a comma is the decimal mark
	thousands string
	// ambiguous is a value, such as 1,234, whose mark could be for decimals or thousands, if no other value shows
	// which.
	ambiguous string
}

// findNotation infers the notation from the numbers that can be read in only one way. If there are none, likelyComma
// decides whether a comma is the decimal mark.
func findNotation(numbers []string, likelyComma bool) notation {
	var commas, points int
	var either string
	for _, v := range numbers {
		switch c, p := commaDecimal.MatchString(v), pointDecimal.MatchString(v); {
		case c && !p:
			commas++
		case p && !c:
			points++
		case c && strings.ContainsAny(v, ".,"):
			either = v
		}
	}
	n := notation{comma: commas > points}
	if commas+points == 0 && (strings.Contains(either, ",") || likelyComma && either != "") {
		n.comma, n.ambiguous = likelyComma && strings.Contains(either, ","), either
	}
	marks := ", '"
	if n.comma {
		marks = ". '"
	}
	for _, v := range numbers {
		if i := strings.IndexAny(v, marks); i >= 0 && n.pattern().MatchString(v) {
			n.thousands = v[i : i+1]
		}
	}
	return n
}

func (n notation) pattern() *regexp.Regexp {
	if n.comma {
		return commaDecimal
	}
	return pointDecimal
}

// dateOrder says what to tell pandas about dates such as 01/02/2024, or "" if there are none.
func dateOrder(dates []string) string {
	advice := ""
	for _, v := range dates {
		m := dayAndMonth.FindStringSubmatch(v)
		if m == nil {
			continue
		}
		first, _ := strconv.Atoi(m[1])
		second, _ := strconv.Atoi(m[3])
		switch {
		case first > 12 || m[2] == "." && second <= 12:
			return "has the day first: use pd.to_datetime(..., dayfirst=True)"
		case second > 12:
			return "has the month first"
		}
		advice = "may have the day or the month first, as in " + quote(v) + ": say which you assume"
	}
	return advice
}
