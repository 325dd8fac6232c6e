package tracing

import (
	"context"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// This file makes the spans of a run (all the work for one request) and of its steps. A step is the handling of one
// event by one role, such as the planner.

const operation = attribute.Key("gen_ai.operation.name")

// Step starts the span of one attempt at a step. l is the worker's lease: its temporary, exclusive hold on that step.
// EndStep ends the span.
func (t *Tracer) Step(ctx context.Context, l *store.Lease) context.Context {
	if t == nil {
		return ctx
	}
	name, attributes := "invoke_agent "+l.Event.Role, []attribute.KeyValue{operation.String("invoke_agent"), attribute.String("gen_ai.agent.name", l.Event.Role)}
	if l.Event.Type == event.CodeRequested {
		name, attributes = "execute_tool code_interpreter", []attribute.KeyValue{operation.String("execute_tool"), attribute.String("gen_ai.tool.name", "code_interpreter")}
		if t.content {
			attributes = append(attributes, attribute.String("gen_ai.tool.call.arguments", clip(string(l.Event.Data))))
		}
	}
	ctx = context.WithValue(trace.ContextWithSpanContext(ctx, root(l.Run.ID)), tracerKey{}, t)
	ctx, _ = t.tracer.Start(ctx, name, trace.WithAttributes(append(attributes,
		attribute.String("cloudevents.event_id", l.Event.ID), attribute.String("cloudevents.event_type", l.Event.Type), attribute.Int("sandchain.attempt", l.Attempt))...))
	return ctx
}

// EndStep ends the span in ctx, which Step returned. finish is set if the step ran code.
func (t *Tracer) EndStep(ctx context.Context, outcome string, finish *store.Finish, err error) {
	if t == nil {
		return
	}
	span := trace.SpanFromContext(ctx)
	defer span.End()
	span.SetAttributes(attribute.String("sandchain.outcome", outcome))
	if err != nil {
		fail(span, outcome, err.Error())
	}
	if finish == nil {
		return
	}
	span.SetAttributes(attribute.String("gen_ai.tool.call.id", finish.ID), attribute.String("sandchain.execution.status", string(finish.Status)))
	if t.content {
		span.SetAttributes(attribute.String("gen_ai.tool.call.result", clip(string(finish.Result))))
	}
	if finish.Status != event.StatusOK {
		fail(span, string(finish.Status), "the code's status is "+string(finish.Status))
	}
}

// Run reports the root span of a run that has ended.
func (t *Tracer) Run(ctx context.Context, st *store.Store, run store.Run, terminal store.Event) {
	if t == nil {
		return
	}
	_, span := t.tracer.Start(context.WithValue(ctx, idGenerator{}, run.ID), "invoke_workflow "+strings.TrimPrefix(run.RequestType, event.Prefix),
		trace.WithNewRoot(), trace.WithTimestamp(run.CreatedAt), trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(
			operation.String("invoke_workflow"), attribute.String("sandchain.tenant", run.Tenant), attribute.String("sandchain.result", terminal.Type)))
	defer span.End()
	if terminal.Type == event.ChatFailed {
		fail(span, "failed", gjson.GetBytes(terminal.Data, "error").Str)
	}
	if !run.IsChat() {
		return
	}
	span.SetAttributes(attribute.String("gen_ai.conversation.id", run.WorkspaceID))
	if !t.content {
		return
	}
	if asked, err := st.Events.Request(ctx, run); err == nil {
		span.SetAttributes(inputs.String(encode(newMessage("user", gjson.GetBytes(asked.Data, "message").Str))),
			outputs.String(encode(newMessage("assistant", gjson.GetBytes(terminal.Data, "answer").Str))))
	}
}

func fail(span trace.Span, kind, reason string) {
	span.SetAttributes(attribute.String("error.type", kind))
	span.SetStatus(codes.Error, clip(reason))
}

// clip cuts text to maxText, and removes invalid UTF-8, one byte of which would make a whole batch of spans fail.
func clip(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
