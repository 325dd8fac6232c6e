package specialist

// This file describes the conversation's files for the model's prompt.

import (
	"context"
	"path"
	"slices"
	"strings"

	"sandchain/internal/chain"
	"sandchain/internal/knowledge/preview"
	"sandchain/pkg/event"
)

const (
	maxPreviews     = 8
	maxPreviewBytes = 2 * preview.MaxBytes
)

// describeFiles previews some of the conversation's files, starting with those that the question names, and lists the
// rest. It leaves out files that this task made: the tool results name those, and an unchanged start of the prompt
// can be served from the provider's cache.
func (w *taskState) describeFiles(ctx context.Context) ([]string, error) {
	files, err := w.step.Files(ctx)
	if err != nil {
		return nil, err
	}
	var named, others []event.File
	for _, f := range files {
		switch {
		case w.made(f):
		case strings.Contains(strings.ToLower(w.log.Question), strings.ToLower(path.Base(f.Name))):
			named = append(named, f)
		default:
			others = append(others, f)
		}
	}
	var (
		lines []string
		rest  []event.File
		size  int
	)
	for _, f := range append(named, others...) {
		if len(lines) == maxPreviews || size >= maxPreviewBytes || strings.HasPrefix(f.MediaType, "image/") {
			rest = append(rest, f)
			continue
		}
		blob, err := w.step.Open(ctx, f)
		if err != nil {
			return nil, err
		}
		description := preview.Describe(ctx, f.Name, f.Size, blob)
		lines, size = append(lines, description), size+len(description)
	}
	return append(lines, chain.FileNames(rest)), nil
}

func (w *taskState) made(f event.File) bool {
	return slices.ContainsFunc(w.log.Executions, func(x chain.Execution) bool {
		return x.Subject == w.task.Subject() && slices.ContainsFunc(x.Files, func(g event.File) bool { return g.Name == f.Name })
	})
}
