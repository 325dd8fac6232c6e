package gateway

import (
	"bytes"
	"encoding/json"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	"github.com/gin-gonic/gin"

	"sandchain/internal/encoding/httpbinding"
	"sandchain/internal/function"
	"sandchain/internal/store"
)

const maxAttributeBytes = 1024

// received is an event from outside.
type received struct {
	cloudevents.Event
	// undecoded lists what an earlier release, which did not decode headers, may have stored as its identity.
	undecoded []store.Identity
	// refusal, if set, is the answer unless that release accepted the event.
	refusal error
}

// parseEvent reads a CloudEvent in binary or structured mode.
func parseEvent(header http.Header, body []byte) (received, error) {
	mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type"))
	switch mediaType {
	case cloudevents.ApplicationCloudEventsBatchJSON:
		return received{}, problemf(http.StatusUnsupportedMediaType, "batches are not taken: post one event at a time")
	case cloudevents.ApplicationCloudEventsJSON:
		if err := checkStructured(body); err != nil {
			return received{}, err
		}
		e, err := readEvent(header, body)
		if err != nil {
			return received{}, err
		}
		return received{Event: e, undecoded: undecodedIdentities(e)}, nil
	}
	e, err := readBinary(header, body)
	if err == nil {
		return received{Event: e, undecoded: undecodedIdentities(e, store.Identity{Source: header.Get("Ce-Source"), ID: header.Get("Ce-Id")})}, nil
	}
	if asSent, invalid := readEvent(header, body); invalid == nil {
		return received{Event: asSent, refusal: err}, nil
	}
	return received{}, err
}

func readBinary(header http.Header, body []byte) (e cloudevents.Event, err error) {
	if header, err = httpbinding.Decode(header); err != nil {
		return e, badRequest("%v", err)
	}
	if err = checkBinary(header); err != nil {
		return e, err
	}
	if e, err = readEvent(header, body); err != nil {
		return e, err
	}
	return e, checkEnvelope(e)
}

func readEvent(header http.Header, body []byte) (cloudevents.Event, error) {
	e, err := httpbinding.Read(header, bytes.NewReader(body))
	if err != nil {
		return e, badRequest("this is not a valid CloudEvent: %.300s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return e, nil
}

// undecodedIdentities returns e's identity as it stood in headers, where that differs from its own: in those
// that were sent, if any, and in those that the binding prescribes, since a retry may come in another mode.
func undecodedIdentities(e cloudevents.Event, sent ...store.Identity) (identities []store.Identity) {
	own, id := store.Identity{Source: e.Source(), ID: e.ID()}, httpbinding.Encode(e.ID())
	for _, identity := range append(sent, store.Identity{Source: own.Source, ID: id}, store.Identity{Source: httpbinding.Encode(own.Source), ID: id}) {
		source, err := url.Parse(identity.Source)
		if err != nil {
			continue
		}
		identity.Source = source.String() // The SDK normalises a source in this way.
		if identity != own && isPlain(identity.Source+identity.ID) && !slices.Contains(identities, identity) {
			identities = append(identities, identity)
		}
	}
	return identities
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
	if err := checkElements(body, maxElements); err != nil {
		return err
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
func (g *Gateway) writeEvent(c *gin.Context, run store.Run, e store.EventHead) error {
	header, err := httpbinding.Header(function.Envelope(run, e.Event))
	if err != nil {
		return err
	}
	for name := range header {
		c.Header(name, header.Get(name))
	}
	c.Header("Content-Length", strconv.FormatInt(e.Size, 10))
	return g.Store.Events.WriteData(c.Request.Context(), c.Writer, e)
}
