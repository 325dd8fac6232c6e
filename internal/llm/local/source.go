package local

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sandchain/internal/llm/local/gguf"
)

const (
	// DefaultModel calls tools and writes sound Python, runs on a laptop's CPU, and is under Apache-2.0.
	DefaultModel = "Qwen/Qwen3-4B-GGUF:Qwen3-4B-Q4_K_M.gguf"
	// DefaultEmbeddingModel is small and quick, reads English, and is under Apache-2.0.
	DefaultEmbeddingModel = "sentence-transformers/all-MiniLM-L6-v2:model.safetensors"
)

// fallbackModels are for hub mirrors that do not carry DefaultModel. The best is first, and all are under Apache-2.0.
var fallbackModels = []source{
	{repo: "HuggingFaceTB/SmolLM3-3B", file: gguf.Weights},
	{repo: "HuggingFaceTB/SmolLM2-1.7B-Instruct", file: gguf.Weights},
}

// source says where a model comes from: a local file in GGUF (llama.cpp's format), or a repository on the Hugging Face
// hub.
type source struct {
	path string
	repo string
	// file is a file of repo, or a part of its name such as Q8_0, or empty.
	file string
}

var hubName = regexp.MustCompile(`^(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w.+-]*(?:/\w[\w.+-]*)*))?$`)

func parseSource(model string) (source, error) {
	if info, err := os.Stat(model); err == nil && info.Mode().IsRegular() {
		abs, err := filepath.Abs(model)
		return source{path: abs}, err
	}
	match := hubName.FindStringSubmatch(model)
	if match == nil || isGGUF(match[1]) {
		return source{}, fmt.Errorf("%q is neither a GGUF file that exists nor owner/repo[:file] on the Hugging Face hub", model)
	}
	return source{repo: match[1], file: match[2]}, nil
}

func isGGUF(name string) bool { return strings.EqualFold(path.Ext(name), ".gguf") }

// name is what the model is called in requests and in the audit record.
func (s source) name() string {
	if file := cmp.Or(s.path, s.file); isGGUF(file) || s.path != "" {
		return strings.TrimSuffix(path.Base(file), ".gguf")
	}
	return path.Base(s.repo)
}

var notAWholeModel = regexp.MustCompile(`mmproj|-\d{5}-of-\d{5}\.gguf$`)

// choose picks among a repository's GGUF files: by s.file, or else a quantisation that suits a CPU.
func (s source) choose(files []string) (string, error) {
	files = slices.DeleteFunc(slices.Clone(files), notAWholeModel.MatchString)
	hints := []string{s.file}
	if s.file == "" && len(files) > 1 {
		hints = []string{"Q4_K_M", "Q5_K_M", "Q4_0", "Q8_0"}
	}
	for _, hint := range hints {
		for _, file := range files {
			if strings.Contains(strings.ToUpper(file), strings.ToUpper(hint)) {
				return file, nil
			}
		}
	}
	return "", fmt.Errorf("name one of the single-file models of %s, as %[1]s:FILE; it has %q", s.repo, files)
}
