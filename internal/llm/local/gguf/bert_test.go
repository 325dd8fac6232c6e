package gguf

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestABERTKeepsItsValues(t *testing.T) {
	values := appendF32(nil, slices.Repeat([]float32{0.1234567, -3}, 32))
	index := `{"embeddings.position_ids": {"dtype": "I64", "shape": [1, 2]},
		"encoder.layer.3.output.dense.weight": {"dtype": "F32", "shape": [2, 32], "data_offsets": [0, 256]}}`
	tokenizer := `{"normalizer": {"lowercase": true}, "model": {"type": "WordPiece", "vocab": {"[CLS]": 0, "tide": 1, "##s": 2}}}`
	dir := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	write("config.json", `{"model_type": "bert", "vocab_size": 3}`)
	write("tokenizer.json", tokenizer)
	write(Weights, string(le.AppendUint64(nil, uint64(len(index))))+index+string(values))
	var out bytes.Buffer
	if err := Convert(t.Context(), dir, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range [][]byte{values, appendString(nil, "blk.3.ffn_down.weight"), appendValue(nil, []string{"[CLS]", "▁tide", "s"})} {
		if !bytes.Contains(out.Bytes(), want) {
			t.Errorf("the output lacks %q", want)
		}
	}
	write("tokenizer.json", strings.Replace(tokenizer, "true", "false", 1))
	if _, err := Check(dir); err == nil {
		t.Error("a cased model was taken")
	}
}
