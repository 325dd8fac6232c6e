package mathml

import (
	"regexp"
	"strings"
)

// This file converts LaTeX environments with rows and columns, such as matrix, cases and align, to MathML tables.

// layout is how an environment sets out its cells.
type layout struct {
	opener, closer string
	// columns has l, c or r for each column, and repeats. R and L are the two sides of an equation, with no gap.
	columns string
}

var environments = map[string]layout{
	"matrix": {"", "", "c"}, "pmatrix": {"(", ")", "c"}, "bmatrix": {"[", "]", "c"}, "Bmatrix": {"{", "}", "c"},
	"vmatrix": {"|", "|", "c"}, "Vmatrix": {"‖", "‖", "c"}, "cases": {"{", "", "l"}, "array": {},
	"align": {"", "", "RL"}, "aligned": {"", "", "RL"}, "split": {"", "", "RL"},
	"equation": {"", "", "c"}, "gather": {"", "", "c"}, "gathered": {"", "", "c"},
}

var (
	cellTags = map[byte]string{
		'c': "mtd", 'l': `mtd class="math-left"`, 'r': `mtd class="math-right"`, 'R': `mtd class="math-lhs"`, 'L': `mtd class="math-rhs"`,
	}
	rowGap = regexp.MustCompile(`^\[[\d.]+(pt|em|ex|mm)\]`)
)

// environment reads what follows \begin.
func (p *parser) environment() string {
	name := p.braced()
	l, known := environments[strings.TrimSuffix(name, "*")]
	if name == "array" {
		l.columns = strings.NewReplacer("|", "", " ", "").Replace(p.braced())
	}
	if !known || l.columns == "" || name == "array" && strings.Trim(l.columns, "lcr") != "" {
		return p.fail()
	}
	rows := p.cells()
	if p.expect(`\end`); p.braced() != name {
		return p.fail()
	}
	if l.opener == "" {
		return table(`mtable displaystyle="true"`, rows, l.columns)
	}
	return fenced(l.opener, table("mtable", rows, l.columns), l.closer)
}

// lines reads a whole formula, which may have several lines even outside an environment.
func (p *parser) lines() string {
	switch rows := p.cells(); {
	case len(rows[0]) > 1:
		return table(`mtable displaystyle="true"`, rows, "RL")
	case len(rows) > 1:
		return table(`mtable displaystyle="true"`, rows, "c")
	default:
		return rows[0][0]
	}
}

// cells reads one row or more. Cells are separated by &, and rows by \\.
func (p *parser) cells() (rows [][]string) {
	for {
		p.accept(`\hline`)
		if end := p.peek(); len(rows) > 0 && (end == "" || end == `\end`) {
			return rows
		}
		row := []string{p.row("")}
		for p.accept("&") {
			row = append(row, p.row(""))
		}
		if rows = append(rows, row); !p.accept(`\\`) {
			return rows
		}
		p.rest = p.rest[len(rowGap.FindString(p.rest)):]
	}
}

func table(tag string, rows [][]string, columns string) string {
	var lines []string
	for _, row := range rows {
		for i, cell := range row {
			row[i] = element(cellTags[columns[i%len(columns)]], cell)
		}
		lines = append(lines, element("mtr", row...))
	}
	return element(tag, lines...)
}
