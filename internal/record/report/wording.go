package report

// This file says how each kind of action is worded on the page.

import (
	"regexp"
	"strconv"
	"strings"

	"sandchain/internal/record"
)

// wording has a heading, and the labels of an action's parts. Its code is shown only if that has a label.
type wording struct {
	Title, Code, Inputs, Files string
	arguments                  []string
}

var wordings = map[string]wording{
	"":                {Code: "Code"},
	"execution":       {Code: "Code"},
	"replay":          {Code: "Code"},
	record.Process:    {Title: "a process", Code: "Command"},
	record.Write:      {Title: "a file written", arguments: []string{"Path"}, Inputs: "Content", Files: "Files stored"},
	record.Download:   {Title: "a file downloaded", arguments: []string{"Path"}, Files: "Content"},
	record.MakeFolder: {Title: "a folder made", arguments: []string{"Path"}, Files: "Files stored"},
	record.Move:       {Title: "a path moved", arguments: []string{"From", "To"}, Files: "Files stored"},
	record.Remove:     {Title: "a path removed", arguments: []string{"Path"}, Files: "Files stored"},
	record.Save:       {Title: "changed files stored", Files: "Files stored"},
	record.Pause:      {Title: "a pause", Files: "Files stored"},
	record.Resume:     {Title: "a resume"},
	record.Fork:       {Title: "a fork", arguments: []string{"Forked from"}, Inputs: "Files copied"},
	record.OpenPort:   {Title: "a port opened", arguments: []string{"Port"}},
	record.EndContext: {Title: "an interpreter ended", arguments: []string{"Language", "Context"}, Files: "Files stored"},
}

// Wording also covers a kind that a later release has put on record.
func (a action) Wording() wording {
	if known, ok := wordings[a.Last.Action]; ok {
		return known
	}
	return wording{Title: a.Last.Action, Code: "Action"}
}

type argument struct{ Label, Value string }

// Arguments returns what was acted on.
func (a action) Arguments() (labelled []argument) {
	for i, label := range a.Wording().arguments {
		if i < len(a.Meta.Arguments) && a.Meta.Arguments[i] != "" {
			labelled = append(labelled, argument{label, a.Meta.Arguments[i]})
		}
	}
	return labelled
}

var (
	// decoration matches the sequences that set a terminal's colours and modes, and change no text.
	decoration = regexp.MustCompile(`\x1b\[(?:[0-9;]*m|\?[0-9;]*[hl])`)
	control    = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f]`)
	lineEnd    = regexp.MustCompile(`\r*\n\r*`)
)

// screen makes a terminal's session readable. It shows the controls that erase or overwrite, so that they hide nothing.
func screen(output string) string {
	text := lineEnd.ReplaceAllString(decoration.ReplaceAllString(output, ""), "\n")
	return control.ReplaceAllStringFunc(text, func(c string) string { return strings.Trim(strconv.Quote(c), `"`) })
}
