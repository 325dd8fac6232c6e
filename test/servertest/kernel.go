package servertest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"
)

// Kernel is a WebSocket to a Jupyter kernel. Like some real clients, it takes no message over 1 MiB.
type Kernel struct {
	*websocket.Conn
	// Path is the kernel's, below /api/kernels.
	Path string

	user *User
}

// StartKernel starts a kernel, and returns its path.
func (u *User) StartKernel(body string) string {
	u.t.Helper()
	return "/api/kernels/" + gjson.Get(u.want(http.StatusCreated, u.Do(http.MethodPost, "/api/kernels", body)).Body, "id").Str
}

// Connect opens a socket to the kernel at a path, with the key in the URL.
func (u *User) Connect(path string) *Kernel {
	u.t.Helper()
	conn, _, err := websocket.Dial(u.t.Context(), u.server+path+"/channels?token="+u.Key, nil) //nolint:bodyclose // Dial closes it.
	if err != nil {
		u.t.Fatal(err)
	}
	conn.SetReadLimit(1 << 20)
	u.t.Cleanup(func() { _ = conn.CloseNow() })
	return &Kernel{Conn: conn, Path: path, user: u}
}

// Send sends a request, and returns its id.
func (k *Kernel) Send(channel, kind string, content any) string {
	k.user.t.Helper()
	id := rand.Text()
	data, _ := json.Marshal(map[string]any{"header": map[string]string{"msg_id": id, "msg_type": kind}, "channel": channel, "content": content})
	if err := k.Write(k.user.t.Context(), websocket.MessageText, data); err != nil {
		k.user.t.Fatal(err)
	}
	return id
}

// Next returns the next message, or why the socket closed.
func (k *Kernel) Next() (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(k.user.t.Context(), Timeout)
	defer cancel()
	_, data, err := k.Read(ctx)
	return gjson.ParseBytes(data), err
}

// Answer holds the contents of the messages that answered a request, by their type.
type Answer map[string][]gjson.Result

// Get joins what each message of a type has at a path.
func (a Answer) Get(kind, path string) string {
	var text strings.Builder
	for _, content := range a[kind] {
		text.WriteString(content.Get(path).String())
	}
	return text.String()
}

// Await reads until a request has an answer of the given type or, with none given, until the kernel is idle after it.
func (k *Kernel) Await(id, kind string) Answer {
	k.user.t.Helper()
	for answer := (Answer{}); ; {
		m, err := k.Next()
		if err != nil {
			k.user.t.Fatalf("%v, after %.2000v", err, answer)
		}
		if got := m.Get("msg_type").Str; m.Get("parent_header.msg_id").Str == id {
			if answer[got] = append(answer[got], m.Get("content")); got == kind || m.Get("content.execution_state").Str == "idle" {
				return answer
			}
		}
	}
}

// Begin sends a cell, and returns its request's id.
func (k *Kernel) Begin(code string) string {
	k.user.t.Helper()
	return k.Send("shell", "execute_request", map[string]string{"code": code})
}

// Run runs a cell.
func (k *Kernel) Run(code string) Answer {
	k.user.t.Helper()
	return k.Await(k.Begin(code), "")
}
