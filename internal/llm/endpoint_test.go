package llm

import "testing"

func TestAKeyAloneMeansOpenAI(t *testing.T) {
	at, err := New(Config{APIKey: " key\n"}).endpoint(t.Context(), "planner")
	if err != nil || at.url.String() != openAIBase || at.model != DefaultModel || at.key != "key" {
		t.Errorf("endpoint = %+v, %v", at, err)
	}
}
