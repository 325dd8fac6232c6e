// Package report writes a verified bundle as one HTML page for a person to read. The page has no script, and loads nothing.
package report

import (
	"archive/zip"
	"bufio"
	"cmp"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"sandchain/internal/record"
	"sandchain/internal/sandbox/language"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

// The page shows so much of a text, a picture and a list. The bundle has the rest.
const (
	textBytes    = 20_000
	pictureBytes = 512 << 10
	listedInputs = 200
)

//go:embed report.html
var source string

var page = template.Must(template.New("").Funcs(template.FuncMap{
	"time":   func(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" },
	"size":   func(bytes int64) string { return humanize.IBytes(uint64(bytes)) },
	"join":   strings.Join,
	"clip":   clip,
	"screen": screen,
}).Parse(source))

// action is all that the bundle holds of one action. Either of its entries may lie outside the bundle's dates.
type action struct {
	Start, Finish *audit.Entry
	// Last is the later of those.
	Last     audit.Entry
	Pruned   bool
	Code     string
	Meta     record.Meta
	Result   *event.Result
	Inputs   []record.InputFile
	Unlisted bool // there are more inputs
	Pictures []template.URL
}

// Write writes the page for a bundle that has passed audit.VerifyBundle, with the report that that gave.
func Write(w io.Writer, bundle *zip.Reader, verified audit.Report, publicKey string) error {
	if err := page.ExecuteTemplate(w, "top", map[string]any{"Report": verified, "Key": publicKey}); err != nil {
		return err
	}
	entries, err := bundle.Open("entries.jsonl")
	if err != nil {
		return err
	}
	defer func() { _ = entries.Close() }()
	started := map[string]*audit.Entry{}
	for lines := json.NewDecoder(bufio.NewReader(entries)); lines.More() && err == nil; {
		e := new(audit.Entry)
		switch err = lines.Decode(e); e.Kind {
		case audit.Start:
			started[e.Execution] = e
		case audit.Finish:
			err = writeAction(w, bundle, action{Start: started[e.Execution], Finish: e, Last: *e})
			delete(started, e.Execution)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(started)) {
		err = cmp.Or(err, writeAction(w, bundle, action{Start: started[id], Last: *started[id]}))
	}
	if err != nil {
		return err
	}
	return page.ExecuteTemplate(w, "bottom", nil)
}

func writeAction(w io.Writer, bundle *zip.Reader, a action) error {
	err := a.read(bundle)
	if a.Pruned = errors.Is(err, fs.ErrNotExist); err != nil && !a.Pruned {
		return fmt.Errorf("read %s: %w", a.Last.Execution, err)
	}
	return page.ExecuteTemplate(w, "action", a)
}

func (a *action) read(bundle *zip.Reader) error {
	body := func(digest string) ([]byte, error) { return fs.ReadFile(bundle, "bodies/"+digest) }
	decode := func(digest string, into any) error {
		data, err := body(digest)
		if err != nil {
			return err
		}
		return json.Unmarshal(data, into)
	}
	if err := decode(cmp.Or(a.Last.Bodies[audit.Meta], a.Last.Bodies[audit.PendingMeta]), &a.Meta); err != nil {
		return err
	}
	a.Inputs = a.Meta.InputFiles
	if a.Start != nil {
		code, err := body(a.Start.Bodies[language.Extension(a.Meta.Language)])
		if a.Code = string(code); err != nil {
			return err
		}
	}
	for nodes := []string{a.Meta.InputTree}; a.Start != nil && !a.Meta.ListsInputs() && len(nodes) > 0 && len(a.Inputs) <= listedInputs; nodes = nodes[1:] {
		var node struct {
			Nodes map[string]string
			Files []record.InputFile
		}
		if err := decode(nodes[0], &node); err != nil {
			return err
		}
		nodes = append(nodes, slices.Sorted(maps.Values(node.Nodes))...)
		a.Inputs = append(a.Inputs, slices.DeleteFunc(node.Files, func(f record.InputFile) bool { return f.SHA256 == "" })...)
	}
	a.Inputs, a.Unlisted = a.Inputs[:min(len(a.Inputs), listedInputs)], len(a.Inputs) > listedInputs
	if a.Finish == nil {
		return nil
	}
	if err := decode(a.Finish.Bodies[audit.Result], &a.Result); err != nil {
		return err
	}
	for _, f := range a.Result.Files {
		if (f.MediaType == "image/png" || f.MediaType == "image/jpeg") && f.Size <= pictureBytes && len(a.Pictures) < 8 {
			picture, err := body(f.SHA256)
			if err != nil {
				return err
			}
			a.Pictures = append(a.Pictures, template.URL("data:"+f.MediaType+";base64,"+base64.StdEncoding.EncodeToString(picture)))
		}
	}
	return nil
}

func clip(text string) string {
	if len(text) > textBytes {
		text = strings.ToValidUTF8(text[:textBytes], "") + fmt.Sprintf("\n[%d more bytes are in the bundle]", len(text)-textBytes)
	}
	return text
}
