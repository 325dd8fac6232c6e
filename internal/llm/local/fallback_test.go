package local

import (
	"encoding/binary"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

// checkpoints returns the files of a tiny model that can be converted, in each of the repositories.
func checkpoints(repos ...string) map[string]string {
	const index = `{"model.norm.weight": {"dtype": "BF16", "shape": [32], "data_offsets": [0, 64]}}`
	files := map[string]string{}
	for _, repo := range repos {
		files[repo+"/config.json"] = `{"model_type": "llama", "num_attention_heads": 1, "num_key_value_heads": 1, "rope_theta": 1, "vocab_size": 1}`
		files[repo+"/tokenizer.json"] = `{"pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]}, "model": {"vocab": {"a": 0}}}`
		files[repo+"/tokenizer_config.json"] = `{}`
		files[repo+"/model.safetensors"] = string(binary.LittleEndian.AppendUint64(nil, uint64(len(index)))) + index + strings.Repeat("\x00", 64)
	}
	return files
}

func TestFallsBackToTheBestModelThatCanBeHad(t *testing.T) {
	onPath(t, "llama-server")
	const better, worse = "HuggingFaceTB/SmolLM3-3B", "HuggingFaceTB/SmolLM2-1.7B-Instruct"
	corrupt := func(_ int, w http.ResponseWriter, _ *http.Request) bool {
		_, _ = w.Write([]byte(strings.Repeat("x", 1000)))
		return true
	}
	cache := t.TempDir()
	for _, step := range []struct {
		name string
		hub  *fakeHub
		want string
	}{
		{"only the last is given", newFakeHub(t, checkpoints(worse), nil), "SmolLM2-1.7B-Instruct"},
		{"a download fails, and the last is cached", newFakeHub(t, checkpoints(better, worse), corrupt), "SmolLM2-1.7B-Instruct"},
		{"a better one replaces the cached one", newFakeHub(t, checkpoints(better, worse), nil), "SmolLM3-3B"},
		{"all are refused, and two are cached", newFakeHub(t, nil, nil), "SmolLM3-3B"},
	} {
		var progress strings.Builder
		s := start(t, Config{CacheDir: cache, HubURL: step.hub.URL, Progress: &progress})
		got := awaitReady(s)
		s.Close()
		if got.model != step.want || !strings.Contains(progress.String(), "403 Forbidden") {
			t.Errorf("%s: %+v\n%s", step.name, got, &progress)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(cache, "models", "*", "*", "*.checkpoint")); len(left) > 0 {
		t.Errorf("left %v", left)
	}

	hub := newFakeHub(t, checkpoints(better, worse), corrupt)
	if got := awaitReady(start(t, Config{HubURL: hub.URL})); got.err == nil || len(hub.downloads()) != 1 {
		t.Errorf("a failed download led to %d downloads, and %+v", len(hub.downloads()), got)
	}
}
