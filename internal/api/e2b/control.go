// This file serves the control API's routes that make, change and end a sandbox.

package e2b

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/service"
)

const (
	// envdVersion tells the SDKs which of their features to use.
	envdVersion = "0.6.4"
	// domain ends the host names that the SDKs make up for a sandbox's ports. It never resolves; with none, they name E2B's own.
	domain         = "sandchain.invalid"
	clientID       = "sandchain"
	defaultTimeout = 300
	maxSeconds     = 10 * 365 * 24 * 3600
	maxForksAtOnce = 100
)

// defaultTemplates are those that the SDKs ask for unless they are told another.
var defaultTemplates = []string{"base", "code-interpreter-v1"}

const (
	noTemplates = "templates cannot be built on Sandchain: have the operator add an image (docs/images.md) and give its name as the template, " +
		"or prepare a sandbox and take a snapshot of it"
	noVolumes = "Sandchain has no volumes: keep files in a paused sandbox or in a snapshot, or write them to each sandbox"
	noSecrets = "E2B's secrets and identity tokens are not served: store a secret with `sandchain secrets set` (docs/secrets.md), and each sandbox gets it"
)

func (s server) mountControl(router *gin.RouterGroup) {
	for _, prefix := range []string{"", "/v2"} {
		router.POST(prefix+"/sandboxes", handle(s.create))
		router.POST(prefix+"/sandboxes/:sandbox/connect", handle(s.connect))
	}
	router.GET("/v2/sandboxes", handle(s.list))
	router.GET("/snapshots", handle(s.listSnapshots))
	router.DELETE("/templates/:sandbox", handle(func(c call) error {
		return c.noContent(s.Timed.DeleteSnapshot(c.Request.Context(), c.caller, c.sandbox))
	}))

	one := router.Group("/sandboxes/:sandbox")
	one.GET("", handle(s.get))
	one.DELETE("", handle(func(c call) error { return c.noContent(s.Timed.Delete(c.Request.Context(), c.caller, c.sandbox)) }))
	one.GET("/metrics", handle(s.metrics))
	one.POST("/timeout", handle(s.setTimeout))
	one.POST("/pause", handle(s.pause))
	one.POST("/fork", handle(s.fork))
	one.POST("/snapshots", handle(s.snapshot))
	one.PUT("/network", handle(s.setNetwork))
	one.PUT("/paused-retention", handle(s.setRetention))

	refuse := func(why string) gin.HandlerFunc {
		return api.Handle(func(*gin.Context) error { return service.NotImplemented.Errorf("%s", why) })
	}
	router.POST("/v3/templates", refuse(noTemplates))
	router.GET("/templates/aliases/:alias", refuse(noTemplates))
	router.Match([]string{http.MethodGet, http.MethodPost}, "/volumes", refuse(noVolumes))
	router.Match([]string{http.MethodGet, http.MethodPost}, "/secrets", refuse(noSecrets))
}

// seconds checks a field that counts them.
func seconds(field string, n int) (time.Duration, error) {
	if n < 0 || n > maxSeconds {
		return 0, service.Invalid.Errorf("the field %q must be a whole number of seconds from 0 to %d", field, maxSeconds)
	}
	return time.Duration(n) * time.Second, nil
}

func retention(n *int) (*time.Duration, error) {
	if n == nil {
		return nil, nil
	}
	d, err := seconds("pausedRetentionSeconds", *n)
	return &d, err
}

// isGiven reports whether a field holds anything.
func isGiven(field json.RawMessage) bool {
	return !slices.Contains([]string{"", "null", "[]", "{}", `""`}, string(field))
}

// networkRules says where a sandbox may connect. Of E2B's rules, only "everywhere" and "nowhere" can be honoured.
type networkRules struct {
	AllowInternet   *bool           `json:"allow_internet_access"`
	DenyOut         []string        `json:"denyOut"`
	AllowOut        json.RawMessage `json:"allowOut"`
	Rules           json.RawMessage `json:"rules"`
	EgressProxy     json.RawMessage `json:"egressProxy"`
	DNSServers      json.RawMessage `json:"dnsServers"`
	MaskRequestHost json.RawMessage `json:"maskRequestHost"`
}

func (n networkRules) offline() (bool, error) {
	denyAll := slices.Contains(n.DenyOut, "0.0.0.0/0")
	if len(n.DenyOut) > 0 && !denyAll || slices.ContainsFunc([]json.RawMessage{n.AllowOut, n.Rules, n.EgressProxy, n.DNSServers, n.MaskRequestHost}, isGiven) {
		return false, service.Invalid.Errorf("a sandbox can have its tenant's allowlist or no network, and no rules of its own: " +
			"use allow_internet_access, and have the operator set the allowlist with `sandchain tenants set`")
	}
	return denyAll || n.AllowInternet != nil && !*n.AllowInternet, nil
}

type createRequest struct {
	TemplateID      string
	Timeout         int
	CPUCount        int
	MemoryMB        int
	Metadata        map[string]string
	EnvVars         map[string]string
	AutoPause       bool
	AutoPauseMemory bool
	AutoResume      struct{ Enabled bool }
	Retention       *int  `json:"pausedRetentionSeconds"`
	AllowInternet   *bool `json:"allow_internet_access"`
	Network         networkRules

	MCP, IAM, VolumeMounts json.RawMessage
}

func (s server) checkCreate(r createRequest) error {
	switch {
	case isGiven(r.MCP):
		return service.Invalid.Errorf("Failed to start MCP gateway, as Sandchain's images have none: start an MCP server as a command instead")
	case isGiven(r.IAM):
		return service.Invalid.Errorf("%s", noSecrets)
	case isGiven(r.VolumeMounts):
		return service.Invalid.Errorf("%s", noVolumes)
	case r.CPUCount < 0 || r.CPUCount > s.Timed.CPUs():
		return service.Invalid.Errorf(`the field "cpuCount" may be at most %d, which each sandbox gets: the operator sets that with SANDCHAIN_MAX_CPUS`, s.Timed.CPUs())
	case r.AutoResume.Enabled && (!r.AutoPause || !r.AutoPauseMemory):
		return service.Invalid.Errorf(`"autoResume" needs a sandbox that pauses with its memory at its timeout: set "autoPause" too`)
	}
	return nil
}

func (s server) create(c call) error {
	r := createRequest{TemplateID: defaultTemplates[0], Timeout: defaultTimeout, AutoPauseMemory: true}
	if err := c.decode(maxBodyBytes, &r); err != nil {
		return err
	}
	r.Network.AllowInternet = r.AllowInternet
	offline, networkErr := r.Network.offline()
	timeout, timeoutErr := seconds("timeout", r.Timeout)
	kept, keptErr := retention(r.Retention)
	if err := cmp.Or(s.checkCreate(r), networkErr, timeoutErr, keptErr); err != nil {
		return err
	}
	asked := service.NewTimed{
		Terms:    service.Terms{Template: r.TemplateID, Timeout: timeout, AutoResume: r.AutoResume.Enabled, Retention: kept},
		MemoryMB: r.MemoryMB, Env: r.EnvVars, Labels: r.Metadata, Offline: offline, IdempotencyKey: c.GetHeader("Idempotency-Key"),
	}
	if !slices.Contains(defaultTemplates, r.TemplateID) {
		asked.Image = r.TemplateID
	}
	if r.AutoPause && r.AutoPauseMemory {
		asked.OnTimeout = service.EndByPause
	} else if r.AutoPause {
		asked.OnTimeout = service.EndByStop
	}
	made, err := s.Timed.Create(c.Request.Context(), c.caller, asked)
	if err != nil {
		return err
	}
	return s.replyWithAccess(c, http.StatusCreated, made)
}

// identity is in every description of a sandbox.
type identity struct {
	SandboxID   string `json:"sandboxID"`
	TemplateID  string `json:"templateID"`
	ClientID    string `json:"clientID"`
	EnvdVersion string `json:"envdVersion"`
	Domain      string `json:"domain"`
}

func identify(t service.Timed) identity {
	return identity{t.Name, t.Template, clientID, envdVersion, domain}
}

// access is all that an SDK needs to use a sandbox.
type access struct {
	identity
	EnvdToken    string `json:"envdAccessToken"`
	TrafficToken string `json:"trafficAccessToken"`
}

func (s server) accessTo(c call, t service.Timed) (access, error) {
	token, err := s.Timed.Token(c.Request.Context(), c.caller, t.Name)
	return access{identify(t), token, token}, err
}

func (s server) replyWithAccess(c call, status int, t service.Timed) error {
	reply, err := s.accessTo(c, t)
	if err != nil {
		return err
	}
	return api.WriteJSON(c.Context, status, reply)
}

func (s server) connect(c call) error {
	r := struct {
		Timeout, CPUCount, MemoryMB int
		Memory                      bool
	}{Timeout: defaultTimeout, Memory: true}
	if err := c.decode(maxBodyBytes, &r); err != nil {
		return err
	}
	timeout, err := seconds("timeout", r.Timeout)
	if err != nil {
		return err
	}
	if r.CPUCount != 0 || r.MemoryMB != 0 {
		return service.Invalid.Errorf("a sandbox cannot be resized as it is resumed: take a snapshot, and create one from that with the memory that it needs")
	}
	connected, resumed, err := s.Timed.Connect(c.Request.Context(), c.caller, c.sandbox, timeout, r.Memory)
	switch {
	case err != nil:
		return err
	case resumed:
		return s.replyWithAccess(c, http.StatusCreated, connected)
	}
	return s.replyWithAccess(c, http.StatusOK, connected)
}

func (s server) setTimeout(c call) error {
	r := struct{ Timeout int }{-1}
	if err := c.decode(maxBodyBytes, &r); err != nil {
		return err
	}
	timeout, err := seconds("timeout", r.Timeout)
	if err != nil {
		return err
	}
	return c.noContent(s.Timed.SetTimeout(c.Request.Context(), c.caller, c.sandbox, timeout))
}

func (s server) setRetention(c call) error {
	var r struct{ PausedRetentionSeconds *int }
	if err := c.decode(maxBodyBytes, &r); err != nil {
		return err
	}
	kept, err := retention(r.PausedRetentionSeconds)
	if err != nil {
		return err
	}
	return c.noContent(s.Timed.SetRetention(c.Request.Context(), c.caller, c.sandbox, kept))
}

func (s server) setNetwork(c call) error {
	var rules networkRules
	if err := c.decode(maxBodyBytes, &rules); err != nil {
		return err
	}
	offline, err := rules.offline()
	if err != nil {
		return err
	}
	return c.noContent(s.Timed.SetOffline(c.Request.Context(), c.caller, c.sandbox, offline))
}

func (s server) pause(c call) error {
	r := struct{ Memory bool }{true}
	if err := c.decode(maxBodyBytes, &r); err != nil {
		return err
	}
	return c.noContent(s.Timed.Pause(c.Request.Context(), c.caller, c.sandbox, r.Memory))
}

func (s server) fork(c call) error {
	r := struct{ Count, Timeout int }{1, defaultTimeout}
	if err := c.decode(maxBodyBytes, &r); err != nil {
		return err
	}
	timeout, err := seconds("timeout", r.Timeout)
	if err != nil {
		return err
	}
	if r.Count < 1 || r.Count > maxForksAtOnce {
		return service.Invalid.Errorf(`the field "count" must be a whole number from 1 to %d`, maxForksAtOnce)
	}
	var results []gin.H
	for range r.Count {
		var reply access
		fork, err := s.Timed.Fork(c.Request.Context(), c.caller, c.sandbox, timeout)
		if err == nil {
			reply, err = s.accessTo(c, fork)
		}
		switch {
		case err == nil:
			results = append(results, gin.H{"sandbox": reply})
		case len(results) == 0 && errors.Is(err, service.ErrTimedGone):
			return err
		default:
			p := api.Explain(c.Context, err)
			results = append(results, gin.H{"error": failure{p.Status, p.Detail}})
		}
	}
	return api.WriteJSON(c.Context, http.StatusCreated, results)
}

func (s server) snapshot(c call) error {
	r := struct {
		Name   string
		Memory bool
	}{Memory: true}
	if err := c.decode(maxBodyBytes, &r); err != nil {
		return err
	}
	taken, err := s.Timed.Snapshot(c.Request.Context(), c.caller, c.sandbox, r.Name, r.Memory)
	if err != nil {
		return err
	}
	return api.WriteJSON(c.Context, http.StatusCreated, describeSnapshot(taken))
}

// metrics gives one measurement, made now, as no earlier ones are kept.
func (s server) metrics(c call) error {
	ctx, now := c.Request.Context(), time.Now().UTC().Truncate(time.Second)
	start, startErr := strconv.ParseInt(c.DefaultQuery("start", "0"), 10, 64)
	end, endErr := strconv.ParseInt(c.DefaultQuery("end", strconv.FormatInt(now.Unix(), 10)), 10, 64)
	if startErr != nil || endErr != nil {
		return service.Invalid.Errorf(`the parameters "start" and "end" must be whole numbers of seconds since 1970`)
	}
	t, err := s.Timed.Get(ctx, c.caller, c.sandbox)
	if err != nil {
		return err
	}
	if t.Paused || now.Unix() < start || now.Unix() > end {
		return api.WriteJSON(c.Context, http.StatusOK, []gin.H{})
	}
	m, err := s.Timed.Measure(ctx, c.caller, c.sandbox)
	if err != nil {
		return err
	}
	return api.WriteJSON(c.Context, http.StatusOK, []gin.H{{
		"timestamp": now, "timestampUnix": now.Unix(), "cpuCount": t.CPUs, "cpuUsedPct": min(100, 100*m.CPUs/float64(t.CPUs)),
		"memUsed": m.MemoryBytes, "memTotal": int64(t.MemoryMB) << 20, "memCache": 0, // A sandbox has no page cache of its own.
		"diskUsed": m.DiskBytes, "diskTotal": int64(t.DiskMB) << 20,
	}})
}
