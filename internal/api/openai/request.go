package openai

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/tidwall/gjson"

	"sandchain/internal/api"
	"sandchain/internal/service"
)

// maxChatElements leaves room for thousands of messages, and for the schemas of the tools that clients send along.
const maxChatElements = 100_000

// completionRequest is the part of OpenAI's request that matters here. Sampling fields and tools are ignored.
type completionRequest struct {
	Model    string
	Messages []struct {
		Role    string
		Content json.RawMessage
	}
	User          string
	N             int
	Stream        bool
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	ResponseFormat struct{ Type string } `json:"response_format"`
	ToolChoice     any                   `json:"tool_choice"`

	instructions []string
	// turns holds the user's and the assistant's messages. The last is the question.
	turns []turn
}

type turn struct {
	role, text string
	files      []attachment
}

// question returns what a user's turn asks. A file that comes with no words is a request to look at it.
func (t turn) question() string {
	if strings.TrimSpace(t.text) != "" {
		return t.text
	}
	if len(t.files) == 0 {
		return ""
	}
	var names []string
	for _, f := range t.files {
		names = append(names, strconv.Quote(f.name))
	}
	return fmt.Sprintf("I have attached %s. Use what I attached for my last request, if there is one, or else describe it.", strings.Join(names, ", "))
}

type attachment struct {
	name    string
	content []byte
}

func readCompletion(c *gin.Context, limits service.Limits) (r completionRequest, err error) {
	body, err := api.ReadInline(c, limits, maxChatElements)
	if err != nil {
		return r, err
	}
	err = json.Unmarshal(body, &r)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return r, service.Invalid.Errorf("the field %q cannot be a JSON %s: see /openapi.json", strings.ToLower(wrong.Field), wrong.Value)
	}
	switch {
	case err != nil:
		return r, service.Invalid.Errorf(`the body must be a JSON object with "model" and "messages"`)
	case r.N > 1:
		return r, service.Invalid.Errorf(`the field "n" must be 1: the chain gives one answer`)
	case r.ResponseFormat.Type != "" && r.ResponseFormat.Type != "text":
		return r, service.Invalid.Errorf(`the field "response_format" must be text: the chain answers in Markdown`)
	case r.ToolChoice != nil && r.ToolChoice != "auto" && r.ToolChoice != "none":
		return r, service.Invalid.Errorf(`the field "tool_choice" must be auto or none: the chain calls only its own tools`)
	}
	if err := checkModel(cmp.Or(r.Model, modelName)); err != nil {
		return r, err
	}
	err = r.readMessages()
	return r, err
}

func (r *completionRequest) readMessages() error {
	for i, m := range r.Messages {
		t, err := readContent(gjson.ParseBytes(m.Content), i)
		if err != nil {
			return service.Invalid.Errorf("messages[%d].content: %v", i, err)
		}
		switch t.role = m.Role; m.Role {
		case "system", "developer":
			r.instructions = append(r.instructions, t.text)
		case "user", "assistant", "tool", "function":
			r.turns = append(r.turns, t)
		default:
			return service.Invalid.Errorf("messages[%d].role must be system, developer, user, assistant or tool", i)
		}
	}
	if last := len(r.turns) - 1; last < 0 || r.turns[last].role != "user" || r.turns[last].question() == "" {
		return service.Invalid.Errorf(`the field "messages" must end with a message whose role is user, with a question or a file in it`)
	}
	return nil
}

func readContent(content gjson.Result, message int) (t turn, err error) {
	if content.Type == gjson.String || content.Type == gjson.Null {
		return turn{text: content.Str}, nil
	}
	if !content.IsArray() {
		return t, errors.New("it must be a string or a list of parts")
	}
	var texts []string
	for i, part := range content.Array() {
		switch kind := part.Get("type").Str; kind {
		case "text", "refusal":
			texts = append(texts, part.Get(kind).Str)
		case "file", "image_url":
			header, encoded, ok := strings.Cut(cmp.Or(part.Get("file.file_data").Str, part.Get("image_url.url").Str), ";base64,")
			if !ok {
				header, encoded = "", header
			}
			data, err := base64.StdEncoding.DecodeString(encoded)
			if err != nil || !ok && encoded == "" {
				return t, errors.New("a file or picture must be sent in the request, as a data: URL in base64")
			}
			_, subtype, _ := strings.Cut(header, "/")
			name := cmp.Or(part.Get("file.filename").Str, fmt.Sprintf("attachment-%d-%d.%s", message, i, cmp.Or(subtype, "bin")))
			if err := service.CheckFileName(name); err != nil {
				return t, err
			}
			t.files = append(t.files, attachment{name, data})
		default:
			return t, fmt.Errorf("a part of type %.40q is not taken: send text, file or image_url", kind)
		}
	}
	t.text = strings.Join(texts, "\n\n")
	return t, nil
}
