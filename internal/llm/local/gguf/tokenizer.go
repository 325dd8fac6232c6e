package gguf

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// This file converts a Hugging Face tokenizer.json to the metadata of a GGUF file.

// llama.cpp's kinds of token.
const (
	tokenNormal      = 1
	tokenControl     = 3
	tokenUserDefined = 4
)

// preTokenizer is one stage in splitting text into words, before byte-pair encoding.
type preTokenizer struct {
	Type    string `json:"type"`
	Pattern struct{ Regex string }
}

// wordPattern is how Llama 3's tokenizer, which SmolLM3 shares, cuts text into words.
const wordPattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`

// preTokenizerName returns llama.cpp's name for a sequence of pre-tokenizers, or "" if it is not supported.
func preTokenizerName(steps []preTokenizer) string {
	switch {
	case len(steps) != 2 || steps[1].Type != "ByteLevel":
	case steps[0].Type == "Digits":
		return "smollm"
	case steps[0].Pattern.Regex == wordPattern:
		return "llama-bpe"
	}
	return ""
}

// merge is a byte-pair encoding rule: two tokens with a space between them. In JSON it is a string or a pair of
// strings.
type merge string

func (m *merge) UnmarshalJSON(data []byte) error {
	var pair [2]string
	if json.Unmarshal(data, &pair) != nil {
		return json.Unmarshal(data, (*string)(m))
	}
	*m = merge(pair[0] + " " + pair[1])
	return nil
}

// readTokenizer returns the metadata of one of SmolLM's byte-level BPE tokenizers.
func readTokenizer(dir string, size int) ([]entry, error) {
	var file struct {
		Added []struct {
			ID      int    `json:"id"`
			Content string `json:"content"`
			Special bool   `json:"special"`
		} `json:"added_tokens"`
		Pre struct {
			Steps []preTokenizer `json:"pretokenizers"`
		} `json:"pre_tokenizer"`
		Model struct {
			Vocab  map[string]int `json:"vocab"`
			Merges []merge        `json:"merges"`
		} `json:"model"`
	}
	var config struct {
		ChatTemplate string `json:"chat_template"`
	}
	if err := errors.Join(readJSON(dir, "tokenizer.json", &file), readJSON(dir, "tokenizer_config.json", &config)); err != nil {
		return nil, err
	}
	if template, err := os.ReadFile(filepath.Join(dir, templateFile)); err == nil {
		config.ChatTemplate = string(template)
	}
	splitting := preTokenizerName(file.Pre.Steps)
	if splitting == "" {
		return nil, errors.New("tokenizer.json: only SmolLM's tokenizer can be converted")
	}

	texts, kinds := map[int]string{}, map[int]int32{}
	for text, id := range file.Model.Vocab {
		texts[id], kinds[id] = text, tokenNormal
	}
	for _, t := range file.Added {
		if texts[t.ID], kinds[t.ID] = t.Content, tokenUserDefined; t.Special {
			kinds[t.ID] = tokenControl
		}
	}
	var tokens, merges []string
	for _, m := range file.Model.Merges {
		merges = append(merges, string(m))
	}
	var types []int32
	for id := range size {
		if kinds[id] == 0 {
			return nil, fmt.Errorf("tokenizer.json: token %d of %d is missing", id, size)
		}
		tokens, types = append(tokens, texts[id]), append(types, kinds[id])
	}
	return []entry{
		{"tokenizer.ggml.model", "gpt2"},
		{"tokenizer.ggml.pre", splitting},
		{"tokenizer.ggml.tokens", tokens},
		{"tokenizer.ggml.token_type", types},
		{"tokenizer.ggml.merges", merges},
		{"tokenizer.ggml.add_bos_token", false},
		{"tokenizer.chat_template", config.ChatTemplate},
	}, nil
}
