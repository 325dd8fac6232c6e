package preview

import (
	"context"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// This file previews an Excel (XLSX) workbook: it lists the sheets, and describes the table in each.

const (
	maxSheets      = 60 // named
	detailedSheets = 12 // read
	maxIndexBytes  = 2 << 20
)

// workbook is what the sheets of an XLSX file share.
type workbook struct {
	*archive
	sheets     []sheet
	moreSheets bool
	stringPart string
	// dateStyles says, for each cell style, whether it shows a number as a date.
	dateStyles []bool
	from1904   bool
}

type sheet struct {
	table
	name, part string
	hidden     bool
}

func describeWorkbook(ctx context.Context, name string, file *io.SectionReader) string {
	w, err := openWorkbook(ctx, file)
	if err != nil || len(w.sheets) == 0 {
		if extension(name) == ".xlsx" && ctx.Err() == nil {
			return "it could not be opened as an Excel workbook, and may be damaged."
		}
		return ""
	}
	read := w.sheets[:min(len(w.sheets), detailedSheets)]
	for i := range read {
		w.readSheet(&read[i])
	}
	w.fillStrings(read)

	names := "an Excel workbook with the sheets " + list(w.sheets, maxSheets, w.moreSheets, func(s sheet) string { return quote(s.name) }) + ".\n"
	var b strings.Builder
	b.WriteString(names)
	for _, s := range read {
		// Each sheet gets an equal share of the space. Its sample rows come last, so they are cut first.
		share := max((MaxBytes-len(names)-len(name)-100)/len(read), 400)
		b.WriteString(strings.TrimSpace(clipLines(s.describe(name), share)) + "\n")
	}
	return b.String()
}

func (s sheet) describe(file string) string {
	title := "Sheet " + quote(s.name)
	if s.hidden {
		title += " (hidden)"
	}
	switch {
	case s.rows == 0 && s.complete:
		return title + ": empty."
	case s.rows == 0:
		return title + ": no preview."
	}
	c := call{function: "read_excel", arguments: []string{quote(file)}}
	c.set("sheet_name", quote(s.name))
	return fmt.Sprintf("%s: %s", title, report(findLayout(s.table), c, "row", false))
}

func openWorkbook(ctx context.Context, file *io.SectionReader) (*workbook, error) {
	a, err := openArchive(ctx, file)
	if err != nil {
		return nil, err
	}
	w := &workbook{archive: a}
	parts := map[string]string{} // by id, and by the last word of their type
	if err := a.walk("xl/_rels/workbook.xml.rels", maxIndexBytes, func(n node) bool {
		if n.open == "Relationship" {
			target, absolute := strings.CutPrefix(n.attribute("Target"), "/")
			if !absolute {
				target = path.Join("xl", target)
			}
			if kind := path.Base(n.attribute("Type")); kind == "worksheet" {
				parts[n.attribute("Id")] = target
			} else {
				parts[kind] = target
			}
		}
		return true
	}); err != nil {
		return nil, err
	}
	w.stringPart = parts["sharedStrings"]
	w.readStyles(parts["styles"])
	return w, a.walk("xl/workbook.xml", maxIndexBytes, func(n node) bool {
		switch part := parts[n.attribute("id")]; {
		case n.open == "workbookPr":
			w.from1904, _ = strconv.ParseBool(n.attribute("date1904"))
		case n.open == "sheet" && len(w.sheets) == maxSheets:
			w.moreSheets = true
		case n.open == "sheet" && part != "":
			hidden := strings.HasSuffix(strings.ToLower(n.attribute("state")), "hidden")
			w.sheets = append(w.sheets, sheet{name: clip(n.attribute("name"), maxCellBytes), part: part, hidden: hidden})
		}
		return n.close != "sheets"
	})
}

// literals are the parts of a number format that are not placeholders.
var literals = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]|[\\_*].`)

func (w *workbook) readStyles(part string) {
	custom, inCells := map[int]bool{}, false
	// Without its styles a sheet can still be shown, with numbers for dates.
	_ = w.walk(part, maxIndexBytes, func(n node) bool {
		id, _ := strconv.Atoi(n.attribute("numFmtId"))
		switch {
		case n.open == "numFmt":
			custom[id] = strings.ContainsAny(literals.ReplaceAllString(n.attribute("formatCode"), ""), "dmyhsDMYHS")
		case n.open == "cellXfs":
			inCells = true
		case n.open == "xf" && inCells:
			w.dateStyles = append(w.dateStyles, custom[id] || id >= 14 && id <= 22 || id >= 45 && id <= 47)
		}
		return n.close != "cellXfs"
	})
}
