package gateway

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/api/auth"
	"sandchain/internal/function"
	"sandchain/internal/function/broker"
	"sandchain/internal/knowledge"
	"sandchain/internal/knowledge/index"
	"sandchain/internal/knowledge/reader/readertest"
	"sandchain/internal/sandbox"
	"sandchain/internal/service"
	"sandchain/internal/store/storetest"
)

// FuzzRequest sends every route whatever HTTP allows. Nothing may panic, or be blamed on the server.
func FuzzRequest(f *testing.F) {
	const asJSON = "Content-Type: application/json\r\nAccept: application/json, text/event-stream"
	for _, seed := range [][3]string{
		{"POST /v1/events", "Content-Type: application/cloudevents+json\r\nPrefer: wait=1",
			`{"specversion": "1.0", "id": "1", "source": "/s", "type": "dev.sandchain.chat.requested", "data": {"message": "?", "conversation": "c"}}`},
		{"PUT /v1/workspaces/w/files/a/b.csv", "Content-Encoding: identity", "a,b"},
		{"GET /v1/workspaces/w/files/a/b.csv", "Range: bytes=1-\r\nIf-None-Match: \"x\"", ""},
		{"DELETE /v1/workspaces/w/files/%00", "Origin: http://localhost", ""},
		{"GET /v1/executions?since=2026-01-31&until=20270101T000000&status=ok&limit=5&cursor=x", "Authorization: Bearer x", ""},
		{"GET /v1/runs/r/events?after=1&token=a.1.b", "Last-Event-ID: 2", ""},
		{"PATCH /v1/conversations/c", asJSON, `{"title": "T"}`},
		{"PUT /v1/collections/legal/documents/a/b.csv", "Accept: application/x-ndjson", "Rents\nitem;price\nlamp;5"},
		{"GET /v1/collections/legal_docs/documents?limit=1&cursor=a", "Accept: */*", ""},
		{"GET /v1/collections/legal_docs/search?q=lamp&limit=2", "Accept: */*", ""},
		{"DELETE /v1/collections/legal_docs/documents/a/b.csv", "Accept: */*", ""},
		{"POST /v1/tokens", asJSON, `{"url": "/v1/workspaces/w/files/a"}`},
		{"POST /v1/chat/completions", asJSON, `{"model": "sandchain", "messages": [{"role": "user", "content": [{"type": "text", "text": "?"}]}]}`},
		{"POST /mcp", asJSON, `{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "read_file", "arguments": {"workspace": "w", "name": "a"}}}`},
	} {
		f.Add(seed[0], seed[1], seed[2])
	}
	st, logger := storetest.SQLite(f).Store, slog.New(slog.DiscardHandler)
	closed, stop := context.WithCancel(f.Context())
	stop() // No role is there, so nothing may wait for one.
	svc := service.New(service.Config{
		Store: st, Sandbox: sandbox.DefaultLimits(), Draining: f.Context(), Closing: closed, Logger: logger,
		Library:    &knowledge.Library{Store: st, Index: index.NewSQL(st), Read: readertest.Fake(st), MaxBytes: 1 << 10},
		Runtime:    &function.Runtime{Store: st, Logger: logger, Sink: broker.NewEmbedded(func(context.Context, string, cloudevents.Event) error { return nil }, logger)},
		Limits:     service.Limits{CodeBytes: 1 << 10, MessageBytes: 1 << 10, MaxTimeout: time.Minute, RunTimeout: time.Hour, OpenRuns: 1000},
		CanRunCode: func(context.Context) error { return nil },
	})
	handler := New(svc, auth.Guard{Keys: svc.Keys, Loopback: true}, nil)
	f.Fuzz(func(t *testing.T, line, headers, body string) {
		parsed, err := http.ReadRequest(bufio.NewReader(strings.NewReader(line + " HTTP/1.1\r\nHost: localhost\r\n" + headers + "\r\n\r\n")))
		if err != nil {
			return // The HTTP server refuses it.
		}
		parsed.Body, parsed.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, parsed.WithContext(t.Context()))
		if text := reply.Body.String(); reply.Code >= 500 && !strings.Contains(text, "shutting down") || strings.Contains(text, "log has the cause") {
			t.Errorf("%d %s", reply.Code, text)
		}
	})
}
