// Package eval implements `sandchain eval`. On questions whose answers are known, it compares Sandchain's agents (the
// chain) with the same model calling the same tools in a plain loop, and with that model alone (the bare model). Read
// the questions with Load, try each with Chain, Loop, Bare and Rank, and add the results to a Report.
package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandchain/internal/encoding/textfile"
)

// Question is one line of a file of questions.
type Question struct {
	ID   string `json:"id"`
	Kind string `json:"kind,omitempty"`
	// Split keeps the questions that prompts were tuned on apart from the rest.
	Split string `json:"split,omitempty"`
	// Earlier questions are asked first, in the same conversation. Their answers are not scored.
	Earlier  []string `json:"earlier,omitempty"`
	Question string   `json:"question"`
	// Files are uploaded first. Their paths start from the folder of the file of questions.
	Files []string `json:"files,omitempty"`
	// Answers must all be in the reply. Each may list other spellings, with | between.
	Answers []string `json:"answers"`
	// Final scores only the number that the reply gives as its result, and none from its working.
	Final   bool     `json:"final,omitempty"`
	Passage *Passage `json:"passage,omitempty"`

	contents [][]byte
}

// Passage identifies the excerpt of a document that has the answer: the one that contains the text in Holds.
type Passage struct {
	Collection string `json:"collection"`
	Document   string `json:"document"`
	Holds      string `json:"holds"`
}

// Load reads a file with one question, as JSON, on each line.
func Load(path string) ([]Question, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var questions []Question
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		q := Question{ID: fmt.Sprint("line-", i+1)}
		if err := q.parse(line, filepath.Dir(path)); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", path, i+1, err)
		}
		questions = append(questions, q)
	}
	if len(questions) == 0 {
		return nil, fmt.Errorf("%s holds no question: %s", path, formatHint)
	}
	return questions, nil
}

const formatHint = `write each on one line, as in {"question": "What is 6 times 7?", "answers": ["42"]}`

func (q *Question) parse(line, dir string) error {
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(q); err != nil {
		return fmt.Errorf("%w; %s", err, formatHint)
	}
	if strings.Trim(line[decoder.InputOffset():], " \t,") != "" {
		return errors.New("more follows the question; " + formatHint)
	}
	blank := func(s string) bool { return strings.TrimSpace(s) == "" }
	if blank(q.Question) || len(q.Answers) == 0 || slices.ContainsFunc(strings.Split(strings.Join(q.Answers, "|"), "|"), blank) {
		return errors.New(`it needs a "question" and "answers", none of them empty; ` + formatHint)
	}
	if q.Final && (len(q.Answers) > 1 || !plainNumber.MatchString(q.Answers[0])) {
		return errors.New(`with "final", "answers" must be one number, such as ["1200"] or ["-0.5"]`)
	}
	if p := q.Passage; p != nil && (blank(p.Collection) || blank(p.Document) || blank(p.Holds)) {
		return errors.New(`its "passage" needs "collection", "document" and "holds"`)
	}
	for _, name := range q.Files {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		content, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		q.contents = append(q.contents, content)
	}
	return nil
}

func (q Question) messages() []string { return append(slices.Clone(q.Earlier), q.Question) }
