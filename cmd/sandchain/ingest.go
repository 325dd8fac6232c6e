package main

// This file implements `sandchain ingest`, which uploads documents to a collection for the agents to search.

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"sandchain/internal/knowledge"
	"sandchain/internal/knowledge/samples"
	"sandchain/internal/service"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

type ingestOptions struct {
	remote
	collection string
	samples    bool
	retry      time.Duration
}

// ingestReport is what --json prints.
type ingestReport struct {
	Documents []event.Document `json:"documents"`
	Failed    []fileProblem    `json:"failed"`
	Skipped   []fileProblem    `json:"skipped"`
}

type fileProblem struct {
	Name  string `json:"name"`
	Cause string `json:"cause"`
}

func ingestCommand() *cobra.Command {
	var o ingestOptions
	cmd := &cobra.Command{
		Use:   "ingest PATH... --collection NAME",
		Short: "Give the specialists documents to search",
		Long: "Send Markdown, text, HTML, PDF, DOCX, XLSX, PPTX and CSV files, or folders of them, to a collection.\n" +
			"A document replaces any of the same name. If a file cannot be read, the rest are still sent, and the status is 1.",
		Example: "  sandchain ingest contracts/ --collection legal_docs\n  sandchain ingest --samples",
		Args: func(_ *cobra.Command, paths []string) (err error) {
			switch {
			case o.samples && (len(paths) > 0 || o.collection != ""):
				return errors.New("--samples takes no path and no collection")
			case o.samples:
				return nil
			case len(paths) == 0:
				return errors.New("give a file or a folder, as in: sandchain ingest contracts/ --collection legal_docs")
			}
			o.collection, err = needCollection(o.collection)
			return err
		},
	}
	addCollectionFlag(cmd, &o.collection)
	cmd.Flags().BoolVar(&o.samples, "samples", false, "send the built-in set of invented documents")
	cmd.Flags().DurationVar(&o.retry, "retry", 0, "while the server is down or unavailable, keep trying each file for this long, such as 10m")
	return o.attach(cmd, o.ingest)
}

func addCollectionFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVarP(into, "collection", "c", "", "the collection's `NAME`, such as hr or legal_docs")
}

func needCollection(name string) (string, error) {
	if name == "" {
		return "", errors.New("add --collection with a name, such as hr: `sandchain documents collections` shows those in use")
	}
	return knowledge.CanonicalName(name), service.CheckName("--collection", name)
}

func (o *ingestOptions) ingest(ctx context.Context, paths []string) error {
	report := ingestReport{[]event.Document{}, []fileProblem{}, []fileProblem{}}
	files := findDocuments(o.collection, paths, &report)
	if o.samples {
		for _, s := range samples.All() {
			files = append(files, upload{collection: s.Collection, name: s.Name, data: s.Data})
		}
	}
	for _, u := range report.Skipped {
		o.progressf("%s: skipped, because %s", safeLine(u.Name), u.Cause)
	}
	var fatal error
	for i := 0; i < len(files) && fatal == nil; i++ {
		label := fmt.Sprintf("[%d/%d] %s", i+1, len(files), safeLine(files[i].name))
		switch d, err := o.sendWithRetries(ctx, files[i], label); {
		case err == nil:
			report.Documents = append(report.Documents, d)
			if o.progressf("%s: %s", label, pluralize(d.Passages, "passage")); d.Warning != "" {
				o.progressf("  but %s", d.Warning)
			}
		case isFileError(err):
			report.Failed = append(report.Failed, fileProblem{files[i].name, err.Error()})
			o.progressf("%s: failed", label)
		default:
			fatal = fmt.Errorf("stopped at %s, with %d of %d ingested: %w", files[i].name, len(report.Documents), len(files), err)
		}
	}
	if o.json {
		fatal = errors.Join(fatal, printSafeJSON(o.stdout, report))
	} else {
		for _, u := range report.Failed {
			o.notef("%s: %s", safeLine(u.Name), u.Cause)
		}
	}
	switch {
	case fatal != nil:
		return fatal
	case len(report.Failed) > 0:
		return fmt.Errorf("%s failed; %d ingested", pluralize(len(report.Failed), "file"), len(report.Documents))
	case len(files) == 0:
		return errors.New("there is no .md, .txt, .html, .pdf, .docx, .xlsx, .pptx or .csv file there")
	case !o.json:
		fmt.Fprintf(o.stdout, "Ingested %s.\n", pluralize(len(report.Documents), "document"))
	}
	return nil
}

func (o *ingestOptions) send(ctx context.Context, u upload, label string) (event.Document, error) {
	content, size := io.Reader(bytes.NewReader(u.data)), int64(len(u.data))
	if u.path != "" {
		f, err := os.Open(u.path)
		if err != nil {
			return event.Document{}, err
		}
		defer f.Close()
		content, size = f, u.size
	}
	shown := time.Now()
	return o.Ingest(ctx, u.collection, u.name, content, size, func(done, total int) {
		if time.Since(shown) > 2*time.Second {
			shown = time.Now()
			o.progressf("%s: %d of %d passages", label, done, total)
		}
	})
}

// isFileError reports whether an error concerns only one file, so that it is worth trying the next.
func isFileError(err error) bool {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.StatusCode == http.StatusBadRequest || refusal.StatusCode == http.StatusRequestEntityTooLarge || refusal.StatusCode == http.StatusUnprocessableEntity
	}
	_, local := errors.AsType[*os.PathError](err)
	return local
}

func (r *remote) progressf(format string, args ...any) {
	if !r.json {
		r.notef(format, args...)
	}
}

func pluralize(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
