package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/binding"
	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
)

const maxAttributeBytes = 1024

// parseEvent reads a CloudEvent in binary or structured mode.
func parseEvent(header http.Header, body []byte) (cloudevents.Event, error) {
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	switch mediaType {
	case cloudevents.ApplicationCloudEventsBatchJSON:
		return cloudevents.Event{}, problemf(http.StatusUnsupportedMediaType, "batches are not taken: post one event at a time")
	case cloudevents.ApplicationCloudEventsJSON:
		if err := checkStructured(body); err != nil {
			return cloudevents.Event{}, err
		}
	default:
		if err := checkBinary(header); err != nil {
			return cloudevents.Event{}, err
		}
	}
	e, err := binding.ToEvent(context.Background(), cehttp.NewMessage(header, io.NopCloser(bytes.NewReader(body))))
	if err == nil {
		err = e.Validate()
	}
	if err != nil {
		return cloudevents.Event{}, badRequest("this is not a valid CloudEvent: %.300s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return *e, nil
}

var required = []string{"specversion", "id", "source", "type"}

// checkBinary and checkStructured name the mistakes for which the SDK's own words would not help.
func checkBinary(header http.Header) error {
	for _, name := range required {
		if name = http.CanonicalHeaderKey("ce-" + name); header.Get(name) == "" {
			return badRequest("the header %s is missing: a CloudEvent has Ce-Specversion: 1.0, Ce-Id, Ce-Source and Ce-Type, "+
				"or is sent whole as Content-Type: application/cloudevents+json", name)
		}
	}
	return checkVersion(header.Get("Ce-Specversion"))
}

func checkStructured(body []byte) error {
	if !utf8.Valid(body) {
		return badRequest("the event is not UTF-8: convert it, for example with iconv")
	}
	var attributes map[string]json.RawMessage
	if err := json.Unmarshal(body, &attributes); err != nil {
		return badRequest("the event is not a JSON object: %v", err)
	}
	values := map[string]string{}
	for _, name := range required {
		var value string
		if json.Unmarshal(attributes[name], &value) != nil || value == "" {
			return badRequest("the event's %q is missing or not a string: it needs specversion, id, source and type", name)
		}
		values[name] = value
	}
	return checkVersion(values["specversion"])
}

func checkVersion(version string) error {
	if version != cloudevents.CloudEventsVersionV1 && version != cloudevents.CloudEventsVersionV03 {
		return badRequest("specversion %.20q is not known: send 1.0", version)
	}
	return nil
}

// checkEnvelope holds the attributes to what can be stored, and sent back in a header.
func checkEnvelope(e cloudevents.Event) error {
	for _, attribute := range [][2]string{{"id", e.ID()}, {"source", e.Source()}} {
		if name, value := attribute[0], attribute[1]; len(value) > maxAttributeBytes || !isPlain(value) {
			return badRequest("the event's %q must be UTF-8 of at most %d bytes, with no control characters", name, maxAttributeBytes)
		}
	}
	mediaType, _, _ := mime.ParseMediaType(e.DataContentType())
	if e.DataContentType() != "" && !strings.HasSuffix(mediaType, "/json") && !strings.HasSuffix(mediaType, "+json") {
		return problemf(http.StatusUnsupportedMediaType, "the data's content type is %.100q: send JSON, with Content-Type: application/json", e.DataContentType())
	}
	return nil
}

// writeEvent replies with e in binary mode.
func writeEvent(ctx context.Context, w http.ResponseWriter, e cloudevents.Event) error {
	return cehttp.WriteResponseWriter(ctx, binding.ToMessage(&e), http.StatusOK, w)
}
