package specialist

// This file describes the conversation's files for the model's prompt.

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"sandchain/internal/chain"
	"sandchain/internal/knowledge/preview"
	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

const (
	maxPreviews     = 8
	maxPreviewBytes = 2 * preview.MaxBytes
	// maxPreviewWait includes the wait for sandboxes. A read goes on afterwards, so a later prompt may have its preview.
	maxPreviewWait = time.Minute
)

// describeFiles previews some of the conversation's files, starting with those that the question names, and lists the
// rest. It leaves out files that this task made: the tool results name those, and an unchanged start of the prompt
// can be served from the provider's cache.
func (w *taskState) describeFiles(ctx context.Context) ([]string, []llm.Image, error) {
	files, err := w.Step.Files(ctx)
	if err != nil {
		return nil, nil, err
	}
	var named, others []event.File
	for _, f := range files {
		switch {
		case w.made(f):
		case strings.Contains(strings.ToLower(w.Log.Question), strings.ToLower(path.Base(f.Name))):
			named = append(named, f)
		default:
			others = append(others, f)
		}
	}
	lines, rest := w.preview(ctx, slices.Concat(named, others))
	// Of the pictures that the question does not name, only the user's own are shown, not the plots of earlier questions.
	uploaded := slices.DeleteFunc(others, func(f event.File) bool {
		return slices.ContainsFunc(append(w.Memory.Executions(), w.Log.Executions...), func(x chain.Execution) bool {
			return slices.ContainsFunc(x.Files, func(made event.File) bool { return made.SHA256 == f.SHA256 })
		})
	})
	shown := w.showable(slices.Concat(named, uploaded))
	shown = shown[:min(len(shown), maxPictures)]
	pictures, err := w.readPictures(ctx, shown)
	if lines = append(lines, chain.FileNames(rest)); len(pictures) > 0 {
		lines = append(lines, "Shown with the question: "+chain.FileNames(shown))
	}
	return lines, pictures, err
}

// preview describes the first files that fit, and returns the others.
func (w *taskState) preview(ctx context.Context, files []event.File) (lines []string, rest []event.File) {
	ctx, cancel := context.WithTimeout(ctx, maxPreviewWait)
	defer cancel()
	size := 0
	for _, f := range files {
		if len(lines) == maxPreviews || size >= maxPreviewBytes || strings.HasPrefix(f.MediaType, "image/") {
			rest = append(rest, f)
			continue
		}
		description := preview.Describe(ctx, w.ReadFile, w.Step.Run.Tenant, f)
		lines, size = append(lines, description), size+len(description)
	}
	return lines, rest
}

func (w *taskState) made(f event.File) bool {
	return slices.ContainsFunc(w.Log.Executions, func(x chain.Execution) bool {
		return x.Subject == w.task.Subject() && slices.ContainsFunc(x.Files, func(g event.File) bool { return g.Name == f.Name })
	})
}
