package rest

import (
	"bytes"
	"encoding/json"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/encoding/httpbinding"
	"sandchain/internal/function"
	"sandchain/internal/service"
)

// received is a CloudEvent that was posted to the server.
type received struct {
	service.Submission
	// forRole is set if Sandchain itself published the event, for one of its roles.
	forRole bool
}

// parseEvent reads a CloudEvent in binary or structured mode.
func parseEvent(header http.Header, body []byte) (received, error) {
	var (
		e   cloudevents.Event
		s   service.Submission
		err error
	)
	switch mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type")); mediaType {
	case cloudevents.ApplicationCloudEventsBatchJSON:
		return received{}, service.Unsupported.Errorf("batches are not taken: post one event at a time")
	case cloudevents.ApplicationCloudEventsJSON:
		if err = checkStructured(body); err == nil {
			e, err = readEvent(header, body)
		}
		if err != nil {
			return received{}, err
		}
		s.Undecoded = undecodedIdentities(e)
	default:
		if e, s.Refusal = readBinary(header, body); s.Refusal == nil {
			s.Undecoded = undecodedIdentities(e, service.Identity{Source: header.Get("Ce-Source"), ID: header.Get("Ce-Id")})
		} else if e, err = readEvent(header, body); err != nil { // As it stands, an earlier release may have accepted it.
			return received{}, s.Refusal
		}
	}
	s.Identity, s.Type, s.Data = identityOf(e), e.Type(), e.Data()
	_, forRole := e.Extensions()[function.Next]
	return received{s, forRole}, checkContentType(e.DataContentType())
}

func identityOf(e cloudevents.Event) service.Identity {
	return service.Identity{Source: e.Source(), ID: e.ID()}
}

func readBinary(header http.Header, body []byte) (e cloudevents.Event, err error) {
	if header, err = httpbinding.Decode(header); err != nil {
		return e, service.Invalid.Errorf("%v", err)
	}
	if err = checkBinary(header); err != nil {
		return e, err
	}
	if e, err = readEvent(header, body); err != nil {
		return e, err
	}
	return e, service.CheckIdentity(identityOf(e))
}

func readEvent(header http.Header, body []byte) (cloudevents.Event, error) {
	e, err := httpbinding.Read(header, bytes.NewReader(body))
	if err != nil {
		return e, service.Invalid.Errorf("this is not a valid CloudEvent: %.300s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return e, nil
}

// undecodedIdentities returns e's identity as it stood in headers, where that differs from its own: in those
// that were sent, if any, and in those that the binding prescribes, since a retry may come in another mode.
func undecodedIdentities(e cloudevents.Event, sent ...service.Identity) (identities []service.Identity) {
	own, id := identityOf(e), httpbinding.Encode(e.ID())
	for _, identity := range append(sent, service.Identity{Source: own.Source, ID: id}, service.Identity{Source: httpbinding.Encode(own.Source), ID: id}) {
		source, err := url.Parse(identity.Source)
		if err != nil {
			continue
		}
		identity.Source = source.String() // The SDK normalises a source in this way.
		if identity != own && service.IsPrintable(identity.Source+identity.ID) && !slices.Contains(identities, identity) {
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
			return service.Invalid.Errorf("the header %s is missing: a CloudEvent has Ce-Specversion: 1.0, Ce-Id, Ce-Source and Ce-Type, "+
				"or is sent whole as Content-Type: application/cloudevents+json", name)
		}
	}
	return checkVersion(header.Get("Ce-Specversion"))
}

func checkStructured(body []byte) error {
	if !utf8.Valid(body) {
		return service.Invalid.Errorf("the event is not UTF-8: convert it, for example with iconv")
	}
	if err := service.CheckElements(body, service.MaxElements); err != nil {
		return err
	}
	var attributes map[string]json.RawMessage
	if err := json.Unmarshal(body, &attributes); err != nil {
		return service.Invalid.Errorf("the event is not a JSON object: %v", err)
	}
	values := map[string]string{}
	for _, name := range required {
		var value string
		if json.Unmarshal(attributes[name], &value) != nil || value == "" {
			return service.Invalid.Errorf("the event's %q is missing or not a string: it needs specversion, id, source and type", name)
		}
		values[name] = value
	}
	return checkVersion(values["specversion"])
}

func checkVersion(version string) error {
	if version != cloudevents.CloudEventsVersionV1 && version != cloudevents.CloudEventsVersionV03 {
		return service.Invalid.Errorf("specversion %.20q is not known: send 1.0", version)
	}
	return nil
}

func checkContentType(contentType string) error {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	if contentType != "" && !strings.HasSuffix(mediaType, "/json") && !strings.HasSuffix(mediaType, "+json") {
		return service.Unsupported.Errorf("the data's content type is %.100q: send JSON, with Content-Type: application/json", contentType)
	}
	return nil
}
