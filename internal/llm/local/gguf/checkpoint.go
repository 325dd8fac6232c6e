package gguf

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// This file names the files of a checkpoint: a model as it is published on Hugging Face, with safetensors weights.

const (
	// Weights is the one large file of a checkpoint, unless it has a ShardIndex.
	Weights = "model.safetensors"
	// ShardIndex lists the files that the weights are split among.
	ShardIndex = Weights + ".index.json"

	templateFile = "chat_template.jinja"
)

var (
	// RequiredFiles names the small files that every checkpoint has.
	RequiredFiles = []string{"config.json", "tokenizer.json", "tokenizer_config.json"}
	// OptionalFiles names the small files that only some checkpoints have.
	OptionalFiles = []string{ShardIndex, templateFile}
)

// Check says from the small files in dir whether Convert would refuse the model, and names its large files.
func Check(dir string) (weights []string, err error) {
	if _, err := readArchitecture(dir); err != nil {
		return nil, err
	}
	return weightFiles(dir)
}

func weightFiles(dir string) ([]string, error) {
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	if err := readJSON(dir, ShardIndex, &index); errors.Is(err, os.ErrNotExist) {
		return []string{Weights}, nil
	} else if err != nil {
		return nil, err
	}
	names := slices.Compact(slices.Sorted(maps.Values(index.Files)))
	stray := func(name string) bool {
		return filepath.Base(name) != name || filepath.Ext(name) != filepath.Ext(Weights)
	}
	if len(names) == 0 || slices.ContainsFunc(names, stray) {
		return nil, fmt.Errorf("%s must list safetensors files beside itself, not %q", ShardIndex, names)
	}
	return names, nil
}
