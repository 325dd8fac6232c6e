package markup

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// tableTransformer wraps goldmark's parser of Markdown tables, to keep the extra cells of a row that is longer than the
// header.
type tableTransformer struct{}

func (tableTransformer) Transform(paragraph *ast.Paragraph, reader text.Reader, pc parser.Context) {
	parent, next := paragraph.Parent(), paragraph.NextSibling()
	lines := append([]text.Segment{}, paragraph.Lines().Sliced(0, paragraph.Lines().Len())...)
	extension.NewTableParagraphTransformer().Transform(paragraph, reader, pc)
	made := parent.LastChild()
	if next != nil {
		made = next.PreviousSibling()
	}
	table, ok := made.(*extast.Table)
	if !ok {
		return
	}
	header, width := table.FirstChild(), len(table.Alignments)
	// The rows are the paragraph's last lines.
	for row, i := table.LastChild(), len(lines)-1; row != header; row, i = row.PreviousSibling(), i-1 {
		if len(splitRow(reader.Source(), lines[i], nil)) <= len(table.Alignments) {
			continue
		}
		cells := splitRow(reader.Source(), lines[i], pc)
		width = max(width, len(cells))
		pad(row, len(cells))
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			if cell.Lines().Clear(); len(cells) > 0 {
				cell.Lines().Append(cells[0])
				cells = cells[1:]
			}
		}
	}
	const workPerCell = maxWork / maxCells
	spend(pc, workPerCell*(width-len(table.Alignments))*table.ChildCount())
	for row := header; row != nil; row = row.NextSibling() {
		pad(row, width)
	}
}

func pad(row ast.Node, width int) {
	for row.ChildCount() < width {
		row.AppendChild(row, extast.NewTableCell())
	}
}

// splitRow returns a row's cells. Given a context, it does not split at a | that is inside code or a formula.
func splitRow(source []byte, line text.Segment, pc parser.Context) (cells []text.Segment) {
	line = trim(source, line)
	start := line.Start
	for i := line.Start; i < line.Stop; i++ {
		if pc != nil {
			if n := spanLength(source[:line.Stop], i, pc); n > 0 {
				i += n - 1
				continue
			}
		}
		if source[i] == '|' && (i == line.Start || source[i-1] != '\\') {
			if i > line.Start {
				cells = append(cells, trim(source, text.NewSegment(start, i)))
			}
			start = i + 1
		}
	}
	if start < line.Stop {
		cells = append(cells, trim(source, text.NewSegment(start, line.Stop)))
	}
	return cells
}

// spanLength returns the length of the code span or formula that starts at a place, or 0.
func spanLength(source []byte, at int, pc parser.Context) int {
	switch source[at] {
	case '`':
		return bytes.IndexByte(source[at+1:], '`') + 2
	case '$', '\\':
		return findFormula(source, at, pc).length
	}
	return 0
}

func trim(source []byte, s text.Segment) text.Segment {
	s = s.TrimLeftSpace(source)
	return s.TrimRightSpace(source)
}
