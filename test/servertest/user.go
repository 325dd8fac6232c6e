package servertest

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"sandchain/pkg/client"
	"sandchain/pkg/event"
)

// User calls a server, and fails the test if it cannot. It may be used from many goroutines.
type User struct {
	Key    string
	Client *client.Client

	t      testing.TB
	server string
}

// NewUser returns a user of the server at a URL. The key may be empty.
func NewUser(t testing.TB, server, key string) *User {
	t.Helper()
	c, err := client.New(server, key)
	if err != nil {
		t.Fatal(err)
	}
	return &User{Key: key, Client: c, t: t, server: server}
}

// Reply is a whole HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// RunID returns the run that the reply to an event names.
func (r Reply) RunID() string { return path.Base(r.Header.Get("Location")) }

// As decodes JSON.
func As[T any, Text ~string | ~[]byte](t testing.TB, text Text) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Errorf("%v in %.300q", err, text)
	}
	return value
}

var direct = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}, Timeout: Timeout}

// Open sends a request and leaves the response's body to the caller. Each of headers is "Name: value",
// and a later one replaces an earlier.
func (u *User) Open(method, path string, body io.Reader, headers ...string) (*http.Response, error) {
	request, err := http.NewRequest(method, u.server+path, body)
	if err != nil {
		return nil, err
	}
	if u.Key != "" {
		request.Header.Set("Authorization", "Bearer "+u.Key)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	return direct.Do(request)
}

// Do sends a request and reads the response.
func (u *User) Do(method, path, body string, headers ...string) Reply {
	u.t.Helper()
	response, err := u.Open(method, path, strings.NewReader(body), headers...)
	if err != nil {
		u.t.Error(err)
		return Reply{}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		u.t.Error(err)
	}
	return Reply{response.StatusCode, response.Header, string(text)}
}

// Get returns the body at a path, which must be there.
func (u *User) Get(path string) string {
	u.t.Helper()
	return u.want(http.StatusOK, u.Do(http.MethodGet, path, "")).Body
}

// Put uploads a file. The name must need no escaping.
func (u *User) Put(workspace, name, content string) {
	u.t.Helper()
	u.want(http.StatusCreated, u.Do(http.MethodPut, "/v1/workspaces/"+workspace+"/files/"+name, content))
}

func (u *User) want(status int, reply Reply) Reply {
	u.t.Helper()
	if reply.Status != status {
		u.t.Errorf("got HTTP %d, want %d: %.500s", reply.Status, status, reply.Body)
	}
	return reply
}

// EventHeaders returns the headers of a new event in binary mode.
func EventHeaders(eventType string) []string {
	return []string{"Ce-Specversion: 1.0", "Ce-Id: " + rand.Text(), "Ce-Source: /test", "Ce-Type: " + eventType, "Content-Type: application/json"}
}

// Wait is the header that asks for the terminal event as the reply.
const Wait = "Prefer: wait=170"

// Post sends an event, with a new id unless headers give one. Data that is a string is sent as it is.
func (u *User) Post(eventType string, data any, headers ...string) Reply {
	u.t.Helper()
	body, raw := data.(string)
	if !raw {
		encoded, _ := json.Marshal(data)
		body = string(encoded)
	}
	return u.Do(http.MethodPost, "/v1/events", body, append(EventHeaders(eventType), headers...)...)
}

// Begin starts a run, and returns its id.
func (u *User) Begin(eventType string, data any) string {
	u.t.Helper()
	return u.want(http.StatusAccepted, u.Post(eventType, data)).RunID()
}

// Exec runs code, in a workspace if one is named.
func (u *User) Exec(workspace, code string) event.Result {
	u.t.Helper()
	return As[event.Result](u.t, u.want(http.StatusOK, u.Post(event.CodeRequested, event.CodeRequest{Code: code, Workspace: workspace}, Wait)).Body)
}

// Ask asks a question, which must be answered.
func (u *User) Ask(conversation, message string) event.Answer {
	u.t.Helper()
	reply := u.want(http.StatusOK, u.Post(event.ChatRequested, event.ChatRequest{Message: message, Conversation: conversation}, Wait))
	if got := reply.Header.Get("Ce-Type"); got != event.ChatAnswered {
		u.t.Errorf("the question ended in %s: %s", got, reply.Body)
	}
	return As[event.Answer](u.t, reply.Body)
}

// Follow returns a run once it is done. It gives each event to observe, if that is set.
func (u *User) Follow(run string, observe func(client.Event)) client.Run {
	u.t.Helper()
	done, err := u.Client.Follow(u.t.Context(), run, observe)
	if err != nil {
		u.t.Error(err)
	}
	return done
}
