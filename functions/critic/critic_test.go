package critic_test

import (
	"testing"

	"sandchain/functions/critic"
	"sandchain/internal/chain"
	"sandchain/internal/chain/chaintest"
	"sandchain/internal/function"
	"sandchain/internal/function/functiontest"
	"sandchain/internal/llm/llmtest"
	"sandchain/pkg/event"
)

func TestVerdicts(t *testing.T) {
	const yes, no = `{"accepted":true}`, `No. {"accepted":false,"reason":"It is wrong."}`
	for name, c := range map[string]struct {
		plan, budget int
		replies      []string
		accepted     bool
		next         string
	}{
		"accepts":            {1, 0, []string{yes}, true, event.ChatAnswered},
		"rejects":            {2, 0, []string{no}, false, function.AnswerRejected},
		"last plan":          {3, 0, []string{no}, false, event.ChatAnswered},
		"no tokens to redo":  {1, 1, []string{no}, false, event.ChatAnswered},
		"repaired":           {1, 0, []string{`{"accepted":"no"}`, no}, false, function.AnswerRejected},
		"never JSON":         {1, 0, []string{"Bad.", "Bad!"}, true, event.ChatAnswered},
		"objects, no reason": {1, 0, []string{`{"accepted":false}`, `{"accepted":false}`}, true, event.ChatAnswered},
	} {
		t.Run(name, func(t *testing.T) {
			var replies []llmtest.Reply
			for _, text := range c.replies {
				replies = append(replies, llmtest.Reply{Text: text})
			}
			server := llmtest.Start(t, llmtest.Script(replies...))
			draft := chaintest.Emitter(chaintest.Event{Type: function.AnswerDrafted, Data: chain.Draft{Plan: c.plan, Text: "Because.", Sources: []event.Source{{Number: 1}}}})
			rig := functiontest.New(t, map[string]function.Handler{
				function.Planner: draft,
				function.Critic:  critic.New(chain.Config{Model: server.Client(), TokenBudget: c.budget}),
			})
			run := rig.Ask("c", "Why?")
			next := rig.WaitFor(run, c.next)
			verdict := functiontest.Data[event.Verdict](t, rig.WaitFor(run, event.CriticDecided))
			if verdict.Accepted != c.accepted || verdict.Plan != c.plan || verdict.Checked != (name != "never JSON" && name != "objects, no reason") || len(server.Requests("")) != len(replies) {
				t.Errorf("verdict = %+v after %d calls", verdict, len(server.Requests("")))
			}
			want := "Because."
			if !c.accepted {
				want += "\n\n*Note: the reviewer still objects to this answer: It is wrong.*"
			}
			if answer := functiontest.Data[event.Answer](t, next); next.Terminal &&
				(answer.Answer != want || answer.Conversation != "c" || answer.Usage.Roles["critic"].Calls != len(replies)) {
				t.Errorf("answer = %s", next.Data)
			}
		})
	}
}
