package chain

// This file writes Markdown's fenced code blocks, and finds them in a model's text.

import (
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Fence returns text as a Markdown code block that nothing in the text can close.
func Fence(language, text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		if run++; text[i] != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	mark := strings.Repeat("`", longest+1)
	return mark + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + mark
}

// Block is a part of a model's Markdown: prose, or the content of a fenced code block.
type Block struct {
	Text string
	// Fenced marks a code block, and Closed one whose end has been written.
	Fenced, Closed bool
	// Language is in lower case.
	Language string

	// indent is the white space before the opening fence. start and end are byte offsets, and include both fences.
	indent     string
	start, end int
}

// IsPython reports whether the block is marked as Python.
func (b Block) IsPython() bool {
	switch b.Language {
	case "python", "python3", "py", "ipython", "tool_code", CodeInterpreter:
		return true
	}
	return false
}

var lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Blocks splits Markdown into code blocks and the prose between them. An indented code block loses its indent.
func Blocks(markdown string) []Block {
	markdown = lineEndings.Replace(markdown) + "\n"
	var blocks []Block
	addProse := func(prose string) {
		if strings.TrimSpace(prose) != "" {
			blocks = append(blocks, Block{Text: strings.TrimSuffix(prose, "\n")})
		}
	}
	done := 0
	for _, b := range codeBlocks(markdown) {
		addProse(markdown[done:b.start])
		blocks, done = append(blocks, b), b.end
	}
	addProse(markdown[done:])
	return blocks
}

// Markdown returns a code block as it is written, closed, at its own indent.
func (b Block) Markdown() string {
	return b.indent + strings.ReplaceAll(Fence(b.Language, b.Text), "\n", "\n"+b.indent)
}

// RewriteLines passes each line that is outside a code block through rewrite, and leaves all else as it is.
func RewriteLines(markdown string, rewrite func(line string) string) string {
	var out strings.Builder
	done := 0
	for _, b := range append(codeBlocks(markdown), Block{start: len(markdown), end: len(markdown)}) {
		lines := strings.Split(markdown[done:b.start], "\n")
		for i, line := range lines {
			lines[i] = rewrite(line)
		}
		out.WriteString(strings.Join(lines, "\n") + markdown[b.start:b.end])
		done = b.end
	}
	return out.String()
}

// blockParser knows only code blocks and paragraphs. Without lists and quotes nothing nests, so it takes linear time
// on any text, and a code block under a list item runs to its closing fence however badly the model indented it.
var blockParser = parser.NewParser(parser.WithBlockParsers(
	util.Prioritized(fenceParser{anyIndent{parser.NewFencedCodeBlockParser()}}, 1),
	util.Prioritized(anyIndent{parser.NewParagraphParser()}, 2),
))

// codeBlocks returns the fenced code blocks of a text, in order.
func codeBlocks(markdown string) (blocks []Block) {
	source := []byte(markdown)
	for node := blockParser.Parse(text.NewReader(source)).FirstChild(); node != nil; node = node.NextSibling() {
		if fence, ok := node.(*ast.FencedCodeBlock); ok {
			b := *attached[*Block](fence)
			b.Text, b.Language = strings.TrimSuffix(string(fence.Lines().Value(source)), "\n"), strings.ToLower(string(fence.Language(source)))
			if i := strings.IndexFunc(b.Language, func(r rune) bool { return r == '`' || unicode.IsSpace(r) }); i >= 0 {
				b.Language = b.Language[:i]
			}
			blocks = append(blocks, b)
		}
	}
	return blocks
}

// attachment names the node attribute in which this package's parsers keep what goldmark's tree leaves out.
const attachment = "sandchain"

// attached returns a node's attachment, or the zero value if it has none.
func attached[T any](node ast.Node) T {
	value, _ := node.AttributeString(attachment)
	typed, _ := value.(T)
	return typed
}

// anyIndent lets a block start after four or more spaces, as it does under a list item.
type anyIndent struct{ parser.BlockParser }

func (anyIndent) CanAcceptIndentedLine() bool { return true }

// fenceParser measures a code block's lines from its opening fence's indent. It attaches a *Block to the node, since
// the tree says neither where a block ends nor whether it was closed.
type fenceParser struct{ anyIndent }

func (p fenceParser) Open(parent ast.Node, reader text.Reader, pc parser.Context) (ast.Node, parser.State) {
	line, segment := reader.PeekLine()
	indent := line[:util.TrimLeftSpaceLength(line)]
	reader.Advance(len(indent))
	pc.SetBlockOffset(0)
	node, state := p.anyIndent.Open(parent, reader, pc)
	if node != nil {
		node.SetAttributeString(attachment, &Block{Fenced: true, indent: string(indent), start: segment.Start, end: segment.Stop})
	}
	return node, state
}

func (p fenceParser) Continue(node ast.Node, reader text.Reader, pc parser.Context) parser.State {
	b := attached[*Block](node)
	line, segment := reader.PeekLine()
	reader.Advance(min(len(b.indent), len(line)-len(util.TrimLeft(line, []byte(" \t")))))
	state := p.anyIndent.Continue(node, reader, pc)
	b.end, b.Closed = segment.Stop, state == parser.Close
	return state
}
