package jupyter

// This file reads and writes the messages of Jupyter's protocol, each of which is one JSON text frame.

import (
	"context"
	"encoding/json"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/coder/websocket"
	"github.com/gin-gonic/gin"
	"github.com/google/uuid"
	"github.com/tidwall/gjson"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/service"
)

const (
	protocolVersion = "5.3"
	// Some clients drop the socket on a message over 1 MiB. A request's header, which every answer repeats, and the
	// content must fit in that together with our own header.
	maxHeaderBytes  = 8 << 10
	maxContentBytes = 1<<20 - 2*maxHeaderBytes
	// maxTextBytes is how much text fits in the content even if each byte takes six in JSON.
	maxTextBytes = 128 << 10
	writeTimeout = time.Minute
)

// request is a message from the client.
type request struct {
	Header  json.RawMessage `json:"header"`
	Content json.RawMessage `json:"content"`
	Channel string          `json:"channel"`

	kind string
	// number counts the socket's requests on the shell channel, from 1.
	number int64
}

func (r request) size() int { return len(r.Header) + len(r.Content) }

// parseRequest returns an error that is short enough for a WebSocket's close frame.
func parseRequest(frame websocket.MessageType, data []byte) (r request, err error) {
	if frame != websocket.MessageText || !utf8.Valid(data) || service.CheckElements(data, service.MaxElements) != nil || json.Unmarshal(data, &r) != nil {
		return r, errors.New("a message must be a text frame with one JSON object, of at most 2000 elements")
	}
	r.kind = gjson.GetBytes(r.Header, "msg_type").Str
	if r.kind == "" || len(r.kind) > 100 || gjson.GetBytes(r.Header, "msg_id").Str == "" || len(r.Header) > maxHeaderBytes {
		return r, errors.New("a message must have a header of at most 8 KiB, with msg_id and msg_type")
	}
	if r.Channel != "control" {
		r.Channel = "shell"
	}
	return r, nil
}

// send writes a message in answer to a request. If it cannot, it closes the socket, which ends all the socket's work.
func (s *socket) send(parent request, channel, kind string, content any) {
	id := uuid.NewString()
	data, err := jsontext.Marshal(gin.H{
		"header": gin.H{
			"msg_id": id, "msg_type": kind, "session": s.kernel.id, "username": "sandchain",
			"date": time.Now().UTC().Format(timeFormat), "version": protocolVersion,
		},
		"msg_id": id, "msg_type": kind, "parent_header": parent.Header, "metadata": gin.H{}, "content": content, "channel": channel, "buffers": []any{},
	})
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	if err != nil || s.conn.Write(ctx, websocket.MessageText, data) != nil {
		_ = s.conn.CloseNow()
	}
}

// publish sends a message on the channel for outputs and states.
func (s *socket) publish(parent request, kind string, content any) {
	s.send(parent, "iopub", kind, content)
}

// cutText splits text after at most n bytes, between two characters.
func cutText(text string, n int) (head, rest string) {
	for n < len(text) && n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	n = min(n, len(text))
	return text[:n], text[n:]
}

// clip returns at most n bytes of text, with a mark if there were more.
func clip(text string, n int) string {
	if head, rest := cutText(text, n); rest != "" {
		return head + "[... cut ...]"
	}
	return text
}
