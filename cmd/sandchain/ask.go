package main

// This file implements `sandchain ask`, which sends a question to a server and prints the answer.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"sandchain/internal/encoding/textfile"
	"sandchain/pkg/event"
)

type askOptions struct {
	remote
	files        transfer
	conversation string
	instructions string
	collections  []string
}

func askCommand() *cobra.Command {
	var o askOptions
	cmd := &cobra.Command{
		Use:   "ask QUESTION",
		Short: "Ask a question, and print the answer",
		Long: "Ask a question. The answer goes to stdout, as Markdown, and progress to stderr.\n" +
			"With - as the question, it is read from stdin. A key is taken from SANDCHAIN_API_KEY.",
		Example: `  sandchain ask "What is the 15th Fibonacci number? Run the code."
  sandchain ask -c sales -f sales.xlsx "Summarise this."
  sandchain ask -c sales -o charts "Now chart it by month."`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New(`give a question, as in: sandchain ask "What is 2 to the power of 100?"`)
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&o.conversation, "conversation", "c", "", "continue, or start, the conversation with this `NAME`")
	cmd.Flags().StringVar(&o.instructions, "instructions", "", "`TEXT` that says how to answer, as a system prompt does")
	cmd.Flags().StringArrayVar(&o.collections, "collection", nil, "search the documents in the collection with this `NAME`; repeat it for more, or give \"\" for none")
	o.files.addFlags(cmd)
	return o.attach(cmd, func(ctx context.Context, args []string) error {
		question, err := readQuestion(ctx, args, cmd.InOrStdin())
		if err != nil {
			return err
		}
		return o.ask(ctx, question)
	})
}

func readQuestion(ctx context.Context, args []string, stdin io.Reader) (string, error) {
	data := []byte(strings.Join(args, " "))
	if string(data) == "-" {
		var err error
		if data, err = readAllUntil(ctx, stdin); err != nil {
			return "", err
		}
	}
	question, err := textfile.Decode(data)
	if err == nil && strings.TrimSpace(question) == "" {
		err = errors.New("the question is empty")
	}
	return question, err
}

func (o *askOptions) ask(ctx context.Context, question string) error {
	if err := o.files.check(); err != nil {
		return err
	}
	request := event.ChatRequest{Message: question, Conversation: o.conversation, Instructions: o.instructions}
	if len(o.collections) > 0 {
		request.Collections = new(slices.DeleteFunc(o.collections, func(name string) bool { return name == "" }))
	}
	if request.Conversation == "" && len(o.files.inputs) > 0 {
		request.Conversation = newWorkspaceName("ask")
	}
	if err := o.files.upload(ctx, &o.remote, request.Conversation); err != nil {
		return err
	}
	progress := newChatProgress(o.stderr)
	run, err := o.await(ctx, func(ctx context.Context) (string, error) { return o.Ask(ctx, request) }, progress.observe)
	progress.finish()
	if err != nil {
		return err
	}

	var ending struct {
		event.Answer
		Error string `json:"error"`
	}
	if err := json.Unmarshal(run.Result, &ending); err != nil {
		return fmt.Errorf("read the result of run %s: %w", run.ID, err)
	}
	answered := run.Type == event.ChatAnswered
	if o.json {
		err = printSafeJSON(o.stdout, run.Result)
	} else if answered {
		_, err = fmt.Fprintln(o.stdout, safeText(withSources(ending.Answer)))
	}
	_, saveErr := o.files.collect(ctx, &o.remote, ending.Executions...)
	if !answered {
		err = fmt.Errorf("no answer: %s", ending.Error)
	} else if !o.json && o.conversation == "" {
		o.notef("\nTo follow up: sandchain ask --conversation %s \"…\"", ending.Conversation)
	}
	return errors.Join(err, saveErr)
}

func withSources(a event.Answer) string {
	text := strings.TrimRight(a.Answer, "\n")
	if len(a.Sources) > 0 {
		text += "\n\nSources:"
	}
	for _, s := range a.Sources {
		text += fmt.Sprintf("\n- [%d] %s", s.Number, safeLine(s.Title+" ("+s.URL+s.Document+")"))
	}
	return text
}
