package preview

import (
	"slices"
	"strings"
)

const (
	sampleRows   = 200
	maxColumns   = 200
	maxCellBytes = 120
)

// row is a line of a text file, or a row of a sheet.
type row struct {
	// number is what a person calls the row; index is what pandas calls it in skiprows.
	number, index int
	cells         []string
	// numeric marks the cells that a sheet stores as numbers.
	numeric map[int]bool
}

func (r row) cell(column int) string {
	if column >= len(r.cells) {
		return ""
	}
	return strings.TrimSpace(r.cells[column])
}

func (r row) firstValue() string {
	if i := slices.IndexFunc(r.cells, isFilled); i >= 0 {
		return r.cell(i)
	}
	return ""
}

// table is a bounded sample of the rows that hold any value: the first ones, and the last.
type table struct {
	sample []row
	last   row
	rows   int
	// complete is set if all rows were seen; wide, if columns were left out.
	complete, wide bool
	// lastGap is the index of the last row that is empty but has values below it, which pandas reads as a row of NaN.
	// pendingGap is the latest empty row, which becomes lastGap if values follow.
	lastGap, pendingGap int
	// trailingGap is set if such rows also end the table.
	trailingGap bool
}

// add takes the next row. It keeps a copy.
func (t *table) add(r row) {
	if t.trailingGap = !slices.ContainsFunc(r.cells, isFilled); t.trailingGap {
		t.pendingGap = r.index
		return
	}
	t.lastGap = t.pendingGap
	t.wide = t.wide || len(r.cells) > maxColumns
	r.cells = slices.Clone(r.cells[:min(len(r.cells), maxColumns)])
	for i, cell := range r.cells {
		r.cells[i] = clip(cell, maxCellBytes)
	}
	if t.rows, t.last = t.rows+1, r; len(t.sample) < sampleRows {
		t.sample = append(t.sample, r)
	}
}

func isBlank(cell string) bool { return strings.TrimSpace(cell) == "" }

func isFilled(cell string) bool { return !isBlank(cell) }

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}
