package eval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestGrading(t *testing.T) {
	for _, c := range []struct {
		answers, reply string
		want           bool
	}{
		{"2140", "It made 2,140 MWh.", true},
		{"214", "It made 2,140 MWh.", false},
		{"36", "36.0", true},
		{"36", "36.5 or 136 or -36", false},
		{"-3", "It is −3.", true},
		{"5", "3-5", true},
		{"270.42", "270.4237", true},
		{"270.42", "270.4 or 270.43", false},
		{"11398895185373143", "11398895185373144", false},
		{"sand", "Suspended **Sand**.", true},
		{"sand", "a thousand", false},
		{"4|four&Finland", "Four, in Finland", true},
		{"4|four&Finland", "Four", false},
	} {
		if got := (Question{Answers: strings.Split(c.answers, "&")}).correct(c.reply); got != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestLoad(t *testing.T) {
	const line = `{"question": "Café?", "answers": ["1"]}`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("\r\n" + line + "\r\n")
	for content, want := range map[string]string{
		wide:                                     "",
		"\n":                                     "no question",
		line + "\n{":                             "line 2",
		line + line:                              "more follows",
		`{"question": "a", "answer": "1"}`:       `unknown field "answer"`,
		`{"question": "a", "answers": ["1|"]}`:   "none of them empty",
		line[:len(line)-1] + `, "files": ["x"]}`: "no such file",
	} {
		path := filepath.Join(t.TempDir(), "q.jsonl")
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		questions, err := Load(path)
		if want == "" && (err != nil || questions[0].Question != "Café?") || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q gave %v, %v", content, questions, err)
		}
	}
}
