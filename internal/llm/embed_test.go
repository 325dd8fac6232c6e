package llm_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"sandchain/internal/llm"
)

func TestEmbed(t *testing.T) {
	var calls atomic.Int32
	// Each vector is its text's length. The server is busy at first, answers backwards, and takes 200 bytes a text.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		_ = json.NewDecoder(r.Body).Decode(&request)
		switch {
		case r.Header.Get("Authorization") != "Bearer good":
			http.Error(w, "", http.StatusUnauthorized)
		case calls.Add(1) == 1:
			http.Error(w, "", http.StatusTooManyRequests)
		case slices.ContainsFunc(request.Input, func(text string) bool { return len(text) > 200 }):
			http.Error(w, `{"error": {"message": "input is too large to process"}}`, http.StatusInternalServerError)
		default:
			var items []string
			for i, text := range slices.Backward(request.Input) {
				items = append(items, fmt.Sprintf(`{"index": %d, "embedding": [%d]}`, i, len(text)))
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(items, ","))
		}
	}))
	defer server.Close()
	texts := []string{"a", "bb", strings.Repeat("c", 600), "dddd"}
	model, vectors, err := llm.New(llm.Config{BaseURL: server.URL, APIKey: "good", Model: "m"}).Embed(t.Context(), texts)
	if err != nil || model != "m" || fmt.Sprint(vectors) != "[[1] [2] [150] [4]]" {
		t.Errorf("%s gave %v, %v", model, vectors, err)
	}
	_, _, err = llm.New(llm.Config{BaseURL: server.URL, APIKey: "bad", Model: "m"}).Embed(t.Context(), texts)
	if !strings.Contains(fmt.Sprint(err), "SANDCHAIN_EMBEDDING_API_KEY") {
		t.Errorf("got %v", err)
	}
}
