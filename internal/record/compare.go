package record

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sandchain/internal/encoding/jsontext"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

// excerptLength is how many characters of a text a difference shows.
const excerptLength = 300

// Compare lists the ways in which a replay's result differs from the recorded one.
func Compare(recorded, replayed event.Result) []event.Difference {
	differences := []event.Difference{}
	compare := func(what, a, b string) {
		if a != b {
			a, b = excerpts(a, b)
			differences = append(differences, event.Difference{What: what, Recorded: a, Replayed: b})
		}
	}
	compare("status", string(recorded.Status), string(replayed.Status))
	compare("exit_code", fmt.Sprint(recorded.ExitCode), fmt.Sprint(replayed.ExitCode))
	compare("stdout", recorded.Stdout, replayed.Stdout)
	compare("stderr", recorded.Stderr, replayed.Stderr)
	var displays, outputs [2]string
	files := map[string][2]string{}
	for i, result := range []event.Result{recorded, replayed} {
		for _, d := range result.Displays {
			displays[i] += d.MediaType + "\n" + d.Text + "\n"
		}
		for _, o := range result.Outputs {
			if o.Type != event.OutputStream {
				line, _ := jsontext.Marshal(o) // It was read from JSON.
				outputs[i] += string(line) + "\n"
			}
		}
		for _, f := range result.Files {
			digests := files[f.Name]
			digests[i] = f.SHA256
			files[f.Name] = digests
		}
	}
	compare("displays", displays[0], displays[1])
	compare("outputs", outputs[0], outputs[1])
	for _, name := range slices.Sorted(maps.Keys(files)) {
		compare(audit.FilePrefix+name, files[name][0], files[name][1])
	}
	return differences
}

// excerpts cuts two texts down to the place where they first differ, from the start of its line if that is near.
func excerpts(a, b string) (string, string) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	from := max(strings.LastIndexByte(a[:same], '\n')+1, same-excerptLength/3)
	cut := func(text string) string {
		return fmt.Sprintf("%.*s", excerptLength, strings.ToValidUTF8(text[from:], ""))
	}
	return cut(a), cut(b)
}
