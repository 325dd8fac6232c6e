package ingest

import "strings"

// outline builds a Document from a sequence of headings and text. Each section becomes one Passage, whose Place is the
// path of headings above it, such as "Terms › Notice".
type outline struct {
	doc Document
	// path holds the current heading at each level, 1 to 6.
	path [7]string
	// level and lastHeading are the level and the text of the most recent heading.
	level       int
	lastHeading string
	body        strings.Builder
}

func (o *outline) write(text string) { o.body.WriteString(text) }

// heading opens a section. A heading of level 1 that comes before any other is the title.
func (o *outline) heading(level int, text string) {
	if text = oneLine(text); text == "" {
		return
	}
	o.end(level)
	if level == 1 && o.level == 0 {
		o.doc.Title = text
	}
	clear(o.path[level:])
	o.path[level], o.level, o.lastHeading = text, level, text
	if len([]rune(text)) > labelRunes {
		o.write(text + "\n") // A paragraph in a heading's style is too long to survive as a place.
	}
}

// end closes a section, before a heading of the given level. A heading with nothing under it is kept as text.
func (o *outline) end(next int) {
	text := o.body.String()
	if strings.TrimSpace(text) == "" && next <= o.level {
		text = o.lastHeading
	}
	var place []string
	for _, h := range o.path {
		if h != "" && h != o.doc.Title {
			place = append(place, h)
		}
	}
	o.doc.Passages = append(o.doc.Passages, Passage{strings.Join(place, " › "), text})
	o.body.Reset()
}

func (o *outline) document() Document {
	o.end(0)
	return o.doc
}
