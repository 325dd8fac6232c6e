package gguf

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	config = `{"model_type": "llama", "hidden_size": 32, "num_attention_heads": 2, "num_key_value_heads": 2,
		"rope_theta": 10000, "vocab_size": 3}`
	tokenizer = `{"added_tokens": [{"id": 0, "content": "<end>", "special": true}],
		"pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
		"model": {"vocab": {"b": 2, "a": 1}, "merges": ["a b"]}}`
)

// checkpoint has one 8 by 32 matrix, in which each value of row r is r+1, and one vector of halves.
func checkpoint(t *testing.T, edit *strings.Replacer) string {
	t.Helper()
	var data []byte
	for i := range 9 * 32 {
		v := float32(i/32 + 1)
		if i >= 8*32 {
			v = 0.5
		}
		data = le.AppendUint16(data, uint16(math.Float32bits(v)>>16))
	}
	index := edit.Replace(`{"__metadata__": {"format": "pt"},
		"model.layers.0.self_attn.q_proj.weight": {"dtype": "BF16", "shape": [8, 32], "data_offsets": [0, 512]},
		"model.norm.weight": {"dtype": "BF16", "shape": [32], "data_offsets": [512, 576]}}`)
	dir := t.TempDir()
	for name, content := range map[string]string{
		"config.json":           edit.Replace(config),
		"tokenizer.json":        edit.Replace(tokenizer),
		"tokenizer_config.json": `{"chat_template": "{{ messages }}"}`,
		Weights:                 string(appendString(nil, index)) + string(data),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestConvert(t *testing.T) {
	var out bytes.Buffer
	if err := Convert(t.Context(), checkpoint(t, strings.NewReplacer()), &out); err != nil {
		t.Fatal(err)
	}
	const matrixBytes, vectorBytes = 288, 128 // 8 blocks of 34 bytes, padded to a multiple of 32
	file := out.Bytes()
	head, data := string(file[:len(file)-matrixBytes-vectorBytes]), file[len(file)-matrixBytes-vectorBytes:]
	if len(head)%alignment != 0 {
		t.Errorf("the data starts at %d", len(head))
	}
	const pad = "\x00\x00\x00\x00\x00\x00\x00"
	for _, want := range []string{
		"GGUF\x03\x00\x00\x00\x02" + pad,
		"llama.rope.dimension_count\x04\x00\x00\x00\x10\x00\x00\x00",
		"\x03" + pad + "\x05" + pad + "<end>\x01" + pad + "a\x01" + pad + "b",
		"\x03" + pad + "\x03\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00",
		"blk.0.attn_q.weight\x02\x00\x00\x00\x20" + pad + "\x08" + pad + "\x08\x00\x00\x00\x00" + pad,
		"output_norm.weight\x01\x00\x00\x00\x20" + pad + "\x00\x00\x00\x00\x20\x01" + pad[1:],
	} {
		if !strings.Contains(head, want) {
			t.Errorf("the header lacks %q", want)
		}
	}
	for row, want := range []float64{1, 3, 2, 4, 5, 7, 6, 8} {
		if block := data[row*q8BlockBytes:]; le.Uint16(block) != half(want/127) || block[2] != 127 {
			t.Errorf("row %d is % x, want all %v", row, block[:4], want)
		}
	}
	if got := math.Float32frombits(le.Uint32(data[matrixBytes:])); got != 0.5 {
		t.Errorf("the vector starts with %v", got)
	}
}

func TestSmolLM3InShards(t *testing.T) {
	pattern, _ := json.Marshal(wordPattern)
	dir := checkpoint(t, strings.NewReplacer(`"llama"`, `"smollm3", "no_rope_layer_interval": 4`,
		`"Digits"`, `"Split", "pattern": {"Regex": `+string(pattern)+`}`, `["a b"]`, `[["a", "b"]]`))
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(templateFile, "{{ its own file }}")
	write("more.safetensors", string(appendString(nil, `{"lm_head.weight": {"dtype": "BF16", "shape": [1, 32], "data_offsets": [0, 64]}}`))+strings.Repeat("\x00", 64))
	write(ShardIndex, `{"weight_map": {"a": "model.safetensors", "b": "more.safetensors", "c": "model.safetensors"}}`)
	var out strings.Builder
	if err := Convert(t.Context(), dir, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"smollm3.block_count", "llama-bpe", "\x00a b", "{{ its own file }}", "blk.0.attn_q.weight", "\x00output.weight"} {
		if n := strings.Count(out.String(), want); n != 1 {
			t.Errorf("%q is there %d times", want, n)
		}
	}
	for _, files := range []string{`{}`, `{"a": "../model.safetensors"}`, `{"a": "config.json"}`} {
		write(ShardIndex, `{"weight_map": `+files+`}`)
		if _, err := Check(dir); err == nil || !strings.Contains(err.Error(), "beside itself") {
			t.Errorf("%s: got %v", files, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{`"llama"`, `"gpt2"`, "plain Llama"},
		{`"llama"`, `"smollm3"`, "plain Llama"},
		{`"rope_theta"`, `"rope_scaling": {}, "rope_theta"`, "plain Llama"},
		{`"Digits"`, `"Split"`, "SmolLM's tokenizer"},
		{`"vocab_size": 3`, `"vocab_size": 4`, "token 3 of 4"},
		{`q_proj.weight`, `q_proj.bias`, "not part of"},
		{`BF16`, `I8`, "cannot convert"},
		{`[512, 576]`, `[540, 604]`, "EOF"},
	} {
		if err := Convert(t.Context(), checkpoint(t, strings.NewReplacer(c[0], c[1])), &bytes.Buffer{}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestHalf(t *testing.T) {
	for v, want := range map[float64]uint16{
		0: 0, 0x1p-24: 1, 0x1p-26: 0, 0x1p-15: 0x200, 0x1p-14: 0x400, 1.0 / 3: 0x3555, 1: 0x3c00, 1.99999: 0x4000, 65504: 0x7bff, 1e9: 0x7bff,
	} {
		if got := half(v); got != want {
			t.Errorf("half(%v) = %#x, want %#x", v, got, want)
		}
	}
}

func TestQuantiseKeepsSignsAndZeros(t *testing.T) {
	values := make([]float32, 2*blockValues)
	copy(values, []float32{-127, 63.6, -0.6})
	want := make([]byte, 2*q8BlockBytes)
	copy(want, []byte{0x00, 0x3c, 0x81, 64, 0xff})
	if got := appendQ8(nil, values); !bytes.Equal(got, want) {
		t.Errorf("got % x", got)
	}
}
