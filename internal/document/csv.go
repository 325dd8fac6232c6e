package document

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"strings"

	"github.com/tmc/langchaingo/documentloaders"

	"sandchain/internal/preview"
)

const (
	// rowsBytes is small, since a question is about one row, and its neighbours blur that.
	rowsBytes = 300
	// spelledGrowth is how much larger than the limit a table may grow by having its header in every row.
	spelledGrowth = 4
)

// readCSV names the column of each value, so that a row can be read away from its header.
func readCSV(ctx context.Context, data []byte, limit int64) (Document, error) {
	text, err := decode(data)
	if err != nil {
		return Document{}, err
	}
	above, header, rows := preview.Records(text)
	if len(rows) == 0 {
		above = append(above, strings.Join(header, " "))
	}
	d := Document{Passages: []Passage{{Text: strings.Join(above, "\n")}}}
	var group []string
	size, left := 0, spelledGrowth*limit
	for i, cells := range rows {
		row, err := spell(ctx, header, cells)
		if err != nil {
			return Document{}, err
		}
		if left -= int64(len(row)); left < 0 {
			return Document{}, tooLarge(limit)
		}
		group, size = append(group, row), size+len(row)
		if size >= rowsBytes || i == len(rows)-1 {
			place := fmt.Sprintf("rows %d–%d", i+2-len(group), i+1)
			if len(group) == 1 {
				place = fmt.Sprintf("row %d", i+1)
			}
			d.Passages, group, size = append(d.Passages, Passage{place, strings.Join(group, "\n")}), nil, 0
		}
	}
	return d, nil
}

// spell gives the loader one row as the tidy table that it needs: commas, a name for each value, and no gaps.
func spell(ctx context.Context, header, cells []string) (string, error) {
	var names, values []string
	for i, cell := range cells {
		name := ""
		if i < len(header) {
			name = oneLine(header[i])
		}
		if cell != "" {
			names, values = append(names, cmp.Or(name, fmt.Sprint("column ", i+1))), append(values, oneLine(cell))
		}
	}
	var tidy bytes.Buffer
	if err := csv.NewWriter(&tidy).WriteAll([][]string{names, values}); err != nil {
		return "", err
	}
	loaded, err := documentloaders.NewCSV(&tidy).Load(ctx)
	if err != nil || len(loaded) == 0 {
		return "", err
	}
	return strings.ReplaceAll(loaded[0].PageContent, "\n", "; "), ctx.Err()
}
