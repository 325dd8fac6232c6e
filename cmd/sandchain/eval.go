package main

// This file implements `sandchain eval`, which compares the agents (the chain) with the same model asked directly
// (the bare model), on questions with known answers.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sandchain/internal/app"
	"sandchain/internal/chain/eval"
	"sandchain/internal/llm"
)

type evalOptions struct {
	remote
	split, only string
	localModel  bool
	model       *llm.Client
}

func evalCommand() *cobra.Command {
	var o evalOptions
	cmd := &cobra.Command{
		Use:   "eval FILE",
		Short: "Score the chain and the bare model on questions with known answers",
		Long: "Ask each question of the server, and of the model alone, and print accuracy, model calls, tokens and time.\n" +
			"The bare model is the one that this command's own settings name, so give it the server's.",
		Example: "  sandchain eval test/eval/questions.jsonl --split test --local-model",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().StringVar(&o.split, "split", "", "ask only the questions whose split is `NAME`")
	cmd.Flags().StringVar(&o.only, "only", "", "measure one `PART`: chain, bare or search")
	cmd.Flags().BoolVar(&o.localModel, "local-model", false, "if no provider is set, take the local model as the bare one")
	return o.attach(cmd, func(ctx context.Context, args []string) error {
		questions, err := o.load(args[0])
		if err != nil {
			return err
		}
		if o.measures("bare") {
			s, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			s.ServeLocalModel = o.localModel
			model, stop, err := app.OpenModel(ctx, s, o.stderr)
			if err != nil {
				return errors.New("there is no bare model: set OPENAI_API_BASE or OPENAI_API_KEY as the server has it, or add --local-model or --only chain")
			}
			defer func() { _ = stop() }()
			o.model = model
		}
		return o.evaluate(ctx, questions)
	})
}

func (o *evalOptions) measures(part string) bool { return o.only == "" || o.only == part }

func (o *evalOptions) load(path string) ([]eval.Question, error) {
	if !slices.Contains([]string{"", "chain", "bare", "search"}, o.only) {
		return nil, fmt.Errorf("--only takes chain, bare or search, not %q", o.only)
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
	for i := 0; err == nil && i < len(questions); i++ {
		var result eval.Result
		if result, err = o.measure(ctx, questions[i]); err == nil {
			report.Add(result)
			o.progressf("[%d/%d] %s:%s%s", i+1, len(questions), safeLine(result.ID), outcome("chain", result.Chain), outcome("bare", result.Bare))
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

func (o *evalOptions) measure(ctx context.Context, q eval.Question) (eval.Result, error) {
	result := eval.Result{ID: q.ID, Kind: q.Kind}
	if q.Passage != nil && o.only != "bare" {
		rank, warning, err := eval.Rank(ctx, o.Client, q)
		if err != nil {
			return result, err
		}
		if result.Rank = &rank; warning != "" {
			o.notef("Note: %s.", warning)
		}
	}
	if o.measures("bare") {
		attempt, err := eval.Bare(ctx, o.model, q)
		if result.Bare = &attempt; err != nil {
			return result, err
		}
	}
	if o.measures("chain") {
		attempt, err := eval.Chain(ctx, o.Client, q)
		result.Chain = &attempt
		return result, err
	}
	return result, nil
}

func outcome(side string, a *eval.Attempt) string {
	switch {
	case a == nil:
		return ""
	case a.Error != "":
		return fmt.Sprintf(" %s failed (%s);", side, safeLine(a.Error))
	case a.Correct:
		return fmt.Sprintf(" %s right in %.0f s;", side, a.Seconds)
	}
	return fmt.Sprintf(" %s wrong in %.0f s;", side, a.Seconds)
}
