package gateway

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"sandchain/internal/chain"
	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

const (
	modelName = "sandchain"
	openAIKey = "openai"
	// chunkRunes keeps each line of a stream within the buffers of common clients.
	chunkRunes = 2000
)

var model = gin.H{"id": modelName, "object": "model", "created": 0, "owned_by": modelName}

// speakOpenAI marks a request whose problems also need the member in which OpenAI's clients look for them.
func speakOpenAI(c *gin.Context) { c.Set(openAIKey, true) }

func withOpenAIError(p *problem) any {
	kind := "invalid_request_error"
	if p.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return struct {
		*problem
		Cause gin.H `json:"error"`
	}{p, gin.H{"message": p.Detail, "type": kind, "param": nil, "code": nil}}
}

func listModels(c *gin.Context) error {
	return writeJSON(c, http.StatusOK, gin.H{"object": "list", "data": []gin.H{model}})
}

func getModel(c *gin.Context) error {
	if err := checkModel(c.Param("model")); err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, model)
}

func checkModel(name string) error {
	if name != modelName {
		return problemf(http.StatusNotFound, `there is no model %.100q: set "model" to %q`, name, modelName)
	}
	return nil
}

// complete answers a chat completion with the chain. Its client cannot take text back, so it gets no draft.
func (g *Gateway) complete(c *gin.Context) error {
	request, err := g.readCompletion(c)
	if err != nil {
		return err
	}
	run, err := g.submitChat(c, request)
	if err != nil {
		return err
	}
	c.Header("Sandchain-Run", run.ID)
	c.Header("X-Should-Retry", "false") // OpenAI's SDKs would otherwise ask again, and run the code again.
	if request.Stream {
		return g.streamCompletion(c, run, request.StreamOptions.IncludeUsage)
	}
	answer, err := g.awaitAnswer(c, run, func([]store.Event) error { return nil })
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, completion(run, "chat.completion", gin.H{
		"usage":   usageOf(answer),
		"choices": []gin.H{{"index": 0, "finish_reason": "stop", "message": gin.H{"role": "assistant", "content": answer.Answer}}},
	}))
}

func (g *Gateway) streamCompletion(c *gin.Context, run store.Run, withUsage bool) error {
	stream := openStream(c)
	defer stream.close()
	var failed error
	send := func(data any) {
		line, err := jsontext.Marshal(data)
		if failed == nil {
			failed = errors.Join(err, stream.send("data: "+string(line)+"\n\n"))
		}
	}
	const object = "chat.completion.chunk"
	sendDelta := func(delta gin.H, finish any) {
		send(completion(run, object, gin.H{"choices": []gin.H{{"index": 0, "delta": delta, "finish_reason": finish}}}))
	}
	sendDelta(gin.H{"role": "assistant", "content": ""}, nil)
	answer, err := g.awaitAnswer(c, run, func([]store.Event) error { return stream.send("") })
	if err != nil {
		send(withOpenAIError(g.explain(c, err)))
		return failed
	}
	for piece := range slices.Chunk([]rune(answer.Answer), chunkRunes) {
		sendDelta(gin.H{"content": string(piece)}, nil)
	}
	sendDelta(gin.H{}, "stop")
	if withUsage {
		send(completion(run, object, gin.H{"choices": []gin.H{}, "usage": usageOf(answer)}))
	}
	return errors.Join(failed, stream.send("data: [DONE]\n\n"))
}

func completion(run store.Run, object string, fields gin.H) gin.H {
	maps.Copy(fields, gin.H{"id": "chatcmpl-" + run.ID, "object": object, "created": run.CreatedAt.Unix(), "model": modelName})
	return fields
}

func usageOf(answer event.Answer) gin.H {
	used := answer.Usage
	return gin.H{"prompt_tokens": used.PromptTokens, "completion_tokens": used.CompletionTokens, "total_tokens": used.TotalTokens}
}

// awaitAnswer returns a question's accepted answer, with links that work outside the server's own page.
func (g *Gateway) awaitAnswer(c *gin.Context, run store.Run, observe func([]store.Event) error) (answer event.Answer, err error) {
	result, err := g.attend(c, run, observe)
	if err != nil {
		return answer, err
	}
	if result.Type != event.ChatAnswered {
		var failure event.Failure
		if err := result.Decode(&failure); err != nil {
			return answer, err
		}
		return answer, problemf(http.StatusBadGateway, "the question was not answered: %s", failure.Error)
	}
	if err := result.Decode(&answer); err != nil {
		return answer, err
	}
	link, err := g.linker(c)
	// Only what this run made is signed: a model or a program may write any path.
	var swaps []string
	swap := func(path string) { swaps = append(swaps, "]("+path+")", "]("+link(path)+")") }
	for _, x := range answer.Executions {
		swap("/v1/executions/" + x.ExecutionID + ".result.json")
		for _, f := range x.Files {
			swap(f.URL)
		}
	}
	answer.Answer = strings.NewReplacer(swaps...).Replace(chain.WithSources(answer))
	return answer, err
}
