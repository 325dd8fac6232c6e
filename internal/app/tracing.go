package app

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpguts"

	"sandchain/internal/telemetry/tracing"
)

func (s *Settings) tracingTable() []setting {
	return []setting{
		{"OTEL_EXPORTER_OTLP_ENDPOINT", "", func(v string) error { return webURL(&s.Tracing.URL)(strings.TrimSuffix(v, "/") + "/v1/traces") }},
		{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "", webURL(&s.Tracing.URL)},
		{"OTEL_EXPORTER_OTLP_HEADERS", "", headers(&s.Tracing.Headers)},
		{"OTEL_SERVICE_NAME", "sandchain", text(&s.Tracing.Service)},
		{"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "false", func(v string) error {
			s.Tracing.Content = strings.EqualFold(v, "true")
			return oneOf(new(string), "true", "false")(strings.ToLower(v))
		}},
	}
}

// headers never repeats the value, which holds a key.
func headers(into *map[string]string) func(string) error {
	return func(v string) error {
		*into = map[string]string{}
		for pair := range strings.SplitSeq(strings.Trim(v, ", "), ",") {
			name, escaped, ok := strings.Cut(pair, "=")
			value, err := url.PathUnescape(strings.TrimSpace(escaped))
			if name = strings.TrimSpace(name); !ok || err != nil || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return errors.New("write it as name=value,name=value, with a comma or percent sign in a value as %2C or %25")
			}
			(*into)[name] = value
		}
		return nil
	}
}

func (p *process) openTracer(ctx context.Context) (err error) {
	if p.Tracing.URL == "" {
		return nil
	}
	if p.runtime.Tracer, err = tracing.Open(ctx, p.Tracing, p.logger); err == nil {
		p.onClose(p.runtime.Tracer.Close)
	}
	return err
}
