package preview

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file writes the description of a table for a model's prompt: the pandas call that reads it, its columns, notes
// on ambiguous values, and its first rows.

const (
	shownRows    = 3
	shownColumns = 40
	shownNotes   = 5
	rowBytes     = 300
	// maxMethodBytes keeps a call short enough for a model to copy.
	maxMethodBytes = 500
)

// call is a pandas expression under construction.
type call struct {
	function  string
	arguments []string
	methods   string
}

func (c *call) set(name, value string) { c.arguments = append(c.arguments, name+"="+value) }

func (c *call) String() string {
	return "pd." + c.function + "(" + strings.Join(c.arguments, ", ") + ")" + c.methods
}

// report adds to c the arguments that the layout needs, and returns the description. unit is "line" or "row".
// likelyComma says to assume a decimal comma if the numbers do not show which mark is used.
func report(l layout, c call, unit string, likelyComma bool) string {
	names, kept := l.columnNames(), l.keptColumns()
	l.selectCells(&c, kept, len(names))
	notes := l.readValues(&c, names, likelyComma)

	var b strings.Builder
	if l.header == nil {
		b.WriteString("no header")
	} else {
		fmt.Fprintf(&b, "header on %s %d", unit, l.header.number)
	}
	fmt.Fprintf(&b, ", %s.\n  Read it with: %s\n", l.size(), &c)
	fmt.Fprintf(&b, "  Columns: %s\n", list(kept, shownColumns, l.wide, func(column int) string { return names[column] }))
	if len(l.above) > 0 {
		fmt.Fprintf(&b, "  Above the table: %s\n", showRow(l.above[0], nil))
	}
	if l.units != nil {
		fmt.Fprintf(&b, "  Under the header, and skipped: %s\n", showRow(*l.units, kept))
	}
	if l.total {
		fmt.Fprintf(&b, "  The last row is a total, and is dropped: %s\n", showRow(l.last, kept))
	}
	for _, note := range notes[:min(len(notes), shownNotes)] {
		fmt.Fprintf(&b, "  Note: %s.\n", note)
	}
	for i, r := range l.body[:min(len(l.body), shownRows)] {
		fmt.Fprintf(&b, "  Row %d: %s\n", i+1, showRow(r, kept))
	}
	return b.String()
}

func (l layout) size() string {
	n := l.rows - (len(l.sample) - len(l.body))
	if l.total {
		n--
	}
	if !l.complete {
		return fmt.Sprintf("at least %d rows", n)
	}
	return fmt.Sprintf("%d rows", n)
}

// columnNames returns the labels that pandas will give the columns, as Python.
func (l layout) columnNames() []string {
	var names []string
	if l.header == nil {
		for column := range l.body[0].cells {
			names = append(names, strconv.Itoa(column))
		}
		return names
	}
	seen := map[string]int{}
	for column, name := range l.header.cells {
		if name == "" {
			name = fmt.Sprintf("Unnamed: %d", column)
		}
		if seen[name]++; seen[name] > 1 {
			name = fmt.Sprintf("%s.%d", name, seen[name]-1)
		}
		if l.header.numeric[column] {
			names = append(names, name)
		} else {
			names = append(names, quote(name))
		}
	}
	return names
}

// keptColumns leaves out the columns that have neither a name nor a value.
func (l layout) keptColumns() (kept []int) {
	for column := range l.columnNames() {
		if l.header == nil || l.header.cell(column) != "" || len(l.values(column)) > 0 {
			kept = append(kept, column)
		}
	}
	return kept
}

// selectCells makes the call read the header and the data, and nothing around them.
func (l layout) selectCells(c *call, kept []int, width int) {
	first := l.sample[len(l.above)].index
	if l.units != nil {
		c.set("skiprows", fmt.Sprintf("lambda i: i < %d or i == %d", first, l.units.index))
	} else if first > 0 {
		c.set("skiprows", strconv.Itoa(first))
	}
	if l.header == nil {
		c.set("header", "None")
	}
	if len(kept) < width && len(kept) <= shownColumns && !l.wide {
		c.set("usecols", list(kept, shownColumns, false, strconv.Itoa))
	}
	if l.lastGap > first || l.trailingGap {
		c.methods += `.dropna(how="all")`
	}
	if l.total {
		c.methods += ".iloc[:-1]"
	}
}

func (l layout) values(column int) (values []string) {
	for _, r := range l.body {
		if v := r.cell(column); v != "" && (!l.total || r.index != l.last.index) {
			values = append(values, v)
		}
	}
	return values
}

// readValues makes the call read numbers as numbers and codes as text. It returns notes on the problems that no
// argument can solve.
func (l layout) readValues(c *call, names []string, likelyComma bool) (notes []string) {
	var numbers, asText, blanks []string
	for _, column := range l.typed {
		if l.kinds[column] == number {
			for _, v := range l.values(column) {
				numbers = append(numbers, plainNumber(v))
			}
		}
	}
	n := findNotation(numbers, likelyComma)
	if n.comma {
		c.set("decimal", quote(","))
	}
	if n.thousands != "" {
		c.set("thousands", quote(n.thousands))
	}
	if n.ambiguous != "" {
		notes = append(notes, "the mark in "+quote(n.ambiguous)+" may be for decimals or for thousands: say which you assume")
	}

	for column, name := range names {
		values := l.values(column)
		unread := slices.IndexFunc(values, func(v string) bool { return kindOf(v) != missing && !n.pattern().MatchString(v) })
		switch k := l.kinds[column]; {
		case k == date:
			if n.thousands == "." && slices.ContainsFunc(values, func(v string) bool { return strings.Contains(v, ".") }) {
				asText = append(asText, name+": str") // pandas would read 01.02.2024 as 1022024
			}
			if advice := dateOrder(values); advice != "" {
				notes = append(notes, "column "+name+" "+advice)
			}
		case k == number && slices.ContainsFunc(values, leadingZero.MatchString):
			asText = append(asText, name+": str")
		case k == number && unread >= 0:
			// assign takes only names that are strings.
			if method := cleanupMethod(name, values, n); method != "" && name[0] == '"' && len(c.methods) < maxMethodBytes {
				if c.methods += method; n.comma && c.function == "read_excel" {
					asText = append(asText, name+": object") // or pandas would turn some of the commas into points first
				}
				continue
			}
			notes = append(notes, "column "+name+" has values such as "+quote(values[unread])+" that are read as text: clean them before any arithmetic")
		case k == number:
			blanks = append(blanks, slices.DeleteFunc(values, func(v string) bool { return !slices.Contains(otherMissing, v) })...)
		}
	}
	if len(asText) > 0 {
		c.set("dtype", "{"+strings.Join(asText[:min(len(asText), shownColumns)], ", ")+"}")
	}
	if blanks = slices.Compact(slices.Sorted(slices.Values(blanks))); len(blanks) > 0 {
		c.set("na_values", list(blanks, len(blanks), false, quote))
	}
	return notes
}

// showRow shows the given columns of r, or all that are filled.
func showRow(r row, columns []int) string {
	cells := slices.DeleteFunc(slices.Clone(r.cells), func(cell string) bool { return columns != nil || isBlank(cell) })
	for _, column := range columns {
		if cells = append(cells, ""); column < len(r.cells) {
			cells[len(cells)-1] = r.cells[column]
		}
	}
	return clip(list(cells, shownColumns, false, func(cell string) string { return quote(clip(cell, 60)) }), rowBytes)
}

// list writes up to limit items as a Python list.
func list[T any](items []T, limit int, more bool, show func(T) string) string {
	var shown []string
	for _, item := range items[:min(len(items), limit)] {
		shown = append(shown, show(item))
	}
	if more || len(items) > limit {
		shown = append(shown, "…")
	}
	return "[" + strings.Join(shown, ", ") + "]"
}
