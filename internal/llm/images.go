package llm

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3"
)

// This file puts pictures into a request, and takes them out again if the provider refuses them.

// imageTokens is the estimate for one picture, whatever its size: providers scale a large one down.
const imageTokens = 1600

var (
	mentionsImage = regexp.MustCompile(`(?i)image|multi.?modal|\bvision\b|mmproj`)
	// textOnly matches a statement that the model takes no pictures at all, and no complaint about one picture.
	textOnly = regexp.MustCompile(`(?i)` + strings.Join([]string{
		`image_url is only supported by certain models`,                           // OpenAI
		`(not|n't|that) support (image inputs?|images($|\.)|vision|multi.?modal)`, // OpenRouter, Ollama
		`missing data required for image input`,                                   // Ollama
		`not a multi.?modal model|at most 0 image`,                                // vLLM
		`image input is not supported`,                                            // llama.cpp
		`(unknown variant|unsupported content part type)\W+image_url`,             // DeepSeek, llama.cpp
	}, "|"))
	// quotedImage matches a picture's bytes in an error that quotes the request.
	quotedImage = regexp.MustCompile(`;base64,(?:[\w+/=]|\\+/)+`)
)

func hasImages(r Request) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return len(m.Images) > 0 })
}

// contentParts returns a message's text, and its pictures as data URLs.
func contentParts(m Message) []openai.ChatCompletionContentPartUnionParam {
	var parts []openai.ChatCompletionContentPartUnionParam
	if m.Text != "" {
		parts = append(parts, openai.TextContentPart(m.Text))
	}
	for _, image := range m.Images {
		url := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: url}))
	}
	return parts
}

// dropImages returns m without its first n pictures, and with a note so that the model does not describe them unseen.
func (m Message) dropImages(n int) Message {
	if n == 0 {
		return m
	}
	what := "A picture"
	if n > 1 {
		what = fmt.Sprintf("%d pictures", n)
	}
	m.Text, m.Images = strings.TrimSpace(m.Text+"\n\n("+what+" could not be shown.)"), m.Images[n:]
	return m
}

func withoutImages(messages []Message) []Message {
	messages = slices.Clone(messages)
	for i, m := range messages {
		messages[i] = m.dropImages(len(m.Images))
	}
	return messages
}

// blamesImages reports whether e points at the pictures in sent.
func blamesImages(e *APIError, sent Request) bool {
	switch e.status {
	case http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType:
		return hasImages(sent)
	case http.StatusBadRequest, http.StatusNotFound, http.StatusUnprocessableEntity, http.StatusInternalServerError, http.StatusNotImplemented:
		return hasImages(sent) && mentionsImage.MatchString(e.param+" "+e.code+" "+e.message)
	}
	return false
}

// giveUpImages returns the adjustment that leaves pictures out. It outlasts the call only if e says that the model
// takes none.
func giveUpImages(e *APIError, sent Request) adjustment {
	return newAdjustment(capabilities{unsupported: images}, textOnly.MatchString(e.message) && !mayBeEcho(textOnly, sent))
}
