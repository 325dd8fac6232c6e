package preview

import (
	"iter"
	"slices"
	"strings"
)

// Records reads all of a delimited text as Describe would lay it out: the lines above the table, its header, which
// is nil if it has none, and its rows, which can be read once. Cells are trimmed, and empty rows are left out.
func Records(content string) (above []string, header []string, rows iter.Seq[[]string]) {
	d := readCSV(text{content: clipLines(content, maxTextBytes), whole: len(content) <= maxTextBytes})
	if d.rows == 0 {
		return nil, nil, func(func([]string) bool) {}
	}
	l := findLayout(d.table)
	r := newCSVReader(content, d.separator)
	r.TrimLeadingSpace, r.ReuseRecord = d.padded, false
	next := func() []string {
		for {
			cells, err := r.Read()
			if err != nil { // With lazy quotes and any number of fields, only the end is an error.
				return nil
			}
			for i := range cells {
				cells[i] = strings.TrimSpace(cells[i])
			}
			if line, _ := r.FieldPos(0); slices.ContainsFunc(cells, isFilled) && (line > 1 || !sepLine.MatchString(content)) {
				return cells
			}
		}
	}
	for range l.above {
		above = append(above, strings.Join(slices.DeleteFunc(next(), isBlank), " "))
	}
	if l.header != nil {
		header = next()
	}
	return above, header, func(yield func([]string) bool) {
		for cells := next(); cells != nil && yield(cells); {
			cells = next()
		}
	}
}
