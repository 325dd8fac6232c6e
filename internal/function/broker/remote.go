package broker

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"sandchain/internal/encoding/httpbinding"
)

// Remote posts events to one URL: a Knative Broker, or a role.
type Remote struct {
	url    string
	client *http.Client
}

// NewRemote returns a sink that waits at most timeout for each reply.
func NewRemote(url string, timeout time.Duration) *Remote {
	transport := &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: 30 * time.Second}
	return &Remote{url: url, client: &http.Client{Transport: transport, Timeout: timeout}}
}

// Send posts e in binary mode.
func (r *Remote) Send(ctx context.Context, e cloudevents.Event) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(e.Data()))
	if err != nil {
		return err
	}
	if request.Header, err = httpbinding.Header(e); err != nil {
		return err
	}
	reply, err := r.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 512))
	if reply.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered %s: %s", r.url, reply.Status, body)
	}
	return nil
}
