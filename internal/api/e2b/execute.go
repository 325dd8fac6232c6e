// This file serves the code interpreter's route that runs a cell, and streams what comes of it as lines of JSON.

package e2b

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/service"
	"sandchain/pkg/event"
)

// cellRequest reads a request to run code.
func (s server) cellRequest(c call) (event.CodeRequest, error) {
	var r struct {
		Code      *string
		ContextID string `json:"context_id"`
		Language  string
		EnvVars   *map[string]string `json:"env_vars"`
	}
	switch err := c.decode(s.Limits.EventBytes(), &r); {
	case err != nil:
		return event.CodeRequest{}, err
	case r.Code == nil:
		return event.CodeRequest{}, service.Invalid.Errorf(`the field "code" is missing: put the code to run in it`)
	case r.ContextID != "" && r.Language != "":
		return event.CodeRequest{}, service.Invalid.Errorf(`give "context_id" or "language", and not both`)
	}
	request := event.CodeRequest{Code: *r.Code, Workspace: c.sandbox, Language: r.Language, Env: r.EnvVars, Notebook: true}
	if r.ContextID == "" {
		return request, nil
	}
	context, err := findContext(c, r.ContextID)
	request.Language, request.Context = context.Language, context.Name
	return request, err
}

func (s server) execute(c call) error {
	ctx := c.Request.Context()
	request, err := s.cellRequest(c)
	if err != nil {
		return err
	}
	if strings.TrimSpace(request.Code) == "" {
		return openCellStream(c).end()
	}
	run, err := s.Timed.StartCell(ctx, c.caller, request)
	if err != nil {
		return err
	}
	out := openCellStream(c)
	result, err := s.Runs.WaitForResult(ctx, c.caller, run, func(events []service.Event) error {
		for _, e := range events {
			if err := out.observe(e.Type, func(data any) error { return s.Runs.Decode(ctx, e, data) }); err != nil {
				return err
			}
		}
		return out.flush(len(events) == 0)
	})
	if (err != nil || result.Status != event.StatusOK && result.Status != event.StatusError) && s.checkRunning(c) != nil {
		panic(http.ErrAbortHandler) // The SDKs learn of a kill from a broken connection. They take any orderly end for the cell's own.
	}
	if err != nil {
		out.sendError("SandboxError", api.Explain(c.Context, err).Detail, nil)
	} else {
		out.complete(result)
	}
	return out.end()
}

// cellStream is the reply. It sends what comes while the code runs, and then whatever more is in the result.
type cellStream struct {
	writer     gin.ResponseWriter
	controller *http.ResponseController
	lastWrite  time.Time
	err        error

	// printed has each stream's text so far, and sent how much of it has gone out. shown counts displays and values.
	printed map[string][]byte
	sent    map[string]int
	shown   int
}

func openCellStream(c call) *cellStream {
	c.Header("Content-Type", "application/x-ndjson")
	c.Header("X-Accel-Buffering", "no")
	return &cellStream{writer: c.Writer, controller: http.NewResponseController(c.Writer), lastWrite: time.Now(), printed: map[string][]byte{}, sent: map[string]int{}}
}

func (o *cellStream) send(kind string, message gin.H) {
	if o.err != nil {
		return
	}
	var line []byte
	message["type"], o.lastWrite = kind, time.Now()
	if line, o.err = jsontext.Marshal(message); o.err == nil {
		_ = o.controller.SetWriteDeadline(o.lastWrite.Add(writeTimeout))
		_, o.err = o.writer.WriteString(lineBreaks.Replace(string(line)) + "\n")
	}
}

// lineBreaks escapes the characters that JSON may leave as they are, and at which the Python SDK would split a line.
var lineBreaks = strings.NewReplacer("\u0085", `\u0085`, "\u2028", `\u2028`, "\u2029", `\u2029`)

func (o *cellStream) observe(eventType string, decode func(any) error) (err error) {
	switch eventType {
	case event.CodeOutput:
		var output event.Output
		if err = decode(&output); err == nil {
			o.printed[output.Stream] = append(o.printed[output.Stream], output.Text...)
			o.sendText(output.Stream, false)
		}
	case event.CodeShown:
		var shown event.Shown
		if err = decode(&shown); err == nil {
			o.shown++
			o.send("result", describeResult(shown.Output))
		}
	}
	return err
}

// sendText sends what is new in a stream. Unless it is to send all, it holds back a line that has no newline yet.
func (o *cellStream) sendText(stream string, all bool) {
	text := o.printed[stream][o.sent[stream]:]
	if !all {
		text = text[:bytes.LastIndexByte(text, '\n')+1]
	}
	if o.sent[stream] += len(text); len(text) > 0 {
		o.send(stream, gin.H{"text": string(text), "timestamp": time.Now().UnixNano()})
	}
}

// flush passes on what has been sent. If the code is quiet, that includes any unfinished line.
func (o *cellStream) flush(quiet bool) error {
	if quiet {
		o.sendText("stdout", true)
		o.sendText("stderr", true)
	}
	if time.Since(o.lastWrite) >= api.HeartbeatEvery {
		o.send("keepalive", gin.H{})
	}
	o.writer.Flush()
	return o.err
}

func (o *cellStream) complete(result event.Result) {
	if result.ExecutionCount > 0 {
		o.send("number_of_executions", gin.H{"execution_count": result.ExecutionCount})
	}
	o.completeText("stdout", result.Stdout)
	o.completeText("stderr", result.Stderr)
	if result.Reason != "" && (result.Status == event.StatusOK || result.StateReset) { // Otherwise the error tells it.
		o.send("stderr", gin.H{"text": result.Reason + "\n", "timestamp": time.Now().UnixNano()})
	}
	for _, output := range result.Outputs {
		switch output.Type {
		case event.OutputDisplay, event.OutputResult:
			if o.shown--; o.shown < 0 {
				o.send("result", describeResult(output))
			}
		case event.OutputError:
			o.sendError(output.ErrorName, output.ErrorValue, output.Traceback)
		}
	}
}

// completeText sends a stream's whole text from where it parts from what came live: that is where its middle was cut, if it was.
func (o *cellStream) completeText(stream, whole string) {
	live, same := o.printed[stream], 0
	for same < min(len(live), len(whole)) && live[same] == whole[same] {
		same++
	}
	o.printed[stream] = append(live, strings.ToValidUTF8(whole[same:], "")...)
	o.sendText(stream, true)
}

func (o *cellStream) sendError(name, value string, traceback []string) {
	o.send("error", gin.H{"name": name, "value": value, "traceback": strings.Join(traceback, "\n")})
}

func (o *cellStream) end() error {
	o.send("end_of_execution", gin.H{})
	o.writer.Flush()
	_ = o.controller.SetWriteDeadline(time.Time{})
	return o.err
}

// formats gives the name of the field for each media type that has one.
var formats = map[string]string{
	"text/plain": "text", "text/html": "html", "text/markdown": "markdown", "image/svg+xml": "svg", "text/latex": "latex",
	"application/javascript": "javascript", "image/png": "png", "image/jpeg": "jpeg", "application/pdf": "pdf", "application/json": "json",
	event.MediaTypeTable: "data", event.MediaTypeChart: "chart",
}

func describeResult(output event.CellOutput) gin.H {
	result, extra := gin.H{"is_main_result": output.Type == event.OutputResult}, gin.H{}
	for mediaType, value := range output.Data {
		if field, known := formats[mediaType]; known {
			result[field] = value
		} else {
			extra[mediaType], result["extra"] = value, extra
		}
	}
	// The SDKs give a string's text without the quotes that an interpreter prints around it.
	var text string
	if json.Unmarshal(output.Data["text/plain"], &text) == nil && len(text) >= 2 && text[0] == text[len(text)-1] && strings.ContainsAny(text[:1], `'"`) {
		result["text"] = text[1 : len(text)-1]
	}
	return result
}
