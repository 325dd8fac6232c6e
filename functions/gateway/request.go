package gateway

import (
	"crypto/rand"
	"net/http"
	"strings"
	"unicode"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/function"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

const titleLength = 80

// maxEventBytes leaves room for text of which every byte is written as a JSON escape.
func (l Limits) maxEventBytes() int64 { return int64(6*max(l.CodeBytes, l.MessageBytes) + 64<<10) }

// request checks an event from outside, and returns what to store for it.
func (l Limits) request(key store.Key, e received) (store.Request, error) {
	r := store.Request{
		Tenant: key.Tenant, KeyID: key.ID, Source: e.Source(), ID: e.ID(), Timeout: l.RunTimeout, MaxOpen: l.OpenRuns,
		Undecoded: e.undecoded, Refusal: e.refusal, Event: store.Event{Type: e.Type(), Role: function.Routes[e.Type()]},
	}
	read := map[string]func(*store.Request, []byte) error{event.CodeRequested: l.readCode, event.ChatRequested: l.readChat}[e.Type()]
	if read == nil {
		return r, badRequest("the type %.200q is not accepted from outside: send %s or %s", e.Type(), event.ChatRequested, event.CodeRequested)
	}
	if err := checkEnvelope(e.Event); err != nil {
		return r, err
	}
	err := read(&r, e.Data())
	return r, err
}

func (l Limits) readCode(r *store.Request, raw []byte) error {
	var (
		data    event.CodeRequest
		timeout *float64
	)
	if err := decodeFields(raw, map[string]any{"code": &data.Code, "workspace": &data.Workspace, "timeout_seconds": &timeout}); err != nil {
		return err
	}
	if err := checkText("code", data.Code, l.CodeBytes, "the Python to run"); err != nil {
		return err
	}
	if timeout != nil {
		if data.TimeoutSeconds = *timeout; *timeout <= 0 || *timeout > l.MaxTimeout.Seconds() {
			return badRequest(`the field "timeout_seconds" must be above 0 and at most %g`, l.MaxTimeout.Seconds())
		}
	}
	if r.Workspace = data.Workspace; data.Workspace != "" {
		if err := checkName("workspace", data.Workspace); err != nil {
			return err
		}
	}
	return setData(r, data)
}

func (l Limits) readChat(r *store.Request, raw []byte) error {
	var data event.ChatRequest
	if err := decodeFields(raw, map[string]any{"message": &data.Message, "conversation": &data.Conversation}); err != nil {
		return err
	}
	if err := checkText("message", data.Message, l.MessageBytes, "the question"); err != nil {
		return err
	}
	if err := setData(r, data); err != nil {
		return err
	}
	r.Title = title(data.Message)
	if r.Workspace = data.Conversation; data.Conversation != "" {
		return checkName("conversation", data.Conversation)
	}
	// The digest stays that of what was sent, so that the same event again is seen to be the same.
	data.Conversation = strings.ToLower(rand.Text())
	r.Workspace = data.Conversation
	var err error
	r.Event.Data, err = jsontext.Marshal(data)
	return err
}

// setData digests the data as decoded, so that a copy with other spacing or order of fields is the same event.
func setData(r *store.Request, data any) (err error) {
	r.Event.Data, err = jsontext.Marshal(data)
	r.Digest = audit.Digest(append([]byte(r.Event.Type), r.Event.Data...))
	return err
}

func checkText(field, text string, limit int, meaning string) error {
	if strings.TrimSpace(text) == "" {
		return badRequest("the field %q is missing or empty: put %s in it", field, meaning)
	}
	if len(text) > limit {
		return problemf(http.StatusRequestEntityTooLarge, "the field %q has %d bytes, and the limit is %d: upload data as a workspace's file instead", field, len(text), limit)
	}
	return nil
}

// title returns the start of a message, on one line.
func title(message string) string {
	words := strings.FieldsFunc(message, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	line := []rune(strings.Join(words[:min(len(words), titleLength)], " "))
	if len(line) > titleLength {
		return string(line[:titleLength-1]) + "…"
	}
	return string(line)
}
