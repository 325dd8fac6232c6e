package jupyter

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"

	"github.com/go-zeromq/zmq4"
)

// delimiter separates a message's routing frames from its signature and its four parts.
const delimiter = "<IDS|MSG>"

// Message is what a kernel sends. Which fields are set depends on its Type.
type Message struct {
	Type string `json:"-"`
	// parent is the id of the request that caused it.
	parent string

	// Name and Text are those of a "stream": stdout or stderr, and what was printed.
	Name string `json:"name"`
	Text string `json:"text"`
	// Data holds a value's forms by media type, in an "execute_result", a "display_data" or an "update_display_data".
	Data      map[string]json.RawMessage `json:"data"`
	Metadata  json.RawMessage            `json:"metadata"`
	Transient struct {
		DisplayID string `json:"display_id"`
	} `json:"transient"`
	// These describe an "error".
	ErrorName  string   `json:"ename"`
	ErrorValue string   `json:"evalue"`
	Traceback  []string `json:"traceback"`
	// Status is that of a reply, and State that of a "status".
	Status string `json:"status"`
	State  string `json:"execution_state"`
}

type header struct {
	ID       string `json:"msg_id"`
	Type     string `json:"msg_type"`
	Session  string `json:"session"`
	Username string `json:"username"`
	Date     string `json:"date"`
	Version  string `json:"version"`
}

func encode(key, id, messageType string, content map[string]any) zmq4.Msg {
	head, _ := json.Marshal(header{
		ID: id, Type: messageType, Session: "sandchain", Username: "sandbox", Version: "5.3",
		Date: time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"),
	})
	body, _ := json.Marshal(content)
	parts := [][]byte{head, []byte("{}"), []byte("{}"), body}
	signature := hmac.New(sha256.New, []byte(key))
	signature.Write(slices.Concat(parts...))
	return zmq4.NewMsgFrom(append([][]byte{[]byte(delimiter), hex.AppendEncode(nil, signature.Sum(nil))}, parts...)...)
}

// decode returns as much of a message as it can read. It checks no signature: the code that a kernel runs can read the key.
func decode(raw zmq4.Msg) (m Message) {
	start := slices.IndexFunc(raw.Frames, func(frame []byte) bool { return string(frame) == delimiter })
	if start < 0 || len(raw.Frames) < start+6 {
		return m
	}
	var own, parent header
	_ = json.Unmarshal(raw.Frames[start+2], &own)
	_ = json.Unmarshal(raw.Frames[start+3], &parent)
	_ = json.Unmarshal(raw.Frames[start+5], &m)
	m.Type, m.parent = own.Type, parent.ID
	return m
}
