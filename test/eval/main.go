// This program writes the questions for `sandchain eval`, and their data files, to the current folder.
// It computes each answer, or names the passage of a sample document that holds it.
package main

//go:generate go run .

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"slices"

	"sandchain/internal/chain/eval"
)

func main() {
	for name, content := range files() {
		if err := os.WriteFile(name, content, 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func files() map[string][]byte {
	sales, weather := newSales(), newWeather()
	var retrieval []eval.Question
	for i, q := range paraphrases() {
		if i%5 < 2 {
			retrieval = append(retrieval, q)
		}
	}
	return map[string][]byte{
		"sales.csv": sales.csv(), "weather.csv": weather.csv(),
		"paraphrases.jsonl": lines(number("paraphrase", paraphrases())),
		"questions.jsonl": lines(slices.Concat(
			number("arithmetic", arithmetic()), number("data", data(sales, weather)), number("retrieval", retrieval),
			number("follow-up", followUps(sales)), number("mixed", mixed()))),
	}
}

func number(kind string, questions []eval.Question) []eval.Question {
	for i := range questions {
		questions[i].ID, questions[i].Kind = fmt.Sprint(kind, "-", i+1), kind
	}
	return questions
}

// lines encodes questions as JSON lines. Every third is marked as held out from prompt tuning, so that the split is
// not chosen by hand.
func lines(questions []eval.Question) []byte {
	var out bytes.Buffer
	for i, q := range questions {
		if q.Split = "tune"; i%3 == 1 {
			q.Split = "test"
		}
		if err := json.NewEncoder(&out).Encode(q); err != nil {
			log.Fatal(err)
		}
	}
	return out.Bytes()
}

// ask makes a question with a numeric answer. A fraction is rounded to two decimal places.
func ask(question string, answer any) eval.Question {
	if fraction, ok := answer.(float64); ok {
		answer = fmt.Sprintf("%.2f", fraction)
	}
	return eval.Question{Question: question, Answers: []string{fmt.Sprint(answer)}}
}

func after(earlier string, q eval.Question) eval.Question {
	q.Earlier = []string{earlier}
	return q
}

func with(file string, q eval.Question) eval.Question {
	q.Files = []string{file}
	return q
}
