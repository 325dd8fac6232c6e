// Package gguf turns a SmolLM or MiniLM checkpoint into GGUF, the file format of llama.cpp, so that a model which is
// only published as safetensors can be served without Python. Download the small files and call Check, then download
// the weights that it names and call Convert.
package gguf

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Convert writes the checkpoint in dir to w: SmolLM3, quantised to 4 bits (Q4_0); a plain Llama with SmolLM's tokenizer,
// quantised to 8 (Q8_0); or an uncased BERT. It refuses any other model, which it would get subtly wrong.
func Convert(ctx context.Context, dir string, w io.Writer) error {
	model, err := readArchitecture(dir)
	if err != nil {
		return err
	}
	names, err := weightFiles(dir)
	if err != nil {
		return err
	}
	var tensors []tensor
	for _, name := range names {
		weights, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer weights.Close()
		more, err := readTensors(weights)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		tensors = append(tensors, more...)
	}
	for i := range tensors {
		if err := model.mapTensor(&tensors[i]); err != nil {
			return err
		}
	}

	out := bufio.NewWriterSize(w, 1<<20)
	if _, err := out.Write(header(model.metadata, tensors)); err != nil {
		return err
	}
	for _, t := range tensors {
		if err := errors.Join(ctx.Err(), t.writeTo(out)); err != nil {
			return fmt.Errorf("convert %s: %w", t.name, err)
		}
	}
	return out.Flush()
}
