// Package httpbinding reads and writes CloudEvents over HTTP. It adds the one rule of the HTTP binding (1.0.2, section
// 3.1.3.2) that the Go SDK leaves out: the value of a Ce- header is percent-encoded. A sender calls Header; a receiver
// calls Decode, then Read.
package httpbinding

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/cloudevents/sdk-go/v2/binding"
	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"
)

const prefix = "Ce-"

// Header returns the headers of e in binary mode. The body that goes with them is e.Data().
func Header(e cloudevents.Event) (http.Header, error) {
	request := &http.Request{Header: http.Header{}}
	err := cehttp.WriteRequest(context.Background(), binding.ToMessage(&e), request)
	for name, values := range request.Header {
		if strings.HasPrefix(name, prefix) {
			values[0] = Encode(values[0])
		}
	}
	return request.Header, err
}

// Encode returns an attribute as the value of a header.
func Encode(attribute string) string {
	var value strings.Builder
	for _, b := range []byte(attribute) {
		if b <= ' ' || b > '~' || b == '"' || b == '%' {
			fmt.Fprintf(&value, "%%%02X", b)
		} else {
			value.WriteByte(b)
		}
	}
	return value.String()
}

// Decode returns a copy of header in which each Ce- header holds its attribute's own text.
func Decode(header http.Header) (http.Header, error) {
	decoded := header.Clone()
	for name, values := range decoded {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if values[0] = decodeValue(name, values[0]); !utf8.ValidString(values[0]) {
			return nil, fmt.Errorf("the header %.40s is not UTF-8 once it is percent-decoded: write a percent sign as %%25", name)
		}
	}
	return decoded, nil
}

var (
	quotedString = regexp.MustCompile(`^"(?:[^"\\]|\\.)*"$`)
	quotedPair   = regexp.MustCompile(`\\(.)`)
)

// decodeValue keeps a value that cannot be the result of encoding, such as "50% off": senders that are built
// on the Go SDK, Knative among them, do not encode.
func decodeValue(name, value string) string {
	if quotedString.MatchString(value) {
		value = quotedPair.ReplaceAllString(value[1:len(value)-1], "$1")
	}
	decoded, err := url.PathUnescape(value)
	if err == nil && (name == "Ce-Source" || name == "Ce-Dataschema") {
		_, err = url.Parse(decoded)
	}
	if err != nil {
		return value
	}
	return decoded
}

// Read parses and validates the event in an HTTP message, in binary or structured mode. It does not percent-decode
// header, so call Decode first.
func Read(header http.Header, body io.Reader) (cloudevents.Event, error) {
	message := cehttp.NewMessage(header, io.NopCloser(body))
	e, err := binding.ToEvent(context.Background(), message)
	if err != nil {
		return cloudevents.Event{}, err
	}
	// The SDK trims the spaces around an id in binary mode alone, which would give one event two identities.
	if v1, ok := e.Context.(*cloudevents.EventContextV1); ok && message.ReadEncoding() == binding.EncodingBinary {
		v1.ID = header.Get("Ce-Id")
	}
	return *e, e.Validate()
}
