package event

// This file defines the data of the events that answer a question: the request, its plans and tasks, and the answer.

// ChatRequest asks a question.
type ChatRequest struct {
	Message string `json:"message"`
	// Conversation is made if absent. It is also the name of the conversation's workspace.
	Conversation string `json:"conversation,omitempty"`
	// Instructions is the caller's system prompt, for this question.
	Instructions string `json:"instructions,omitempty"`
	// Collections names up to 16 collections of documents to search. Nil means the usual ones, and an empty list none.
	Collections *[]string `json:"collections,omitempty"`
}

// Answer is the accepted reply to a question.
type Answer struct {
	// Answer is Markdown.
	Answer       string   `json:"answer"`
	Conversation string   `json:"conversation"`
	Executions   []Result `json:"executions"`
	Sources      []Source `json:"sources"`
	Usage        Usage    `json:"usage"`
}

// Failure says why a question has no answer.
type Failure struct {
	Error        string `json:"error"`
	Conversation string `json:"conversation"`
	// Executions holds those that did finish.
	Executions []Result `json:"executions"`
}

// Source is a passage or page that an answer rests on.
type Source struct {
	// Number is n where the answer cites it as [n].
	Number int    `json:"number,omitempty"`
	Title  string `json:"title"`
	// A web page has a URL; a passage of a document has a Collection and the Document's name.
	URL        string `json:"url,omitempty"`
	Collection string `json:"collection,omitempty"`
	Document   string `json:"document,omitempty"`
	// Text is what the search returned. It is untrusted.
	Text string `json:"text,omitempty"`
}

// Tokens counts model calls and what they consumed.
type Tokens struct {
	Calls            int `json:"calls"`
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	TotalTokens      int `json:"total_tokens"`
}

// Plus returns the sum of t and u.
func (t Tokens) Plus(u Tokens) Tokens {
	return Tokens{
		Calls:            t.Calls + u.Calls,
		PromptTokens:     t.PromptTokens + u.PromptTokens,
		CompletionTokens: t.CompletionTokens + u.CompletionTokens,
		TotalTokens:      t.TotalTokens + u.TotalTokens,
	}
}

// Usage is a run's total, and each role's share.
type Usage struct {
	Tokens
	Roles map[string]Tokens `json:"roles"`
}

// Plan splits a question into tasks. A run's plans are numbered from 1.
type Plan struct {
	Number int    `json:"plan"`
	Tasks  []Task `json:"tasks"`
}

// Task is one specialist's share of a plan. A plan's tasks are numbered from 1.
type Task struct {
	Plan        int    `json:"plan"`
	Number      int    `json:"task"`
	Specialist  string `json:"specialist"`
	Instruction string `json:"instruction"`
}

// Finding is how a task ended: with Text, or with an Error.
type Finding struct {
	Task
	Text  string `json:"text"`
	Error string `json:"error,omitempty"`
}

// Delta is the next piece of the draft answer.
type Delta struct {
	Text string `json:"text"`
}

// Verdict is the critic's decision on the draft of one plan.
type Verdict struct {
	Plan     int    `json:"plan"`
	Accepted bool   `json:"accepted"`
	Reason   string `json:"reason"`
}
