package gguf

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// modelConfig is the part of a Hugging Face model's config.json that gives the shape of the network.
type modelConfig struct {
	Type         string  `json:"model_type"`
	Context      int     `json:"max_position_embeddings"`
	Hidden       int     `json:"hidden_size"`
	FeedForward  int     `json:"intermediate_size"`
	Layers       int     `json:"num_hidden_layers"`
	Heads        int     `json:"num_attention_heads"`
	KVHeads      int     `json:"num_key_value_heads"`
	NormEpsilon  float32 `json:"rms_norm_eps"`
	RopeTheta    float32 `json:"rope_theta"`
	RopeScaling  any     `json:"rope_scaling"`
	NoRopeEvery  int     `json:"no_rope_layer_interval"`
	VocabSize    int     `json:"vocab_size"`
	LayerEpsilon float32 `json:"layer_norm_eps"`
	TokenTypes   int     `json:"type_vocab_size"`
	BOS          int     `json:"bos_token_id"`
	EOS          int     `json:"eos_token_id"`
}

func readJSON(dir, name string, into any) error {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// architecture is the part of a conversion to GGUF that depends on the kind of model, Llama or BERT.
type architecture struct {
	metadata []entry
	// mapTensor gives a tensor the name and the form that llama.cpp expects.
	mapTensor func(*tensor) error
}

func readArchitecture(dir string) (architecture, error) {
	var c modelConfig
	if err := readJSON(dir, "config.json", &c); err != nil {
		return architecture{}, err
	}
	if c.Type == "bert" {
		return readBERT(dir, c)
	}
	return readLlama(dir, llama(c))
}
