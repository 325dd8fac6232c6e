package clients

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"sandchain/pkg/event"
	"sandchain/test/servertest"
)

// peakMiB returns the most memory that the server has held.
func peakMiB(t *testing.T, s *servertest.Server) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Cmd.Process.Pid))
	if err != nil {
		t.Fatal(err)
	}
	kib, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	return kib >> 10
}

func TestManyTinyElementsAreRefusedBeforeTheyAreDecoded(t *testing.T) {
	const question = `{"role":"user","content":"?"}`
	repeat := func(element string, bytes int) string { return strings.Repeat(element+",", bytes/(len(element)+1)) }
	var members strings.Builder
	for i := 0; members.Len() < 1<<20; i++ {
		fmt.Fprintf(&members, `"a%x":0,`, i)
	}
	structured := []string{"Content-Type: application/cloudevents+json"}
	for name, test := range map[string]struct {
		path, body string
		headers    []string
	}{
		"messages":    {"/v1/chat/completions", `{"messages":[` + repeat(`{"role":"user"}`, 6<<20) + question + `]}`, nil},
		"parts":       {"/v1/chat/completions", `{"messages":[{"role":"user","content":[` + repeat(`0`, 6<<20) + `0]}]}`, nil},
		"tool_choice": {"/v1/chat/completions", `{"tool_choice":[` + repeat(`{}`, 6<<20) + `0]}`, nil},
		"arguments":   {"/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"ask","arguments":{"a":[` + repeat(`{}`, 6<<20) + `0]}}}`, mcpHeaders},
		"nesting":     {"/mcp", strings.Repeat("[", 6<<20), mcpHeaders},
		"batch":       {"/mcp", `[` + repeat(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, 8<<10) + `0]`, mcpHeaders},
		"fields":      {"/v1/events", `{` + members.String() + `"code":"1"}`, servertest.EventHeaders(event.CodeRequested)},
		"extensions":  {"/v1/events", `{` + members.String() + `"specversion":"1.0","id":"1","source":"/","type":"t"}`, structured},
		"render":      {"/v1/render", `{` + members.String() + `"text":"1"}`, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := servertest.Start(t)
			before := peakMiB(t, s)
			reply := s.Do(http.MethodPost, test.path, test.body, test.headers...)
			after := peakMiB(t, s)
			t.Logf("the peak went from %d to %d MiB", before, after)
			// The allowance is wide enough for the race detector.
			if reply.Status != http.StatusRequestEntityTooLarge || after-before > 100 {
				t.Errorf("%d %.200s", reply.Status, reply.Body)
			}
		})
	}
}

func TestTextAndLongChatsAreNotTakenForTooManyElements(t *testing.T) {
	s, _ := servertest.StartWithModel(t, doubling.Model())
	if result := s.Exec("", `len("\\" + "\"`+strings.Repeat("[{,", 9000)+`")`); result.Stdout != "27002\n" {
		t.Errorf("%+v", result)
	}
	contents := make([]any, 10_001)
	for i := range contents {
		contents[i] = []object{{"type": "text", "text": "Go on."}}
	}
	if answer, _ := complete(t, s.User, contents...); !strings.Contains(answer, "610") {
		t.Error(answer)
	}
}
