package llm

import (
	"encoding/json"

	"sandchain/pkg/event"
)

// Speaker says whose words a message holds.
type Speaker string

// The speakers of a conversation with a model.
const (
	System     Speaker = "system"
	User       Speaker = "user"
	Assistant  Speaker = "assistant"
	ToolResult Speaker = "tool"
)

// Message is one message of a prompt.
type Message struct {
	From Speaker
	Text string
	// Images go with a User message. A model that refuses them gets a note in the text instead.
	Images []Image
	// Calls and Extra repeat those of the Reply that an Assistant message stands for.
	Calls []Call
	Extra Fields
	// CallID names the call that a ToolResult message answers.
	CallID string
	// Optional messages are the first to go, oldest first, when a prompt does not fit.
	Optional bool
}

// Image is the content of a picture's file, with a media type such as image/png.
type Image struct {
	MediaType string
	Data      []byte
}

// Fields are JSON fields outside the OpenAI protocol. Some providers refuse a conversation unless they come back.
type Fields map[string]json.RawMessage

// Call is a model's request for a tool. Nothing in it has been checked.
type Call struct {
	ID        string `json:"id,omitempty"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Extra     Fields `json:"extra,omitempty"`
}

// Tool describes a function that a model may call.
type Tool struct {
	Name, Description string
	// Argument names the function's one required string argument, unless Parameters is set.
	Argument string
	// Parameters is a full JSON schema of the arguments. It is sent as it is.
	Parameters json.RawMessage
}

// Schema asks for a JSON reply. Providers may ignore it, so the prompt must ask too, and the reply be checked.
type Schema struct {
	Name string
	JSON json.RawMessage
}

// NoLimit, as Request.MaxTokens, leaves the length of the reply to the model's own limit.
const NoLimit = -1

// Request is one question to a model.
type Request struct {
	// Tenant is whom the call is for. What one tenant's calls show about a provider never changes another's.
	Tenant string
	// Role names the calling agent, such as planner. It picks the model from Config.RoleModels.
	Role     string
	Messages []Message
	Tools    []Tool
	// NoToolCalls asks for a reply in words, while the tools are still described. A provider may ignore it.
	NoToolCalls bool
	Schema      *Schema
	// MaxTokens bounds the reply, unless it is NoLimit. A model that reasons first is given more.
	MaxTokens int
	// OnText receives the reply's text as it is written. OnRestart is called before a retry, and means that the text
	// received so far must be discarded.
	OnText    func(piece string)
	OnRestart func()
	// Enough, if set, is called with the text so far. If it returns true, the reply ends there.
	Enough func(text string) bool
}

// Reply is a whole answer: never part of a stream that broke, and never the model's reasoning.
type Reply struct {
	Text  string
	Calls []Call
	Extra Fields
	// Truncated is set when the reply stopped at the token limit.
	Truncated bool
	// NoTools is set when the request offered tools, and was answered without them because the provider refused them.
	NoTools bool
	Model   string
	// Tokens covers every attempt that was answered. It is an estimate where the provider gave no count.
	Tokens event.Tokens
}
