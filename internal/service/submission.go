package service

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/function"
	"sandchain/internal/knowledge"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
	"sandchain/pkg/event"
)

const (
	titleLength       = 80
	maxAttributeBytes = 1024
	maxCollections    = 16
)

// Submission is an event from outside: a question, or code to run.
type Submission struct {
	// An event that repeats the Identity of an earlier one finds that one's run.
	Identity
	Type string
	// Data is the JSON of an event.ChatRequest or an event.CodeRequest.
	Data []byte
	// Undecoded lists other identities to look for. Sandchain's first release stored an event's id and source as they stood in
	// its HTTP headers, still percent-encoded, and a retry of such an event must find its run.
	Undecoded []Identity
	// Refusal, if set, is a reason already found to refuse the event, such as a quota. It is returned only if the event is new:
	// a retry of one that was accepted still finds its run.
	Refusal error
}

// CheckIdentity holds an event's source and id to what can be stored, and sent back in a header.
func CheckIdentity(identity Identity) error {
	for _, attribute := range [][2]string{{"id", identity.ID}, {"source", identity.Source}} {
		if name, value := attribute[0], attribute[1]; len(value) > maxAttributeBytes || !IsPrintable(value) {
			return Invalid.Errorf("the event's %q must be UTF-8 of at most %d bytes, with no control characters", name, maxAttributeBytes)
		}
	}
	return nil
}

// request checks a submission, and returns what to store for it.
func (l Limits) request(caller Caller, s Submission) (store.Request, error) {
	r := store.Request{
		Tenant: caller.Tenant, KeyID: caller.KeyID, Source: s.Source, ID: s.ID, Timeout: l.RunTimeout,
		Undecoded: s.Undecoded, Refusal: s.Refusal, Event: store.Event{Type: s.Type, Role: function.Routes[s.Type]},
	}
	read := map[string]func(*store.Request, []byte) error{event.CodeRequested: l.readCode, event.ChatRequested: l.readChat}[s.Type]
	if read == nil {
		return r, Invalid.Errorf("the type %.200q is not accepted from outside: send %s or %s", s.Type, event.ChatRequested, event.CodeRequested)
	}
	if err := CheckIdentity(s.Identity); err != nil {
		return r, err
	}
	err := read(&r, s.Data)
	return r, err
}

func (l Limits) readCode(r *store.Request, raw []byte) error {
	var (
		data    event.CodeRequest
		timeout *float64
		memory  *float64
	)
	if err := DecodeFields(raw, map[string]any{
		"code": &data.Code, "workspace": &data.Workspace, "timeout_seconds": &timeout,
		"language": &data.Language, "context": &data.Context, "env": &data.Env,
		"image": &data.Image, "memory_mb": &memory, "notebook": &data.Notebook,
	}); err != nil {
		return err
	}
	if err := l.readSandbox(r, &data, memory); err != nil {
		return err
	}
	if err := checkText("code", data.Code, l.CodeBytes, "the code to run"); err != nil {
		return err
	}
	if timeout != nil {
		if data.TimeoutSeconds = *timeout; *timeout <= 0 || *timeout > l.MaxTimeout.Seconds() {
			return Invalid.Errorf(`the field "timeout_seconds" must be above 0 and at most %g: the operator sets the most with SANDCHAIN_MAX_TIMEOUT`, l.MaxTimeout.Seconds())
		}
	}
	if r.Workspace = data.Workspace; data.Workspace != "" {
		if err := CheckName("workspace", data.Workspace); err != nil {
			return err
		}
	}
	if err := l.canonicalizeInterpreter(r, &data); err != nil {
		return err
	}
	return setData(r, data)
}

func (l Limits) readChat(r *store.Request, raw []byte) error {
	var data event.ChatRequest
	if err := DecodeFields(raw, map[string]any{
		"message": &data.Message, "conversation": &data.Conversation, "instructions": &data.Instructions, "collections": &data.Collections,
	}); err != nil {
		return err
	}
	if err := checkText("message", data.Message, l.MessageBytes, "the question"); err != nil {
		return err
	}
	if err := cmp.Or(checkSize("instructions", data.Instructions, l.MessageBytes), canonicalizeCollections(data.Collections)); err != nil {
		return err
	}
	if err := setData(r, data); err != nil {
		return err
	}
	r.Title = title(data.Message)
	if r.Workspace = data.Conversation; data.Conversation != "" {
		return CheckName("conversation", data.Conversation)
	}
	// The digest stays that of what was sent, so that the same event again is seen to be the same.
	data.Conversation = strings.ToLower(rand.Text())
	r.Workspace = data.Conversation
	var err error
	r.Event.Data, err = jsontext.Marshal(data)
	return err
}

// canonicalizeCollections checks a question's list of collections, if it has one, and replaces it with their stored
// names, each once.
func canonicalizeCollections(names *[]string) error {
	if names == nil {
		return nil
	}
	if len(*names) > maxCollections {
		return Invalid.Errorf(`the field "collections" has %d names, and the limit is %d: name fewer`, len(*names), maxCollections)
	}
	stored := []string{}
	for i, name := range *names {
		if err := CheckName(fmt.Sprintf("collections[%d]", i), name); err != nil {
			return err
		}
		if name = knowledge.CanonicalName(name); !slices.Contains(stored, name) {
			stored = append(stored, name)
		}
	}
	*names = stored
	return nil
}

// setData digests the data as decoded, so that a copy with other spacing or order of fields is the same event.
func setData(r *store.Request, data any) (err error) {
	r.Event.Data, err = jsontext.Marshal(data)
	r.Digest = audit.Digest(append([]byte(r.Event.Type), r.Event.Data...))
	return err
}

func checkText(field, text string, limit int, meaning string) error {
	if strings.TrimSpace(text) == "" {
		return Invalid.Errorf("the field %q is missing or empty: put %s in it", field, meaning)
	}
	return checkSize(field, text, limit)
}

func checkSize(field, text string, limit int) error {
	if len(text) > limit {
		return TooLarge.Errorf("the field %q has %d bytes, and the limit is %d: upload data as a workspace's file instead", field, len(text), limit)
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
