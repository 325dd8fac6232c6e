package client

import (
	"strings"
	"testing"

	"sandchain/internal/sandbox/wire"
)

func TestHostileOutputs(t *testing.T) {
	display := func(data string) string { return `{"output_type":"display_data","data":` + data + "}\n" }
	for name, test := range map[string]struct{ piece, want string }{
		"an endless line":      {strings.Repeat("x", wire.ChunkBytes), "more outputs"},
		"endless outputs":      {display(`{"text/plain":""}`), "more outputs"},
		"endless nothing":      {"", "empty piece"},
		"bad JSON":             {"{\n", "malformed"},
		"a stream":             {`{"output_type":"stream","name":"stdout","text":"x"}` + "\n", "malformed"},
		"a number for a PNG":   {display(`{"image/png":1}`), "malformed"},
		"a header for a type":  {display(`{"a/b\r\nX: y":""}`), "malformed"},
		"invalid UTF-8":        {display("{\"text/plain\":\"\xff\"}"), "malformed"},
		"JSON nested too deep": {display(`{"application/json":` + strings.Repeat("[", 9990) + strings.Repeat("]", 9990) + "}"), "malformed"},
	} {
		t.Run(name, func(t *testing.T) {
			c, e := connectFake(t, func(f fake) error {
				return forever(func(int) error { return f.Send(wire.KindOutput, []byte(test.piece)) })
			})
			defer c.Close()
			e.Notebook = true
			if _, err := c.Run(t.Context(), e); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("got %.200v, want %q", err, test.want)
			}
		})
	}
}
