package gguf

import (
	"bytes"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestQ4Layout(t *testing.T) {
	values := make([]float32, 2*blockValues)
	values[0], values[1], values[16] = 8, -7, 3
	// The scale is -1, so that the largest value is level -8. The second block is all zeros.
	want := append([]byte{0x00, 0xbc, 0x50, 0x8f}, bytes.Repeat([]byte{0x88}, 14)...)
	want = append(append(want, 0, 0), bytes.Repeat([]byte{0x88}, 16)...)
	if got := appendQ4(nil, values); !bytes.Equal(got, want) {
		t.Errorf("got % x", got)
	}
}

func TestQ4LosesLessThanPlainRounding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var fitted, plain float64
	for range 500 {
		var block [blockValues]float32
		var peak float64
		for i := range block {
			if block[i] = float32(random.NormFloat64()); math.Abs(float64(block[i])) > math.Abs(peak) {
				peak = float64(block[i])
			}
		}
		scale, levels := fitQ4(&block)
		for i, v := range block {
			fitted += math.Pow(float64(v-scale*float32(levels[i])), 2)
			plain += math.Pow(float64(v)-peak/-8*min(math.Round(float64(v)*-8/peak), 7), 2)
		}
	}
	if fitted > 0.95*plain {
		t.Errorf("the squared error is %.1f, against %.1f", fitted, plain)
	}
}

func TestSmolLM3LayersHaveFourBits(t *testing.T) {
	dir := checkpoint(t, strings.NewReplacer(`"llama"`, `"smollm3", "no_rope_layer_interval": 4`,
		`"model.norm.weight": {"dtype": "BF16", "shape": [32]`, `"model.embed_tokens.weight": {"dtype": "BF16", "shape": [1, 32]`))
	var out strings.Builder
	if err := Convert(t.Context(), dir, &out); err != nil {
		t.Fatal(err)
	}
	const pad = "\x00\x00\x00\x00\x00\x00\x00"
	for _, want := range []string{ // a name, two dimensions, then the encoding's code
		"token_embd.weight\x02\x00\x00\x00\x20" + pad + "\x01" + pad + "\x08",
		"blk.0.attn_q.weight\x02\x00\x00\x00\x20" + pad + "\x08" + pad + "\x02",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the header lacks %q", want)
		}
	}
}
