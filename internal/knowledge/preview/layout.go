package preview

import (
	"regexp"
	"slices"
	"strings"
)

// maxPreamble is how far down a header is looked for.
const maxPreamble = 40

// layout divides the sampled rows of a CSV file or a sheet into parts: the lines above the table, its header, its data,
// and a total below.
type layout struct {
	table
	above  []row
	header *row // nil if the data starts at once
	// units is a second row of words, between the header and the data.
	units *row
	body  []row
	total bool

	// used lists the columns that hold data; typed, those of them that hold numbers or dates.
	used, typed []int
	kinds       map[int]kind
}

var totalLabel = regexp.MustCompile(`(?i)^((grand |sub)?totals?( général)?|totale|totaal|sum|summe|suma|gesamt(summe)?|итого|合計|合计|总计):?$`)

// findLayout works out a table's layout. The table must have at least one row.
func findLayout(t table) layout {
	l := layout{table: t, kinds: map[int]kind{}}
	l.inferColumnTypes(t.sample[len(t.sample)/2:])
	at, found := l.findHeader()
	l.above, l.body = t.sample[:at], t.sample[at:]
	if found {
		l.header, l.body = &l.body[0], l.body[1:]
		if len(l.body) > 2 && l.isUnits(l.body[0]) {
			l.units, l.body = &l.body[0], l.body[1:]
		}
	}
	l.total = t.complete && len(l.body) > 1 && totalLabel.MatchString(t.last.firstValue())
	return l
}

// inferColumnTypes sets used, typed and kinds from rows that are far enough down to be data.
func (l *layout) inferColumnTypes(data []row) {
	for column := range maxColumns {
		seen := map[kind]int{}
		for _, r := range data {
			seen[kindOf(r.cell(column))]++
		}
		filled := len(data) - seen[missing]
		if filled > 0 {
			l.used = append(l.used, column)
		}
		for _, k := range []kind{number, date} {
			if seen[k]*2 > filled {
				l.typed, l.kinds[column] = append(l.typed, column), k
			}
		}
	}
}

// filledColumns counts the data columns in which r has a value. An empty first column counts too if all the others are
// filled, since an index column often has no name.
func (l layout) filledColumns(r row) int {
	n := count(l.used, func(c int) bool { return r.cell(c) != "" })
	if n > 0 && n == len(l.used)-1 && r.cell(l.used[0]) == "" {
		n++
	}
	return n
}

// typeMatches counts the number and date columns in which r has a value of the column's kind (fits), and of another
// kind (misfits).
func (l layout) typeMatches(r row) (fits, misfits int) {
	for _, c := range l.typed {
		if k := kindOf(r.cell(c)); k == l.kinds[c] {
			fits++
		} else if k != missing {
			misfits++
		}
	}
	return fits, misfits
}

func (l layout) isData(r row) bool {
	fits, misfits := l.typeMatches(r)
	return fits > misfits && l.filledColumns(r)*2 > len(l.used) && !isComment(r)
}

func (l layout) isUnits(r row) bool {
	fits, misfits := l.typeMatches(r)
	return fits == 0 && misfits > 0 && (misfits > 1 || l.filledColumns(r) < len(l.used) || strings.ContainsAny(strings.Join(r.cells, ""), "(["))
}

// isComment detects a comment, or a line such as "Exported by:, Finance".
func isComment(r row) bool {
	return strings.HasSuffix(r.firstValue(), ":") || strings.HasPrefix(r.firstValue(), "# ")
}

// findHeader returns the place in the sample of the header or, if there is none, of the first data.
// The header is the row above the data that names the most columns.
func (l layout) findHeader() (at int, found bool) {
	rows := l.sample[:min(len(l.sample), maxPreamble)]
	best := 0
	for i, r := range rows {
		last := i == len(l.sample)-1
		if l.isData(r) && !l.isYears(i) && (last || l.isData(l.sample[i+1]) && l.sample[i+1].index == r.index+1) {
			break
		}
		if fits, misfits := l.typeMatches(r); len(l.typed) > 0 && (fits > misfits || misfits == 0) && !l.isYears(i) {
			continue
		}
		// Between rows with as many names, prefer one that is not a comment and is not followed by an empty row.
		score := 2 * l.filledColumns(r)
		if isComment(r) || len(l.typed) > 0 && !last && l.sample[i+1].index > r.index+1 {
			score--
		}
		if score > best {
			at, best = i, score
		}
		// Among rows of words nothing marks where the data starts, so a nearly full row ends the search.
		if len(l.typed) == 0 && !isComment(r) && l.filledColumns(r)*4 >= len(l.used)*3 {
			break
		}
	}
	if len(l.typed) == 0 || best > len(l.used) {
		return at, true
	}
	return max(0, slices.IndexFunc(rows, l.isData)), false
}

var year = regexp.MustCompile(`^(19|20)\d\d$`)

// isYears detects a header such as "country, 2023, 2024", which would otherwise look like data.
func (l layout) isYears(i int) bool {
	years := func(r row) int { return count(l.typed, func(c int) bool { return year.MatchString(r.cell(c)) }) }
	fits, _ := l.typeMatches(l.sample[i])
	return fits > 1 && years(l.sample[i]) == fits && i+1 < len(l.sample) && years(l.sample[i+1])*2 < fits
}
