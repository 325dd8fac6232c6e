package preview

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// This file reads the first rows of one sheet of an Excel (XLSX) workbook from its XML.

const (
	maxSheetBytes  = 2 << 20
	maxStringBytes = 64 << 20
	// sharedMark prefixes a cell that still holds an index into the workbook's table of shared strings, and not its
	// text. It is unambiguous, because XML cannot hold a NUL.
	sharedMark = "\x00"
)

// cellText gathers a cell's or a shared string's text, which may come in runs, without its phonetic guide.
type cellText struct {
	text     string
	phonetic bool
}

func (c *cellText) visit(n node) {
	switch {
	case n.open == "rPh" || n.close == "rPh":
		c.phonetic = n.open != ""
	case (n.inside == "t" || n.inside == "v") && !c.phonetic && len(c.text) <= maxCellBytes:
		c.text += n.text
	}
}

func (w *workbook) readSheet(s *sheet) {
	r := row{numeric: map[int]bool{}}
	var cell node
	var value cellText
	column := 0
	err := w.walk(s.part, maxSheetBytes, func(n node) bool {
		switch {
		case n.open == "row":
			number, err := strconv.Atoi(n.attribute("r"))
			if err != nil {
				number = r.number + 1
			}
			if number > r.number+1 {
				s.add(row{index: number - 2})
			}
			r, column = row{number: number, index: number - 1, numeric: map[int]bool{}}, -1
		case n.open == "c":
			cell, value = n, cellText{}
			column = columnOf(n.attribute("r"), column+1)
		case n.close == "c" && value.text != "" && column >= 0 && column <= maxColumns:
			r.cells = append(r.cells, make([]string, max(0, column+1-len(r.cells)))...)
			r.cells[column], r.numeric[column] = w.show(cell, value.text)
		case n.close == "row":
			s.add(r)
		default:
			value.visit(n)
		}
		return n.close != "sheetData"
	})
	s.complete, s.trailingGap = err == nil, false // pandas trims the empty rows that end a sheet

	width := 0
	for _, r := range s.sample {
		width = max(width, len(r.cells))
	}
	for i, r := range s.sample {
		s.sample[i].cells = append(r.cells, make([]string, width-len(r.cells))...)
	}
}

// columnOf returns the column of a reference such as AB12, counting from 0, and at most maxColumns.
func columnOf(reference string, otherwise int) int {
	n := 0
	for _, letter := range reference {
		if letter >= 'A' && letter <= 'Z' {
			n = min(n*26+int(letter-'A')+1, maxColumns+1)
		}
	}
	if n == 0 {
		return otherwise
	}
	return n - 1
}

// show returns a cell's value as pandas would print it.
func (w *workbook) show(cell node, value string) (text string, numeric bool) {
	switch cell.attribute("t") {
	case "s":
		return sharedMark + value, false
	case "b":
		return map[string]string{"0": "False", "1": "True"}[value], false
	case "", "n":
		n, err := strconv.ParseFloat(value, 64)
		if err != nil {
			break
		}
		if style, _ := strconv.Atoi(cell.attribute("s")); style >= 0 && style < len(w.dateStyles) && w.dateStyles[style] {
			return w.showDate(n), false
		}
		return strconv.FormatFloat(n, 'g', 15, 64), true
	}
	return value, false
}

func (w *workbook) showDate(serial float64) string {
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if w.from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	days, part := math.Modf(serial)
	t := epoch.AddDate(0, 0, int(days)).Add(time.Duration(part * float64(24*time.Hour))).Round(time.Second)
	if days == 0 {
		return t.Format(time.TimeOnly)
	}
	return strings.TrimSuffix(t.Format(time.DateTime), " 00:00:00")
}

// fillStrings replaces the numbers of shared strings by their text. It keeps only the strings that are used.
func (w *workbook) fillStrings(sheets []sheet) {
	wanted := map[int][]*string{}
	for _, s := range sheets {
		for _, r := range append([]row{s.last}, s.sample...) {
			for i, cell := range r.cells {
				if digits, ok := strings.CutPrefix(cell, sharedMark); ok {
					r.cells[i] = "(not read)"
					if index, err := strconv.Atoi(digits); err == nil {
						wanted[index] = append(wanted[index], &r.cells[i])
					}
				}
			}
		}
	}
	var value cellText
	index := 0
	// Strings that come after a size limit or a parse error stay marked as not read.
	_ = w.walk(w.stringPart, maxStringBytes, func(n node) bool {
		if value.visit(n); n.close == "si" {
			for _, cell := range wanted[index] {
				*cell = clip(value.text, maxCellBytes)
			}
			delete(wanted, index)
			index, value = index+1, cellText{}
		}
		return len(wanted) > 0
	})
}
