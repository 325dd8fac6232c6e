package page

import (
	"net/http"
	"strings"
	"testing"

	"sandchain/internal/llm/llmtest"
	"sandchain/test/servertest"
)

func TestACitationOpensItsPassage(t *testing.T) {
	const lease = "# Harbour lease\n\nThe tenant of the harbour shed may end the lease with ninety days of notice. <b>Notice</b> must be in writing.\n"
	model := llmtest.Chain{Specialists: []string{"legal"}}.Model()
	s, _ := servertest.StartWithModel(t, func(r llmtest.Request) llmtest.Reply {
		switch {
		case r.Role == "synthesizer", r.Last().Role == "tool":
			return llmtest.Reply{Text: "The tenant may end the harbour lease with ninety days of notice [cite:1]."}
		case r.Role == "specialist" && r.Last().Role != "tool":
			return llmtest.Reply{Calls: []llmtest.Call{{Name: "legal_search", Arguments: `{"query": "harbour notice"}`}}}
		}
		return model(r)
	})
	if reply := s.Do(http.MethodPut, "/v1/collections/legal_docs/documents/harbour.md", lease); reply.Status != http.StatusCreated {
		t.Fatal(reply.Body)
	}
	const question = "How much notice ends the harbour lease?"
	b := open(t, s.URL)
	b.ask(question)
	b.settled(1)
	b.count(".sources blockquote", 0)
	b.press("Source 1")
	b.see(".sources blockquote", "<b>Notice</b> must be in writing.")
	b.see(".sources small", "legal_docs / harbour.md")
	b.press("accepted by the critic")
	b.see(".steps li", "Legal search harbour notice")
	b.see(".steps li", "Found 1 passage harbour.md")
	b.look("sources")

	completion := s.Do(http.MethodPost, "/v1/chat/completions", js(`{"messages": [{"role": "user", "content": %s}]}`, question))
	if !strings.Contains(completion.Body, `**Sources**\n\n1. Harbour lease`) {
		t.Errorf("an OpenAI client gets %s", completion.Body)
	}
}
