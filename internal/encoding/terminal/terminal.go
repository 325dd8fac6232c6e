// Package terminal turns a program's output into the text that a terminal would be left showing. Call CollapseRedraws
// on output that may hold progress bars.
package terminal

import (
	"regexp"
	"strconv"
	"unicode/utf8"
)

// screenLines is how far up the cursor can move. Lines above that are final.
const screenLines = 100

var (
	redraw  = regexp.MustCompile(`\r[^\r\n]|\x08|\x1b\[\d*[AFG]`)
	control = regexp.MustCompile(`^\x1b\[([\d;?]*)([A-Za-z])`)
)

// CollapseRedraws keeps only the last state of each line that output draws more than once, as progress bars and
// spinners do. Output that redraws nothing is returned as it is.
func CollapseRedraws(output string) string {
	if !redraw.MatchString(output) {
		return output
	}
	s := screen{lines: [][]byte{nil}}
	for output != "" {
		output = output[s.consume(output):]
	}
	for _, line := range s.lines {
		s.scrolled = append(append(s.scrolled, line...), '\n')
	}
	return string(s.scrolled[:len(s.scrolled)-1])
}

// screen is a minimal terminal emulator. lines are those that the cursor can still reach, and scrolled is the text
// above them.
type screen struct {
	scrolled []byte
	lines    [][]byte
	row      int
	// atStart means that the cursor is in the first column, so the next text replaces the line.
	atStart bool
}

// consume applies the byte or escape sequence at the start of output, and returns its length.
func (s *screen) consume(output string) int {
	line := &s.lines[s.row]
	switch output[0] {
	case '\r':
		s.atStart = true
	case '\n':
		s.lineFeed()
	case '\b':
		_, size := utf8.DecodeLastRune(*line)
		*line = (*line)[:len(*line)-size]
	case '\x1b':
		if match := control.FindStringSubmatch(output[:min(len(output), 64)]); match != nil {
			s.moveCursor(match[1], match[2])
			return len(match[0])
		}
	default:
		if s.atStart {
			*line, s.atStart = (*line)[:0], false
		}
		*line = append(*line, output[0])
	}
	return 1
}

func (s *screen) lineFeed() {
	if s.row, s.atStart = s.row+1, true; s.row == len(s.lines) {
		s.lines = append(s.lines, nil)
	}
	if len(s.lines) > screenLines {
		s.scrolled = append(append(s.scrolled, s.lines[0]...), '\n')
		s.lines, s.row = s.lines[1:], s.row-1
	}
}

// moveCursor obeys the ANSI commands that go up (A, F) or to the first column (G). It drops the rest, such as colours.
func (s *screen) moveCursor(parameter, command string) {
	n, _ := strconv.Atoi(parameter)
	switch {
	case command == "A" || command == "F":
		s.row, s.atStart = max(0, s.row-max(n, 1)), true
	case command == "G" && n <= 1:
		s.atStart = true
	}
}
