package jupyter

// This file runs a cell.

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/gin-gonic/gin"

	"sandchain/internal/service"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

// execute runs a request's code, publishes its outputs, and returns the content of the reply.
func (s *socket) execute(ctx context.Context, r request) gin.H {
	if r.number <= s.abortThrough {
		return gin.H{"status": "aborted", "execution_count": s.count}
	}
	asked := struct {
		Code        *string `json:"code"`
		Silent      bool    `json:"silent"`
		StopOnError bool    `json:"stop_on_error"`
	}{StopOnError: true}
	var (
		result event.Result
		err    error
	)
	if json.Unmarshal(r.Content, &asked) != nil || asked.Code == nil {
		err = service.Invalid.Errorf(`the content must have "code", a string; "silent" and "stop_on_error" are true or false`)
	}
	out := &outputs{socket: s, parent: r, silent: asked.Silent, printed: map[string]int{}}
	if err == nil && strings.TrimSpace(*asked.Code) != "" {
		result, err = s.run(ctx, *asked.Code, out)
	}
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		result.Outputs = []event.CellOutput{s.refusal(err)}
	}
	if result.ExecutionCount > 0 {
		s.lastExecution, s.count = result.ExecutionID, result.ExecutionCount
	}
	// This comes before the error is published, since a client may send its next cell as soon as it has seen that.
	if (err != nil || cmp.Or(result.Status, event.StatusOK) != event.StatusOK) && asked.StopOnError && !asked.Silent {
		s.abortThrough = s.received.Load()
	}
	reply := gin.H{"status": "ok", "payload": []any{}, "user_expressions": gin.H{}}
	if failure := out.finish(result); failure != nil {
		reply = errorContent(*failure)
		reply["status"] = "error"
	}
	reply["execution_count"] = s.count
	return reply
}

func (s *socket) run(ctx context.Context, code string, out *outputs) (result event.Result, err error) {
	k := s.kernel
	if err := s.refreshCount(ctx); err != nil {
		return result, err
	}
	out.publish("execute_input", gin.H{"code": clip(code, maxTextBytes), "execution_count": s.count + 1})
	// A client that leaves now must not leave a run behind, so only the wait, which cancels the run, sees ctx end.
	lasting := context.WithoutCancel(ctx)
	run, err := k.svc.Runs.Start(lasting, k.caller, service.Identity{Source: eventSource, ID: k.id + "/" + rand.Text()}, event.CodeRequested,
		event.CodeRequest{Code: code, Workspace: k.workspace.Name, Language: k.language, Notebook: true})
	if err != nil {
		return result, err
	}
	// If the kernel was deleted a moment ago, the run has made a new workspace of its name.
	if _, err := findKernel(lasting, k.svc, k.caller, k.id); isKind(err, service.NotFound) {
		return result, cmp.Or(k.delete(lasting), err)
	}
	return k.svc.Runs.WaitForResult(ctx, k.caller, run, func(events []service.Event) error { return out.forward(ctx, events) })
}

// refreshCount reads the kernel's execution count from the record if a restart, or another socket, has changed it.
// It fails if the kernel is gone.
func (s *socket) refreshCount(ctx context.Context) error {
	k := s.kernel
	latest, err := k.lastExecution(ctx)
	if isKind(err, service.NotFound) {
		return service.NotFound.Errorf("the kernel was deleted: start another")
	}
	if err != nil || latest == s.lastExecution {
		return err
	}
	var recorded struct {
		Count int `json:"execution_count"`
	}
	// A result that cannot be read, such as one that was pruned, makes only the number in execute_input wrong.
	if x, err := k.svc.Executions.Get(ctx, k.caller, latest); err == nil {
		if result, _, err := k.svc.Executions.OpenArtifact(ctx, x, audit.Result); err == nil {
			_ = json.NewDecoder(result).Decode(&recorded)
		}
	}
	s.lastExecution, s.count = latest, recorded.Count
	return nil
}
