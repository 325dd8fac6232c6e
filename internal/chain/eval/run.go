package eval

// This file puts one question to a server's agents (the chain), to the model directly (the bare model), or to search.

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"sandchain/internal/chain"
	"sandchain/internal/encoding/textfile"
	"sandchain/internal/llm"
	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

// Attempt is how the chain, the loop or the bare model did on one question. Its costs include the earlier questions.
type Attempt struct {
	Correct bool `json:"correct"`
	// Reply is the text that was scored.
	Reply string `json:"reply"`
	Error string `json:"error,omitempty"`
	event.Tokens
	Seconds float64 `json:"seconds"`
	// Model is set for the loop and the bare model. Specialists are those of the chain's first plan.
	Model       string   `json:"model,omitempty"`
	Specialists []string `json:"specialists,omitempty"`
	// Cited says that the chain's answer cites the question's passage.
	Cited bool `json:"cited,omitempty"`
}

// Chain asks a server, in a conversation that it then deletes. A run that fails is a wrong answer; an error means
// that the server could not be asked.
func Chain(ctx context.Context, server *client.Client, q Question) (a Attempt, err error) {
	conversation := "eval-" + strings.ToLower(rand.Text())
	var id string
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		if err != nil && id != "" {
			_ = server.Cancel(ctx, id)
		}
		_ = server.DeleteConversation(ctx, conversation)
	}()
	began := time.Now()
	if err := q.upload(ctx, server, conversation); err != nil {
		return a, err
	}
	for _, message := range q.messages() {
		if id, err = server.Ask(ctx, event.ChatRequest{Message: message, Conversation: conversation}); err != nil {
			return a, err
		}
		a.Specialists = nil
		run, err := server.Follow(ctx, id, a.observe)
		if err != nil {
			return a, err
		}
		var ending struct {
			event.Answer
			Error string
		}
		if err := json.Unmarshal(run.Result, &ending); err != nil {
			return a, fmt.Errorf("read the result of run %s: %w", id, err)
		}
		a.Tokens, a.Reply, a.Error = a.Plus(ending.Usage.Tokens), chain.OwnWords(ending.Answer), ending.Error
		a.Cited = q.Passage != nil && q.Passage.rank(ending.Sources) > 0
	}
	a.Correct, a.Seconds = q.correct(a.Reply), time.Since(began).Seconds()
	return a, nil
}

func (q Question) upload(ctx context.Context, server *client.Client, workspace string) error {
	for i, name := range q.Files {
		if _, err := server.Upload(ctx, workspace, filepath.Base(name), bytes.NewReader(q.contents[i]), int64(len(q.contents[i]))); err != nil {
			return err
		}
	}
	return nil
}

func (a *Attempt) observe(e client.Event) {
	var plan event.Plan
	if e.Type == event.PlanMade && json.Unmarshal(e.Data, &plan) == nil && plan.Number == 1 {
		for _, task := range plan.Tasks {
			a.Specialists = append(a.Specialists, task.Specialist)
		}
	}
}

// Model is the model that Loop and Bare call, with the limit on each of its replies.
type Model struct {
	Client    *llm.Client
	MaxTokens int
}

// chat makes one call, and adds its cost to an attempt. An empty reply is merely a wrong answer, but an unreachable
// model is an error: to count that as wrong would bias the comparison towards the chain.
func (m Model) chat(ctx context.Context, request llm.Request, a *Attempt) (llm.Reply, error) {
	request.MaxTokens = m.MaxTokens
	reply, err := m.Client.Chat(ctx, request)
	a.Tokens, a.Model = a.Plus(reply.Tokens), cmp.Or(reply.Model, a.Model)
	if errors.Is(err, llm.ErrEmpty) {
		err = nil
	}
	return reply, err
}

// Bare asks the model alone. It is shown a question's text files, but has no tools and no documents.
func Bare(ctx context.Context, model Model, q Question) (a Attempt, err error) {
	messages := []llm.Message{{From: llm.System, Text: "Answer the question. Be brief, and end with the answer."}}
	for i, name := range q.Files {
		if text, err := textfile.Decode(q.contents[i]); err == nil {
			messages = append(messages, llm.Message{From: llm.User, Text: filepath.Base(name) + ":\n" + chain.Fence("", text)})
		}
	}
	began := time.Now()
	for _, message := range q.messages() {
		messages = append(messages, llm.Message{From: llm.User, Text: message})
		reply, err := model.chat(ctx, llm.Request{Role: "bare", Messages: messages}, &a)
		if err != nil {
			return a, err
		}
		messages = append(messages, llm.Message{From: llm.Assistant, Text: reply.Text})
		a.Reply = reply.Text
	}
	a.Correct, a.Seconds = q.correct(a.Reply), time.Since(began).Seconds()
	return a, nil
}

// Rank returns the place of a question's passage in a search for the question, from 1, or 0 if it was not found.
func Rank(ctx context.Context, server *client.Client, q Question) (rank int, warning string, err error) {
	found, err := server.Search(ctx, q.Passage.Collection, strings.Join(q.messages(), " "))
	return q.Passage.rank(found.Passages), found.Warning, err
}

// CheckDocuments returns an error unless the server has every document that the questions name.
func CheckDocuments(ctx context.Context, server *client.Client, questions []Question) (err error) {
	held := map[string][]event.Document{}
	for _, q := range questions {
		p := q.Passage
		if p == nil {
			continue
		}
		if held[p.Collection] == nil {
			if held[p.Collection], err = server.Documents(ctx, p.Collection); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(held[p.Collection], func(d event.Document) bool { return d.Name == p.Document }) {
			return fmt.Errorf("question %s needs %s in %s: ingest it first (for the samples, run `sandchain ingest --samples`)", q.ID, p.Document, p.Collection)
		}
	}
	return nil
}
