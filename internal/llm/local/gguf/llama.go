package gguf

import (
	"fmt"
	"regexp"
)

// llama is the configuration of a Llama or SmolLM3 model.
type llama modelConfig

// readLlama returns the GGUF metadata and tensor mapping for such a model, or an error for a variant that is not
// supported.
func readLlama(dir string, m llama) (architecture, error) {
	// llama.cpp takes it as given that every fourth layer of SmolLM3 has no rotary embedding.
	known := m.Type == "llama" || m.Type == "smollm3" && m.NoRopeEvery == 4
	if !known || m.RopeScaling != nil || min(m.Heads, m.KVHeads, m.VocabSize) <= 0 || m.RopeTheta <= 0 {
		return architecture{}, fmt.Errorf("config.json: only a plain Llama, SmolLM3 or BERT model can be converted, and this %q model is not one", m.Type)
	}
	tokenizer, err := readTokenizer(dir, m.VocabSize)
	return architecture{append(m.metadata(), tokenizer...), m.mapTensor}, err
}

// fourBits reports whether the model's layers are quantised to 4 bits, which a CPU runs much faster than 8. The
// smaller models would lose too much.
func (m llama) fourBits() bool { return m.Type == "smollm3" }

func (m llama) metadata() []entry {
	fileType := fileQ8
	if m.fourBits() {
		fileType = fileQ4
	}
	return []entry{
		{"general.architecture", m.Type},
		{"general.file_type", fileType},
		{"general.quantization_version", 2},
		{m.Type + ".context_length", m.Context},
		{m.Type + ".embedding_length", m.Hidden},
		{m.Type + ".feed_forward_length", m.FeedForward},
		{m.Type + ".block_count", m.Layers},
		{m.Type + ".attention.head_count", m.Heads},
		{m.Type + ".attention.head_count_kv", m.KVHeads},
		{m.Type + ".attention.layer_norm_rms_epsilon", m.NormEpsilon},
		{m.Type + ".rope.freq_base", m.RopeTheta},
		{m.Type + ".rope.dimension_count", m.Hidden / m.Heads},
		{m.Type + ".vocab_size", m.VocabSize},
		{"tokenizer.ggml.bos_token_id", m.BOS},
		{"tokenizer.ggml.eos_token_id", m.EOS},
	}
}

var (
	tensorName = regexp.MustCompile(`^(?:model\.)?(?:layers\.(\d+)\.)?(.+)\.weight$`)
	partNames  = map[string]string{
		"embed_tokens":             "token_embd",
		"norm":                     "output_norm",
		"lm_head":                  "output",
		"input_layernorm":          "attn_norm",
		"self_attn.q_proj":         "attn_q",
		"self_attn.k_proj":         "attn_k",
		"self_attn.v_proj":         "attn_v",
		"self_attn.o_proj":         "attn_output",
		"post_attention_layernorm": "ffn_norm",
		"mlp.gate_proj":            "ffn_gate",
		"mlp.up_proj":              "ffn_up",
		"mlp.down_proj":            "ffn_down",
	}
)

// mapTensor gives t the name and the row order that llama.cpp expects.
func (m llama) mapTensor(t *tensor) error {
	match := tensorName.FindStringSubmatch(t.name)
	if match == nil || partNames[match[2]] == "" {
		return fmt.Errorf("the tensor %q is not part of a plain Llama model", t.name)
	}
	layer, part := match[1], partNames[match[2]]
	if t.name = part + ".weight"; layer != "" {
		t.name = "blk." + layer + "." + t.name
	}
	// The tables of tokens lose the most by rounding, so they keep 8 bits.
	if m.fourBits() && layer != "" && !t.isVector() {
		t.encoding = encodingQ4
	}
	if heads := map[string]int{"attn_q": m.Heads, "attn_k": m.KVHeads}[part]; heads > 0 {
		if t.rows()%(2*heads) != 0 {
			return fmt.Errorf("the %d rows of %s do not divide among %d heads", t.rows(), t.name, heads)
		}
		t.rotaryRows = t.rows() / heads
	}
	return nil
}
