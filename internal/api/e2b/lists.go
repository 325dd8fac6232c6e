// This file describes and lists sandboxes and snapshots.

package e2b

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"sandchain/internal/api"
	"sandchain/internal/service"
)

const maxPage = 100

type sandboxInfo struct {
	identity
	State         string            `json:"state"`
	StartedAt     time.Time         `json:"startedAt"`
	EndAt         time.Time         `json:"endAt"`
	CPUCount      int               `json:"cpuCount"`
	MemoryMB      int               `json:"memoryMB"`
	DiskSizeMB    int               `json:"diskSizeMB"`
	Metadata      map[string]string `json:"metadata,omitempty"`
	AllowInternet bool              `json:"allowInternetAccess"`
	Lifecycle     lifecycle         `json:"lifecycle"`
	// The Python SDK needs these two to be there, even as null.
	Retention *int       `json:"pausedRetentionSeconds"`
	ExpiresAt *time.Time `json:"expiresAt"`
}

type lifecycle struct {
	AutoResume bool   `json:"autoResume"`
	OnTimeout  string `json:"onTimeout"`
}

func stateOf(t service.Timed) string {
	if t.Paused {
		return "paused"
	}
	return "running"
}

func describeSandbox(t service.Timed) sandboxInfo {
	info := sandboxInfo{
		identity: identify(t), State: stateOf(t), StartedAt: t.StartedAt, EndAt: t.EndsAt, CPUCount: t.CPUs, MemoryMB: t.MemoryMB, DiskSizeMB: t.DiskMB,
		Metadata: t.Labels, AllowInternet: !t.Offline, Lifecycle: lifecycle{t.AutoResume, "pause"},
	}
	if t.OnTimeout == service.EndByDelete {
		info.Lifecycle.OnTimeout = "kill"
	}
	if t.Retention != nil {
		if info.Retention = new(int(t.Retention.Seconds())); !t.PausedAt.IsZero() {
			info.ExpiresAt = new(t.DueAt())
		}
	}
	return info
}

type snapshotInfo struct {
	SnapshotID string   `json:"snapshotID"`
	Names      []string `json:"names"`
}

func describeSnapshot(t service.Timed) snapshotInfo {
	if t.SnapshotName == "" {
		return snapshotInfo{t.Name, []string{}}
	}
	return snapshotInfo{t.Name, []string{t.SnapshotName}}
}

func (s server) get(c call) error {
	t, err := s.Timed.Get(c.Request.Context(), c.caller, c.sandbox)
	if err != nil {
		return err
	}
	return api.WriteJSON(c.Context, http.StatusOK, describeSandbox(t))
}

// allows reports whether a parameter is absent, or has the value.
func (c call) allows(parameter, value string) bool {
	return c.Query(parameter) == "" || c.Query(parameter) == value
}

func (s server) list(c call) error {
	labels, err := metadataFilter(c.Query("metadata"))
	if err != nil {
		return err
	}
	states := strings.FieldsFunc(strings.Join(c.QueryArray("state"), ","), func(r rune) bool { return r == ',' })
	if slices.ContainsFunc(states, func(state string) bool { return state != "running" && state != "paused" }) {
		return service.Invalid.Errorf(`the parameter "state" may list running and paused`)
	}
	var since time.Time
	if text := c.Query("startedAfter"); text != "" && since.UnmarshalText([]byte(text)) != nil {
		return service.Invalid.Errorf(`the parameter "startedAfter" must be a time with its zone, such as 2026-01-31T12:00:00Z`)
	}
	return replyWithPage(s, c, describeSandbox, func(t service.Timed) bool {
		for name, want := range labels {
			if got, has := t.Labels[name]; !has || got != want {
				return false
			}
		}
		return t.SnapshotOf == "" && c.allows("template", t.Template) && !t.StartedAt.Before(since) && (len(states) == 0 || slices.Contains(states, stateOf(t)))
	})
}

// metadataFilter reads a query string that is nested in a parameter. The SDKs escape its names and values twice.
func metadataFilter(nested string) (map[string]string, error) {
	pairs, err := url.ParseQuery(nested)
	labels := map[string]string{}
	for name := range pairs {
		var plain string
		if err == nil {
			plain, err = url.PathUnescape(name)
		}
		if err == nil {
			labels[plain], err = url.PathUnescape(pairs.Get(name))
		}
	}
	if err != nil {
		return nil, service.Invalid.Errorf(`the parameter "metadata" must be an escaped query string, such as user%%3Dada: %.200v`, err)
	}
	return labels, nil
}

func (s server) listSnapshots(c call) error {
	return replyWithPage(s, c, describeSnapshot, func(t service.Timed) bool {
		return t.SnapshotOf != "" && c.allows("sandboxID", t.SnapshotOf) && (c.allows("name", t.SnapshotName) || c.allows("name", t.Name))
	})
}

func replyWithPage[T any](s server, c call, describe func(service.Timed) T, matches func(service.Timed) bool) error {
	limit, err := strconv.Atoi(c.DefaultQuery("limit", strconv.Itoa(maxPage)))
	if err != nil || limit < 1 {
		return service.Invalid.Errorf(`the parameter "limit" must be a whole number above 0; a page holds up to %d`, maxPage)
	}
	if !c.allows("order", "asc") && !c.allows("order", "desc") {
		return service.Invalid.Errorf(`the parameter "order" must be asc or desc`)
	}
	found, next, err := s.Timed.List(c.Request.Context(), c.caller, service.Page{Cursor: c.Query("nextToken"), Limit: min(limit, maxPage)}, c.Query("order") == "asc", matches)
	if err != nil {
		return err
	}
	page := make([]T, len(found))
	for i, t := range found {
		page[i] = describe(t)
	}
	c.Header("X-Next-Token", next)
	return api.WriteJSON(c.Context, http.StatusOK, page)
}
