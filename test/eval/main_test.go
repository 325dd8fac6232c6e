package main

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	"sandchain/internal/chain/eval"
	"sandchain/internal/knowledge/samples"
)

func TestTheFilesAreWhatThisProgramWrites(t *testing.T) {
	for name, want := range files() {
		if got, err := os.ReadFile(name); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s is out of date: run go generate ./test/eval (%v)", name, err)
		}
	}
}

func TestEachPassageHoldsItsAnswer(t *testing.T) {
	for file, count := range map[string]int{"questions.jsonl": 50, "paraphrases.jsonl": 30} {
		questions, err := eval.Load(file)
		if err != nil || len(questions) != count {
			t.Fatalf("%s has %d questions: %v", file, len(questions), err)
		}
		for _, q := range slices.DeleteFunc(questions, func(q eval.Question) bool { return q.Passage == nil }) {
			var holding []string
			for _, s := range samples.All() {
				for line := range strings.Lines(strings.ToLower(string(s.Data))) {
					if s.Collection == q.Passage.Collection && s.Name == q.Passage.Document && line[0] != '#' && strings.Contains(line, strings.ToLower(q.Passage.Holds)) {
						holding = append(holding, strings.ReplaceAll(line, ",", ""))
					}
				}
			}
			if answer, _, _ := strings.Cut(strings.ToLower(q.Answers[0]), "|"); len(holding) != 1 || !strings.Contains(holding[0], answer) {
				t.Errorf("%s: %q is not in the one passage of %q", q.ID, answer, holding)
			}
		}
	}
}
