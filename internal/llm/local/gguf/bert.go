package gguf

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// meanPooling is llama.cpp's code for averaging the tokens' vectors.
const meanPooling = 1

// readBERT returns the GGUF metadata and tensor mapping for an embedding model: an uncased BERT from
// sentence-transformers, with mean pooling.
func readBERT(dir string, c modelConfig) (architecture, error) {
	var file struct {
		Normalizer struct{ Lowercase bool }
		Model      struct {
			Type  string
			Vocab map[string]int
		}
	}
	if err := readJSON(dir, "tokenizer.json", &file); err != nil || file.Model.Type != "WordPiece" || !file.Normalizer.Lowercase {
		return architecture{}, errors.New("tokenizer.json: only an uncased WordPiece tokenizer can be converted")
	}
	vocabulary := file.Model.Vocab
	if len(vocabulary) != c.VocabSize {
		return architecture{}, fmt.Errorf("tokenizer.json has %d tokens, not %d", len(vocabulary), c.VocabSize)
	}
	tokens, kinds := make([]string, c.VocabSize), make([]int32, c.VocabSize)
	for text, id := range vocabulary {
		if id < 0 || id >= len(tokens) {
			return architecture{}, fmt.Errorf("tokenizer.json: the token %q is out of range", text)
		}
		// WordPiece marks the pieces that continue a word; llama.cpp, those that start one.
		if piece, continues := strings.CutPrefix(text, "##"); continues {
			tokens[id], kinds[id] = piece, tokenNormal
		} else if len(text) > 2 && text[0] == '[' && text[len(text)-1] == ']' {
			tokens[id], kinds[id] = text, tokenControl
		} else {
			tokens[id], kinds[id] = "▁"+text, tokenNormal
		}
	}
	return architecture{mapTensor: mapBERTTensor, metadata: []entry{
		{"general.architecture", "bert"},
		{"bert.context_length", c.Context},
		{"bert.embedding_length", c.Hidden},
		{"bert.feed_forward_length", c.FeedForward},
		{"bert.block_count", c.Layers},
		{"bert.attention.head_count", c.Heads},
		{"bert.attention.layer_norm_epsilon", c.LayerEpsilon},
		{"bert.attention.causal", false},
		{"bert.pooling_type", meanPooling},
		{"tokenizer.ggml.model", "bert"},
		{"tokenizer.ggml.tokens", tokens},
		{"tokenizer.ggml.token_type", kinds},
		{"tokenizer.ggml.token_type_count", c.TokenTypes},
		{"tokenizer.ggml.bos_token_id", vocabulary["[CLS]"]},
		{"tokenizer.ggml.seperator_token_id", vocabulary["[SEP]"]}, // The format spells it so.
		{"tokenizer.ggml.unknown_token_id", vocabulary["[UNK]"]},
		{"tokenizer.ggml.padding_token_id", vocabulary["[PAD]"]},
	}}, nil
}

var (
	bertTensor = regexp.MustCompile(`^(?:encoder\.layer\.(\d+)\.)?(.+)\.(weight|bias)$`)
	bertParts  = map[string]string{
		"embeddings.word_embeddings":       "token_embd",
		"embeddings.position_embeddings":   "position_embd",
		"embeddings.token_type_embeddings": "token_types",
		"embeddings.LayerNorm":             "token_embd_norm",
		"attention.self.query":             "attn_q",
		"attention.self.key":               "attn_k",
		"attention.self.value":             "attn_v",
		"attention.output.dense":           "attn_output",
		"attention.output.LayerNorm":       "attn_output_norm",
		"intermediate.dense":               "ffn_up",
		"output.dense":                     "ffn_down",
		"output.LayerNorm":                 "layer_output_norm",
	}
)

// mapBERTTensor gives t the name that llama.cpp expects.
func mapBERTTensor(t *tensor) error {
	match := bertTensor.FindStringSubmatch(t.name)
	if match == nil || bertParts[match[2]] == "" {
		return fmt.Errorf("the tensor %q is not part of a plain BERT model", t.name)
	}
	if t.name = bertParts[match[2]] + "." + match[3]; match[1] != "" {
		t.name = "blk." + match[1] + "." + t.name
	}
	// The model is small, so it is not quantised.
	t.encoding = encodingF32
	return nil
}
