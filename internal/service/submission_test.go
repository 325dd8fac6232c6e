package service

import (
	"strings"
	"testing"

	"sandchain/internal/store"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

func TestAQuestionsInstructionsAndCollections(t *testing.T) {
	const question = `{"message":"?","conversation":"c"`
	read := func(fields string) (store.Request, error) {
		return Limits{MessageBytes: 8}.request(Caller{}, Submission{Type: event.ChatRequested, Data: []byte(question + fields + "}")})
	}
	for sent, stored := range map[string]string{
		``: ``,
		`,"instructions":null,"collections":null`: ``,
		`,"collections":[]`:                       `,"collections":[]`,
		`,"collections":["Legal","hr","legal_docs","HR"],"instructions":"Be brief"`: `,"instructions":"Be brief","collections":["legal_docs","hr","HR"]`,
	} {
		want := question + stored + "}"
		if r, err := read(sent); err != nil || string(r.Event.Data) != want || r.Digest != audit.Digest([]byte(event.ChatRequested+want)) {
			t.Errorf("%s was stored as %s, %v", sent, r.Event.Data, err)
		}
	}
	for sent, cause := range map[string]string{
		`,"instructions":1`:                                      "must be a string",
		`,"instructions":"123456789"`:                            "the limit is 8",
		`,"collections":"hr"`:                                    "a list of strings",
		`,"collections":[null]`:                                  "collections[0]",
		`,"collections":["a","b/c"]`:                             "collections[1]",
		`,"collections":["a"` + strings.Repeat(`,"a"`, 16) + `]`: "the limit is 16",
	} {
		if _, err := read(sent); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v", sent, err)
		}
	}
}
