package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
)

// printTable prints a line for each item, under headings that are separated by tabs. An empty cell shows a dash.
func printTable[T any](w io.Writer, headings string, items []T, cells func(T) []any) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, headings)
	for _, item := range items {
		var line []string
		for _, cell := range cells(item) {
			if t, ok := cell.(time.Time); ok {
				if cell = t.Format(time.RFC3339); t.IsZero() {
					cell = ""
				}
			}
			line = append(line, cmp.Or(safeLine(fmt.Sprint(cell)), "-"))
		}
		fmt.Fprintln(table, strings.Join(line, "\t"))
	}
	return table.Flush()
}
