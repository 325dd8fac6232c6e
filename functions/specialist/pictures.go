package specialist

// This file chooses and reads the pictures that a model is shown: the user's own, and the plots that its code makes.

import (
	"context"
	"io"
	"net/http"
	"slices"

	"sandchain/internal/llm"
	"sandchain/pkg/event"
)

// A prompt holds at most maxPictures of the user's, and as many plots. Providers take these types, up to about this size.
const (
	maxPictures     = 4
	maxPictureBytes = 3 << 20
)

var pictureTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// showable returns those of files that the model may be shown.
func (w *taskState) showable(files []event.File) []event.File {
	return slices.DeleteFunc(slices.Clone(files), func(f event.File) bool {
		return w.Small || w.NoPictures || !slices.Contains(pictureTypes, f.MediaType) || f.Size > maxPictureBytes
	})
}

// latestPlots returns the last pictures that this task's code made.
func (w *taskState) latestPlots() (plots []event.File) {
	for _, o := range w.outcomes {
		x, _ := w.execution(o)
		plots = append(plots, w.showable(x.Files)...)
	}
	return plots[max(len(plots)-maxPictures, 0):]
}

// readPictures leaves out a file that is not what its name says, since a provider would refuse the whole prompt over it.
func (w *taskState) readPictures(ctx context.Context, files []event.File) (pictures []llm.Image, err error) {
	for _, f := range files {
		blob, err := w.Step.Open(ctx, f)
		if err != nil {
			return nil, err
		}
		data, err := io.ReadAll(blob)
		if err != nil {
			return nil, err
		}
		if actual := http.DetectContentType(data); slices.Contains(pictureTypes, actual) {
			pictures = append(pictures, llm.Image{MediaType: actual, Data: data})
		}
	}
	return pictures, nil
}
