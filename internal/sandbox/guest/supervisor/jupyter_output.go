//go:build linux

package supervisor

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"sandchain/internal/sandbox/guest/jupyter"
	"sandchain/internal/sandbox/wire"
	"sandchain/pkg/event"
)

var (
	colours = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	// pictureTypes is in order of preference: a value with several pictures is saved as the first.
	pictureTypes = []struct{ mediaType, extension string }{{"image/png", "png"}, {"image/jpeg", "jpg"}, {"image/gif", "gif"}, {"image/svg+xml", "svg"}}
)

// jupyterOutput turns what a Jupyter kernel publishes into what Python's kernel gives: text and errors are printed,
// a picture becomes the file figure-N, and other forms of a value become displays. In notebook form they stay as they are.
type jupyterOutput struct {
	kernel    *kernel
	workspace string

	mu       sync.Mutex
	running  bool
	reported bool // an error has been printed
	displays []namedDisplay
}

// namedDisplay has the id by which the kernel may update it.
type namedDisplay struct {
	event.Display
	id string
}

func (o *jupyterOutput) begin() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.running, o.reported, o.displays = true, false, nil
}

// end returns how an execution ended, given the kernel's reply to it.
func (o *jupyterOutput) end(reply jupyter.Message) (ending kernelReply) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if reply.Status != "ok" {
		ending.ExitCode = 1
	}
	if reply.Status == "error" && !o.reported {
		o.printError(reply)
	}
	for _, d := range o.displays {
		ending.Displays = append(ending.Displays, d.Display)
	}
	o.running, o.displays = false, nil
	return ending
}

func (o *jupyterOutput) add(m jupyter.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case !o.running:
	case m.Type == "stream" && m.Name == "stderr":
		o.kernel.stderr.print(m.Text)
	case m.Type == "stream":
		o.kernel.stdout.print(m.Text)
	case m.Type == "error":
		o.printError(m)
	case m.Type == "execute_result", m.Type == "display_data", m.Type == "update_display_data":
		if len(m.Data) > 0 && !o.kernel.show(asCellOutput(m)) {
			o.show(m)
		}
	}
}

func asCellOutput(m jupyter.Message) cellOutput {
	var text string
	if json.Unmarshal(m.Data["text/plain"], &text) == nil && colours.MatchString(text) {
		m.Data["text/plain"], _ = json.Marshal(colours.ReplaceAllString(text, ""))
	}
	kind, update := strings.CutPrefix(m.Type, "update_")
	return cellOutput{event.CellOutput{Type: kind, Data: m.Data, Metadata: m.Metadata}, m.Transient.DisplayID, update}
}

func (o *jupyterOutput) printError(m jupyter.Message) {
	o.reported = true
	text := colours.ReplaceAllString(strings.Join(m.Traceback, "\n"), "")
	if first, _, _ := strings.Cut(m.ErrorValue, "\n"); text == "" || !strings.Contains(text, first) {
		text = fmt.Sprintf("%s: %s\n%s", cmp.Or(m.ErrorName, "Error"), m.ErrorValue, text)
	}
	text = strings.TrimRight(text, "\n")
	failure := event.CellOutput{Type: event.OutputError, ErrorName: cmp.Or(m.ErrorName, "Error"), ErrorValue: m.ErrorValue, Traceback: strings.Split(text, "\n")}
	if !o.kernel.show(cellOutput{CellOutput: failure}) {
		o.kernel.stderr.print(text + "\n")
	}
}

func (o *jupyterOutput) show(m jupyter.Message) {
	forms := map[string]string{}
	for mediaType, form := range m.Data {
		var text string
		if json.Unmarshal(form, &text) != nil { // It is JSON itself.
			text = string(form)
		}
		forms[mediaType] = text
	}
	if err := o.savePicture(forms); err != nil {
		o.kernel.stderr.print(fmt.Sprintf("A picture could not be saved: %v.\n", err))
	}
	if text := colours.ReplaceAllString(forms["text/plain"], ""); text != "" {
		o.kernel.stdout.print(strings.TrimSuffix(text, "\n") + "\n")
	}
	if m.Type == "update_display_data" {
		o.displays = slices.DeleteFunc(o.displays, func(d namedDisplay) bool { return d.id == m.Transient.DisplayID })
	}
	size := 0
	for _, d := range o.displays {
		size += len(d.Text)
	}
	// One past each limit is kept, so that the execution sees when to say that some were left out.
	for _, mediaType := range slices.Sorted(maps.Keys(forms)) {
		if wire.IsDisplayType(mediaType) && len(o.displays) <= wire.MaxDisplays && size <= wire.MaxDisplayBytes {
			o.displays = append(o.displays, namedDisplay{event.Display{MediaType: mediaType, Text: forms[mediaType]}, m.Transient.DisplayID})
		}
	}
}

// savePicture saves a value's picture, if it has one. It then removes the value's text, which says only that.
func (o *jupyterOutput) savePicture(forms map[string]string) error {
	for _, picture := range pictureTypes {
		form, found := forms[picture.mediaType]
		if !found {
			continue
		}
		delete(forms, "text/plain")
		data, err := []byte(form), error(nil)
		if picture.extension != "svg" {
			if data, err = base64.StdEncoding.DecodeString(form); err != nil {
				return err
			}
		}
		file, err := os.OpenFile(filepath.Join(o.workspace, fmt.Sprintf("figure-%d.%s", o.lastFigure()+1, picture.extension)), createFlags, 0o644)
		if err != nil {
			return err
		}
		_, err = file.Write(data)
		return errors.Join(err, file.Close())
	}
	return nil
}

// lastFigure returns the highest N among the working folder's files figure-N.
func (o *jupyterOutput) lastFigure() (last int) {
	entries, _ := os.ReadDir(o.workspace)
	for _, entry := range entries {
		var number int
		if _, err := fmt.Sscanf(entry.Name(), "figure-%9d.", &number); err == nil {
			last = max(last, number)
		}
	}
	return last
}
