// Package openai serves OpenAI's chat completions API, so that a chat front end can use the chain as if it were a model.
package openai

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/service"
	"sandchain/pkg/event"
)

const (
	modelName = "sandchain"
	// chunkRunes keeps each line of a stream within the buffers of common clients.
	chunkRunes = 2000
)

var model = gin.H{"id": modelName, "object": "model", "created": 0, "owned_by": modelName}

type handler struct{ *service.Service }

// Mount adds the routes.
func Mount(router gin.IRouter, guard auth.Guard, svc *service.Service) {
	v1 := router.Group("/v1", api.FormatProblems(withError), guard.Require())
	v1.GET("/models", api.Handle(listModels))
	v1.GET("/models/:model", api.Handle(getModel))
	v1.POST("/chat/completions", api.Handle(handler{svc}.complete))
}

// withError adds to a problem the member in which OpenAI's clients look for it.
func withError(p api.Problem) any {
	kind := "invalid_request_error"
	if p.Status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return struct {
		api.Problem
		Cause gin.H `json:"error"`
	}{p, gin.H{"message": p.Detail, "type": kind, "param": nil, "code": nil}}
}

func listModels(c *gin.Context) error {
	return api.WriteJSON(c, http.StatusOK, gin.H{"object": "list", "data": []gin.H{model}})
}

func getModel(c *gin.Context) error {
	if err := checkModel(c.Param("model")); err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, model)
}

func checkModel(name string) error {
	if name != modelName {
		return service.NotFound.Errorf(`there is no model %.100q: set "model" to %q`, name, modelName)
	}
	return nil
}

// complete answers a chat completion with the chain. Its client cannot take text back, so it gets no draft.
func (h handler) complete(c *gin.Context) error {
	request, err := readCompletion(c, h.Limits)
	if err != nil {
		return err
	}
	run, err := h.submit(c.Request.Context(), auth.Caller(c), request)
	if err != nil {
		return err
	}
	c.Header("Sandchain-Run", run.ID)
	c.Header("X-Should-Retry", "false") // OpenAI's SDKs would otherwise ask again, and run the code again.
	if request.Stream {
		return h.streamCompletion(c, run, request.StreamOptions.IncludeUsage)
	}
	answer, err := h.Runs.WaitForAnswer(c.Request.Context(), auth.Caller(c), run, func([]service.Event) error { return nil })
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, completion(run, "chat.completion", gin.H{
		"usage":   usageOf(answer),
		"choices": []gin.H{{"index": 0, "finish_reason": "stop", "message": gin.H{"role": "assistant", "content": answer.Answer}}},
	}))
}

func (h handler) streamCompletion(c *gin.Context, run service.Run, withUsage bool) error {
	stream := api.OpenEventStream(c)
	defer stream.Close()
	var failed error
	send := func(data any) {
		line, err := jsontext.Marshal(data)
		if failed = cmp.Or(failed, err); failed == nil {
			_, failed = fmt.Fprintf(stream, "data: %s\n\n", line)
		}
	}
	const object = "chat.completion.chunk"
	sendDelta := func(delta gin.H, finish any) {
		send(completion(run, object, gin.H{"choices": []gin.H{{"index": 0, "delta": delta, "finish_reason": finish}}}))
	}
	sendDelta(gin.H{"role": "assistant", "content": ""}, nil)
	answer, err := h.Runs.WaitForAnswer(c.Request.Context(), auth.Caller(c), run, func([]service.Event) error { return stream.Heartbeat() })
	if err != nil {
		send(withError(api.Explain(c, err)))
		return failed
	}
	for piece := range slices.Chunk([]rune(answer.Answer), chunkRunes) {
		sendDelta(gin.H{"content": string(piece)}, nil)
	}
	sendDelta(gin.H{}, "stop")
	if withUsage {
		send(completion(run, object, gin.H{"choices": []gin.H{}, "usage": usageOf(answer)}))
	}
	_, err = io.WriteString(stream, "data: [DONE]\n\n")
	return cmp.Or(failed, err)
}

func completion(run service.Run, object string, fields gin.H) gin.H {
	maps.Copy(fields, gin.H{"id": "chatcmpl-" + run.ID, "object": object, "created": run.CreatedAt.Unix(), "model": modelName})
	return fields
}

func usageOf(answer event.Answer) gin.H {
	used := answer.Usage
	return gin.H{"prompt_tokens": used.PromptTokens, "completion_tokens": used.CompletionTokens, "total_tokens": used.TotalTokens}
}
