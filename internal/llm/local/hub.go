package local

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	publicHub    = "https://huggingface.co"
	maxRedirects = 10
)

// errRefused marks a permanent failure, such as 403 or 404, which is not retried.
// errRefused means that the model hub does not have a file, or denies access to it.
var errRefused = errors.New("the hub refused")

// hub is a client of the Hugging Face hub, or of a mirror. Its token goes to no other host.
type hub struct {
	url, token string
	status     *status
	// stall is how long a server may stay silent; pause, the time between tries.
	stall, pause time.Duration
}

func newHub(url, token string, status *status) *hub {
	return &hub{strings.TrimRight(cmp.Or(url, publicHub), "/"), token, status, 2 * time.Minute, 2 * time.Second}
}

// redirect follows a download to the hub's storage. It stops a HEAD at the hub, whose reply has the digest.
func redirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	if first := via[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		if next.Method == http.MethodHead {
			return http.ErrUseLastResponse
		}
		next.Header.Del("Authorization")
	}
	return nil
}

// request asks the hub for path, starting at the byte at offset. what describes the resource in an error.
func (h *hub) request(ctx context.Context, method, path, what string, offset int64) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, h.url+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept-Encoding", "identity")
	if h.token != "" {
		req.Header.Set("Authorization", "Bearer "+h.token)
	}
	if offset > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	resp, err := (&http.Client{CheckRedirect: redirect}).Do(req)
	if err != nil || resp.StatusCode < http.StatusBadRequest {
		return resp, err
	}
	resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone, http.StatusUnavailableForLegalReasons:
		return nil, fmt.Errorf("%w %s (%s; a private or gated model needs HF_TOKEN)", errRefused, what, resp.Status)
	default:
		return nil, fmt.Errorf("the hub answered %s for %s", resp.Status, what)
	}
}

// list names the files of a repository.
func (h *hub) list(ctx context.Context, repo string) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, h.stall)
	defer cancel()
	resp, err := h.request(ctx, http.MethodGet, "/api/models/"+repo, "the list of files in "+repo, 0)
	if err != nil {
		return nil, fmt.Errorf("%w; check the name, or give the file as %s:FILE", err, repo)
	}
	defer resp.Body.Close()
	var info struct {
		Siblings []struct {
			Name string `json:"rfilename"`
		} `json:"siblings"`
	}
	if err := json.NewDecoder(io.LimitReader(resp.Body, 16<<20)).Decode(&info); err != nil {
		return nil, fmt.Errorf("read the list of files in %s: %w", repo, err)
	}
	var names []string
	for _, s := range info.Siblings {
		names = append(names, s.Name)
	}
	return names, nil
}

// remoteFile is one version of a file on the hub.
type remoteFile struct {
	name, path string
	// size is 0 if the hub did not say.
	size int64
	// etag is the SHA-256 of a large file.
	etag string
}

func (h *hub) stat(ctx context.Context, repo, file string) (remoteFile, error) {
	ctx, cancel := context.WithTimeout(ctx, h.stall)
	defer cancel()
	f := remoteFile{name: repo + "/" + file, path: "/" + repo + "/resolve/main/" + file}
	resp, err := h.request(ctx, http.MethodHead, f.path, f.name, 0)
	if err != nil {
		return f, err
	}
	defer resp.Body.Close()
	f.etag = strings.Trim(cmp.Or(resp.Header.Get("X-Linked-Etag"), resp.Header.Get("Etag")), `W/"`)
	if f.size, _ = strconv.ParseInt(resp.Header.Get("X-Linked-Size"), 10, 64); f.size <= 0 && resp.StatusCode == http.StatusOK {
		f.size = resp.ContentLength
	}
	f.size = max(f.size, 0)
	return f, nil
}
