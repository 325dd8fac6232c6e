package markup

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// emphasis parses *, _ and ~~ more strictly than CommonMark, which would take the operators out of 2*3*4 and 5~10.
// Emphasis must start where a word starts, and cannot end between two operands.
type emphasis struct{}

var pythonSpecialName = regexp.MustCompile(`^__[a-z]+(_[a-z]+)*__\b`)

func (emphasis) Trigger() []byte { return []byte("*_~") }

func (emphasis) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	before := block.PrecendingCharacter()
	line, segment := block.PeekLine()
	if name := pythonSpecialName.Find(line); name != nil {
		return literal(block, len(name))
	}
	d := parser.ScanDelimiter(line, before, 1, delimiter(line[0]))
	if d.Char == '~' && d.Length != 2 {
		return literal(block, d.Length)
	}
	after := ' '
	if d.Length < len(line) {
		after = util.ToRune(line, d.Length)
	}
	if d.Length == 1 {
		startsWord := unicode.IsSpace(before) || strings.ContainsRune("*_~", before) ||
			strings.ContainsRune(`([{"“‘«—–（「`, before) && !strings.ContainsRune(`)]}"”’,.`, after)
		d.CanOpen = d.CanOpen && startsWord
		d.CanClose = d.CanClose && !isOperand(after) && after != '('
	} else {
		d.CanOpen = d.CanOpen && !isOperand(before) && before != ')' && before != ']'
		// In **2**3 = 8** and **x**2** the middle stars are a power.
		d.CanClose = d.CanClose && !unicode.IsDigit(after)
	}
	d.Segment = segment.WithStop(segment.Start + d.Length)
	block.Advance(d.Length)
	pc.PushDelimiter(d)
	return d
}

// isOperand leaves out the scripts in which emphasis has no spaces around it.
func isOperand(r rune) bool {
	return unicode.IsNumber(r) || unicode.In(r, unicode.Latin, unicode.Greek, unicode.Cyrillic)
}

// literal takes the next n bytes as they are.
func literal(block text.Reader, n int) ast.Node {
	_, segment := block.PeekLine()
	block.Advance(n)
	return ast.NewRawTextSegment(segment.WithStop(segment.Start + n))
}

// delimiter is the character that marks a span.
type delimiter byte

func (d delimiter) IsDelimiter(b byte) bool { return b == byte(d) }

func (delimiter) CanOpenCloser(opener, closer *parser.Delimiter) bool {
	return opener.Char == closer.Char
}

func (d delimiter) OnMatch(length int) ast.Node {
	if d == '~' {
		return extast.NewStrikethrough()
	}
	return ast.NewEmphasis(length)
}

// backslash keeps the backslashes of a Windows path or a regular expression, which CommonMark would read as escapes.
// It knows such a word by a backslash before a letter, which is never an escape.
type backslash struct{}

var backslashLetter = regexp.MustCompile(`\\[A-Za-z]`)

func (backslash) Trigger() []byte { return []byte{'\\'} }

func (backslash) Parse(_ ast.Node, block text.Reader, pc parser.Context) ast.Node {
	const reach = 100
	line, segment := block.PeekLine()
	if len(line) < 2 || !util.IsPunct(line[1]) || line[1] == '|' {
		return nil
	}
	spend(pc, 10*reach)
	source, start, end := block.Source(), segment.Start, segment.Start
	for start > max(0, segment.Start-reach) && !util.IsSpace(source[start-1]) {
		start--
	}
	for end < min(segment.Stop, segment.Start+reach) && !util.IsSpace(source[end]) {
		end++
	}
	if !backslashLetter.Match(source[start:end]) {
		return nil
	}
	return literal(block, 2)
}
