package chain

import (
	"regexp"
	"strings"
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

// Block is a stretch of a model's Markdown: prose, or the inside of a fence.
type Block struct {
	Text string
	// Fenced marks a code block, and Closed one whose end has been written.
	Fenced, Closed bool
	// Language is in lower case.
	Language string

	indent, mark string
}

// IsPython reports whether the block is marked as Python.
func (b Block) IsPython() bool {
	switch b.Language {
	case "python", "python3", "py", "ipython", "tool_code", CodeInterpreter:
		return true
	}
	return false
}

var (
	opening     = regexp.MustCompile("^([ \t]*)(?:(`{3,})[ \t]*([^`\\s]*)[^`]*|(~{3,})[ \t]*([^`\\s]*).*)$")
	lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// Blocks splits Markdown at its fences. An indented block loses its indent.
func Blocks(markdown string) []Block {
	var (
		blocks  []Block
		current Block
		lines   []string
	)
	end := func(next Block) {
		if current.Text = strings.Join(lines, "\n"); current.Fenced || strings.TrimSpace(current.Text) != "" {
			blocks = append(blocks, current)
		}
		current, lines = next, nil
	}
	for line := range strings.SplitSeq(lineEndings.Replace(markdown), "\n") {
		if !current.Fenced {
			if m := opening.FindStringSubmatch(line); m != nil {
				end(Block{Fenced: true, Language: strings.ToLower(m[3] + m[5]), indent: m[1], mark: m[2] + m[4]})
				continue
			}
		} else if current.closedBy(line) {
			current.Closed = true
			end(Block{})
			continue
		}
		lines = append(lines, strings.TrimPrefix(line, current.indent))
	}
	end(Block{})
	return blocks
}

// closedBy passes over a deeply indented fence, which is part of the code, as in a docstring.
func (b Block) closedBy(line string) bool {
	bare := strings.TrimSpace(line)
	return strings.HasPrefix(bare, b.mark) && strings.Trim(bare, b.mark[:1]) == "" && strings.Index(line, bare) < len(b.indent)+4
}
