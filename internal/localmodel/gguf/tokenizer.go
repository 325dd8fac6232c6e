package gguf

import (
	"errors"
	"fmt"
	"slices"
)

// llama.cpp's kinds of token.
const (
	tokenNormal      = 1
	tokenControl     = 3
	tokenUserDefined = 4
)

type splitter struct {
	Type string `json:"type"`
}

// readTokenizer returns the metadata of a byte-level BPE tokenizer that splits off digits, as SmolLM's does.
func readTokenizer(dir string, size int) ([]entry, error) {
	var file struct {
		Added []struct {
			ID      int    `json:"id"`
			Content string `json:"content"`
			Special bool   `json:"special"`
		} `json:"added_tokens"`
		Pre struct {
			Steps []splitter `json:"pretokenizers"`
		} `json:"pre_tokenizer"`
		Model struct {
			Vocab  map[string]int `json:"vocab"`
			Merges []string       `json:"merges"`
		} `json:"model"`
	}
	var config struct {
		ChatTemplate string `json:"chat_template"`
	}
	if err := errors.Join(readJSON(dir, "tokenizer.json", &file), readJSON(dir, "tokenizer_config.json", &config)); err != nil {
		return nil, err
	}
	if !slices.Equal(file.Pre.Steps, []splitter{{"Digits"}, {"ByteLevel"}}) {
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
	var tokens []string
	var types []int32
	for id := range size {
		if kinds[id] == 0 {
			return nil, fmt.Errorf("tokenizer.json: token %d of %d is missing", id, size)
		}
		tokens, types = append(tokens, texts[id]), append(types, kinds[id])
	}
	return []entry{
		{"tokenizer.ggml.model", "gpt2"},
		{"tokenizer.ggml.pre", "smollm"},
		{"tokenizer.ggml.tokens", tokens},
		{"tokenizer.ggml.token_type", types},
		{"tokenizer.ggml.merges", file.Model.Merges},
		{"tokenizer.ggml.add_bos_token", false},
		{"tokenizer.chat_template", config.ChatTemplate},
	}, nil
}
