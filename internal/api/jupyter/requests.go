package jupyter

// This file answers each type of request.

import (
	"context"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/tidwall/gjson"

	"sandchain/internal/sandbox/language"
	"sandchain/internal/service"
	"sandchain/pkg/event"
)

// refusalName is the name of an error that comes from the server, and not from the code.
const refusalName = "SandchainError"

// answer replies to a request, between the two states by which a client knows that it has all of the output.
func (s *socket) answer(ctx context.Context, r request) {
	s.publish(r, "status", gin.H{"execution_state": "busy"})
	content, err := s.reply(ctx, r)
	if ctx.Err() != nil {
		return
	}
	if err != nil {
		content = errorContent(s.refusal(err))
		content["status"] = "error"
	}
	s.send(r, r.Channel, strings.TrimSuffix(r.kind, "_request")+"_reply", content)
	s.publish(r, "status", gin.H{"execution_state": "idle"})
}

func (s *socket) reply(ctx context.Context, r request) (gin.H, error) {
	switch k := s.kernel; r.kind {
	case "execute_request":
		if r.Channel != "shell" {
			return nil, service.Invalid.Errorf("send execute_request on the shell channel")
		}
		return s.execute(ctx, r), nil
	case "kernel_info_request":
		return gin.H{
			"status": "ok", "protocol_version": protocolVersion, "implementation": "sandchain", "implementation_version": "", "banner": "", "help_links": []any{},
			"language_info": gin.H{"name": k.language, "file_extension": "." + language.Extension(k.language)},
		}, nil
	case "interrupt_request":
		_, err := k.interrupt(ctx)
		return gin.H{"status": "ok"}, err
	case "shutdown_request":
		if gjson.GetBytes(r.Content, "restart").Bool() {
			return gin.H{"status": "ok", "restart": true}, k.restart(ctx)
		}
		return gin.H{"status": "ok", "restart": false}, k.delete(ctx)
	// Consoles ask these three as they start. A kernel here has no widgets, keeps no history, and parses no code.
	case "comm_info_request":
		return gin.H{"status": "ok", "comms": gin.H{}}, nil
	case "history_request":
		return gin.H{"status": "ok", "history": []any{}}, nil
	case "is_complete_request":
		return gin.H{"status": "unknown"}, nil
	}
	return nil, service.NotImplemented.Errorf("a kernel here does not answer %q: it only runs code, with execute_request", r.kind)
}

func (s *socket) refusal(err error) event.CellOutput {
	reason := s.explain(err)
	return event.CellOutput{Type: event.OutputError, ErrorName: refusalName, ErrorValue: reason, Traceback: []string{refusalName + ": " + reason}}
}

func errorContent(o event.CellOutput) gin.H {
	return gin.H{
		"ename": clip(o.ErrorName, maxTextBytes/64), "evalue": clip(o.ErrorValue, maxTextBytes/8),
		"traceback": strings.Split(clip(strings.Join(o.Traceback, "\n"), maxTextBytes), "\n"),
	}
}
