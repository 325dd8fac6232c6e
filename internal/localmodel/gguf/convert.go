// Package gguf turns a SmolLM2 or MiniLM checkpoint into the file format of llama.cpp, so that a model which is only
// published as safetensors can be served without Python.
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

// Weights is the one large file of a checkpoint.
const Weights = "model.safetensors"

// Descriptions names a checkpoint's small files.
var Descriptions = []string{"config.json", "tokenizer.json", "tokenizer_config.json"}

// Check says from the Descriptions in dir whether Convert would refuse the model.
func Check(dir string) error {
	_, err := readNetwork(dir)
	return err
}

// Convert writes the checkpoint in dir to w: a plain Llama with SmolLM's tokenizer, quantised to 8 bits (Q8_0),
// or an uncased BERT. It refuses any other model, which it would get subtly wrong.
func Convert(ctx context.Context, dir string, w io.Writer) error {
	model, err := readNetwork(dir)
	if err != nil {
		return err
	}
	weights, err := os.Open(filepath.Join(dir, Weights))
	if err != nil {
		return err
	}
	defer weights.Close()
	tensors, err := readTensors(weights)
	if err != nil {
		return fmt.Errorf("%s: %w", Weights, err)
	}
	for i := range tensors {
		if err := model.place(&tensors[i]); err != nil {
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
