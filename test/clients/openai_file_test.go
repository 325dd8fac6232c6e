package clients

import (
	"strings"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

func TestAMessageMayHoldOnlyAFile(t *testing.T) {
	s, provider := servertest.StartWithModel(t, llmtest.Chain{Code: "print(open('n.txt').read())"}.Model())
	file := []object{{"type": "file", "file": object{"filename": "n.txt", "file_data": "data:text/plain;base64,NDI="}}}
	answer, first := complete(t, s.User, file)
	if !strings.Contains(answer, "42") || !strings.Contains(provider.Requests("planner")[0].Prompt(), `attached "n.txt"`) {
		t.Errorf("the model was not told of the file, or answered %s", answer)
	}
	picture := []object{{"type": "text", "text": " "}, {"type": "image_url", "image_url": object{"url": "data:image/png;base64,NDI="}}}
	if _, next := complete(t, s.User, file, answer, picture); next != first {
		t.Error("a follow-up began a new conversation")
	}
}
