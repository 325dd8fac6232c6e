package ingest

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"sandchain/internal/knowledge/preview"
)

const (
	// rowsBytes is the size at which a group of rows becomes a passage, the unit that a search returns. It is small,
	// because a question is usually about one row, and other rows make the match worse.
	rowsBytes = 300
	// maxRowGrowth is how many times the size limit a table may reach once every row repeats the column names.
	maxRowGrowth = 4
)

// readCSV turns a table into passages of a few rows each. Every value is labelled with its column's name, so that a row
// makes sense without the header.
func readCSV(_ context.Context, data []byte, limit int64) (Document, error) {
	text, err := decode(data)
	if err != nil {
		return Document{}, err
	}
	above, header, rows := preview.Records(text)
	d := Document{Passages: []Passage{{}}} // The first is for the lines above the table.
	var group []string
	count, size, left := 0, 0, maxRowGrowth*limit
	endGroup := func() {
		place := fmt.Sprintf("rows %d–%d", count+1-len(group), count)
		if len(group) == 1 {
			place = fmt.Sprintf("row %d", count)
		}
		d.Passages, group, size = append(d.Passages, Passage{place, strings.Join(group, "\n")}), nil, 0
	}
	for cells := range rows {
		row := formatRow(header, cells)
		if left -= int64(len(row)); left < 0 {
			return Document{}, tooLarge(limit)
		}
		if group, size, count = append(group, row), size+len(row), count+1; size >= rowsBytes {
			endGroup()
		}
	}
	if len(group) > 0 {
		endGroup()
	}
	if count == 0 {
		above = append(above, strings.Join(header, " "))
	}
	d.Passages[0].Text = strings.Join(above, "\n")
	return d, nil
}

// formatRow writes a row as "name: value; name: value", without its empty cells.
func formatRow(header, cells []string) string {
	var fields []string
	for i, cell := range cells {
		name := ""
		if i < len(header) {
			name = oneLine(header[i])
		}
		if cell != "" {
			fields = append(fields, cmp.Or(name, fmt.Sprint("column ", i+1))+": "+oneLine(cell))
		}
	}
	return strings.Join(fields, "; ")
}
