package llm_test

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"sandchain/internal/llm"
	"sandchain/internal/llm/llmtest"
)

// withPictures returns a request with one message from the user for each picture.
func withPictures(pictures ...string) llm.Request {
	req := request()
	for _, data := range pictures {
		req.Messages = append(req.Messages, llm.Message{From: llm.User, Text: "See this image.", Images: []llm.Image{{MediaType: "image/png", Data: []byte(data)}}})
	}
	return req
}

func picturesIn(r llmtest.Request) (pictures []string) {
	for _, url := range gjson.GetBytes(r.Params["messages"], "1.content.#.image_url.url").Array() {
		data, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(url.String(), "data:image/png;base64,"))
		pictures = append(pictures, string(data))
	}
	return pictures
}

func TestPicturesSurviveMergingAndTheOldestAreTrimmed(t *testing.T) {
	for size, want := range map[int][]string{32768: {"a", "b", "c"}, 6000: {"b", "c"}, 4096: {"c"}, 1024: nil} {
		server := llmtest.Start(t, hello.Rejecting("tools"))
		client, _ := loggingClient(server, size)
		req := withPictures("a", "b", "c")
		got := last(attempts(t, server, client, req))
		if !slices.Equal(picturesIn(got), want) || got.Last().Images != len(want) || !strings.HasPrefix(got.Last().Content, "Hi\n\nSee this image.") ||
			strings.Count(got.Prompt(), "could not be shown") != 3-len(want) {
			t.Errorf("a context of %d got %s", size, got.Params["messages"])
		}
		if m := req.Messages[2]; len(m.Images) != 1 || m.Text != "See this image." {
			t.Errorf("the caller's message became %+v", m)
		}
	}
}

func TestRefusedPicturesAreLeftOut(t *testing.T) {
	for _, c := range []struct {
		status  int
		message string
		learned bool
	}{
		{400, "Invalid content type. image_url is only supported by certain models.", true},
		{404, "No endpoints found that support image input", true},
		{400, "this model does not support image input", true},
		{500, "this model is missing data required for image input", true},
		{400, "qwen is not a multimodal model", true},
		{500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj", true},
		{400, "messages[1]: unknown variant `image_url`, expected `text`", true},
		{400, "You uploaded an unsupported image.", false},
		{400, "This model does not support images larger than 8000 pixels", false},
		{400, "image/bmp is not supported", false},
		{500, "failed to decode image", false},
		{400, "content must be a string", false},
		{500, "Internal Server Error", false},
		{413, "", false},
	} {
		t.Run(c.message, func(t *testing.T) {
			server := llmtest.Start(t, func(r llmtest.Request) llmtest.Reply {
				if r.Images() > 0 {
					return llmtest.Error(c.status, c.message)
				}
				return hello(r)
			})
			client := server.Client().UseClock(new(llm.FakeClock))
			if got := last(attempts(t, server, client, withPictures("a"))); !strings.HasSuffix(got.Prompt(), "(A picture could not be shown.)") || len(got.Tools) == 0 {
				t.Errorf("the request that was answered: %s", got.Params)
			}
			if learned := attempts(t, server, client, withPictures("b"))[0].Images() == 0; learned != c.learned {
				t.Errorf("learned = %t", learned)
			}
		})
	}
}

func TestPicturesAreKeptWhenTheyAreNotAtFault(t *testing.T) {
	for _, model := range []llmtest.Model{hello.After(llmtest.Error(500, "oops")), hello.Rejecting("temperature")} {
		server := llmtest.Start(t, model)
		if last(attempts(t, server, server.Client().UseClock(new(llm.FakeClock)), withPictures("a"))).Images() != 1 {
			t.Error("the picture was dropped")
		}
	}
}

func TestAQuotedRefusalOfPicturesIsNotLearned(t *testing.T) {
	server := llmtest.Start(t, hello.RejectingImages())
	client, req := server.Client(), withPictures("a")
	req.Messages[1].Text = "This model does not support image input."
	chat(t, client, req)
	if attempts(t, server, client, withPictures("b"))[0].Images() != 1 {
		t.Error("the next call lost its picture")
	}
}

func TestAnErrorNeverHoldsAPicture(t *testing.T) {
	server := llmtest.Start(t, func(r llmtest.Request) llmtest.Reply { return llmtest.Error(403, string(r.Params["messages"])) })
	_, err := server.Client().Chat(t.Context(), withPictures("secret"))
	if err == nil || strings.Contains(err.Error(), "c2VjcmV0") || !strings.Contains(err.Error(), "image/png") {
		t.Errorf("error = %v", err)
	}
}
