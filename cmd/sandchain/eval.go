package main

// This file implements `sandchain eval`, which compares the agents (the chain) with the same model in a plain
// tool loop, and alone (the bare model), on questions with known answers.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"sandchain/internal/app"
	"sandchain/internal/chain/eval"
)

type evalOptions struct {
	remote
	split, only string
	localModel  bool
	parallel    int
	model       eval.Model
}

func evalCommand() *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use:   "eval FILE",
		Short: "Score the chain, a plain tool loop and the bare model on questions with known answers",
		Long: "Ask each question of the server, of the model in a plain tool loop, and of the model alone.\n" +
			"Print accuracy, model calls, tokens and time.\n" +
			"The loop and the bare model use the model that this command's own settings name, so give it the server's.",
		Example: "  sandchain eval test/eval/questions.jsonl --split test --local-model",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&o.split, "split", "", "ask only the questions whose split is `NAME`")
	cmd.Flags().StringVar(&o.only, "only", "", "measure one `PART`: chain, loop, bare or search")
	cmd.Flags().IntVar(&o.parallel, "parallel", 1, "ask `N` questions at once")
	cmd.Flags().IntVar(&o.model.MaxTokens, "max-tokens", 1000, "limit each reply of the loop and the bare model to `N` tokens")
	cmd.Flags().BoolVar(&o.localModel, "local-model", false, "if no provider is set, use the local model for the loop and the bare model")
	return o.attach(cmd, func(ctx context.Context, args []string) error {
		questions, err := o.load(args[0])
		if err != nil {
			return err
		}
		if o.measures("loop") || o.measures("bare") {
			s, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			s.ServeLocalModel = o.localModel
			model, stop, err := app.OpenModel(ctx, s, o.stderr)
			if err != nil {
				return errors.New("there is no bare model, nor one for the loop: set OPENAI_API_BASE or OPENAI_API_KEY as the server has it, or add --local-model or --only chain")
			}
			defer func() { _ = stop() }()
			o.model.Client = model
		}
		return o.evaluate(ctx, questions)
	})
}

func (o *evalOptions) measures(part string) bool { return o.only == "" || o.only == part }

func (o *evalOptions) load(path string) ([]eval.Question, error) {
	if o.parallel < 1 || o.model.MaxTokens < 1 {
		return nil, errors.New("--parallel and --max-tokens must be at least 1")
	}
	if !slices.Contains([]string{"", "chain", "loop", "bare", "search"}, o.only) {
		return nil, fmt.Errorf("--only takes chain, loop, bare or search, not %q", o.only)
	}
	questions, err := eval.Load(path)
	questions = slices.DeleteFunc(questions, func(q eval.Question) bool {
		return o.split != "" && q.Split != o.split || o.only == "search" && q.Passage == nil
	})
	if err == nil && len(questions) == 0 {
		err = fmt.Errorf("--split and --only leave none of the questions in %s", path)
	}
	return questions, err
}

// evaluate prints what it has measured even if it has to stop early.
func (o *evalOptions) evaluate(ctx context.Context, questions []eval.Question) (err error) {
	if o.only != "bare" {
		err = eval.CheckDocuments(ctx, o.Client, questions)
	}
	var report eval.Report
	results := make([]eval.Result, len(questions))
	if err == nil && o.only != "bare" && o.only != "loop" {
		err = o.rankPassages(ctx, questions, results)
	}
	// The ways run one after another, so that each has the model to itself while it is timed.
	for _, way := range []struct {
		name  string
		score *eval.Score
	}{{"chain", &report.Chain}, {"loop", &report.Loop}, {"bare", &report.Bare}} {
		if err == nil && o.measures(way.name) {
			began := time.Now()
			err = o.askAll(ctx, way.name, questions, results)
			way.score.ElapsedSeconds = time.Since(began).Seconds()
		}
	}
	for i, result := range results {
		if result != (eval.Result{}) {
			result.ID, result.Kind = questions[i].ID, questions[i].Kind
			report.Add(result)
		}
	}
	if len(report.Results) == 0 {
		return err
	}
	if o.json {
		return errors.Join(err, printSafeJSON(o.stdout, report))
	}
	var text strings.Builder
	report.Print(&text)
	fmt.Fprint(o.stdout, safeText(text.String()))
	return err
}

// rankPassages searches for each question that names a passage, and puts the passage's place in its result.
func (o *evalOptions) rankPassages(ctx context.Context, questions []eval.Question, results []eval.Result) error {
	for i, q := range questions {
		if q.Passage == nil {
			continue
		}
		rank, warning, err := eval.Rank(ctx, o.Client, q)
		if err != nil {
			return err
		}
		if results[i].Rank = &rank; warning != "" {
			o.notef("Note: %s.", warning)
		}
	}
	return nil
}

// askAll answers every question in one way, and prints each verdict as it comes. The first error stops the rest.
func (o *evalOptions) askAll(ctx context.Context, way string, questions []eval.Question, results []eval.Result) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(o.parallel)
	var mu sync.Mutex
	done := 0
	for i, q := range questions {
		group.Go(func() (err error) {
			var attempt eval.Attempt
			result := results[i]
			switch {
			case ctx.Err() != nil:
				err = ctx.Err()
			case way == "chain":
				result.Chain = &attempt
				attempt, err = eval.Chain(ctx, o.Client, q)
			case way == "loop":
				result.Loop = &attempt
				attempt, err = eval.Loop(ctx, o.Client, o.model, q)
			default:
				result.Bare = &attempt
				attempt, err = eval.Bare(ctx, o.model, q)
			}
			if err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			results[i], done = result, done+1
			o.notef("[%d/%d] %s: %s %s in %.0f s, %s, %d tokens", done, len(questions), safeLine(q.ID), way, verdict(attempt),
				attempt.Seconds, pluralize(attempt.Calls, "call"), attempt.TotalTokens)
			return nil
		})
	}
	return group.Wait()
}

func verdict(a eval.Attempt) string {
	switch {
	case a.Error != "":
		return fmt.Sprintf("failed (%s)", safeLine(a.Error))
	case a.Correct:
		return "right"
	}
	return "wrong"
}
