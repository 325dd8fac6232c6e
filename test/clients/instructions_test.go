package clients

import (
	"net/http"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/internal/store"
	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

func TestSystemMessagesBecomeInstructions(t *testing.T) {
	s, _ := servertest.StartWithModel(t, llmtest.Chain{}.Model())
	reply := s.Do(http.MethodPost, "/v1/chat/completions", encode(object{"model": "sandchain", "messages": []object{
		{"role": "system", "content": "Be brief."}, {"role": "developer", "content": "Use French."}, {"role": "user", "content": "Hello"},
	}}))
	run := reply.Header.Get("Sandchain-Run")
	logged := servertest.As[event.ChatRequest](t, s.Get("/v1/runs/"+run+"/events/"+store.DeriveID(run, "request")))
	if logged.Message != "Hello" || logged.Instructions != "Be brief.\n\nUse French." {
		t.Errorf("logged %+v", logged)
	}
}
