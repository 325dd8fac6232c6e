// Package auth decides who is calling, for every protocol: by an API key, by a signed link, or, on a server with no keys,
// by being on the same machine.
//
// Put Guard.Require before a protocol's routes. Their handlers then get the result from Caller.
package auth

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/service"
)

// Guard holds the rules by which requests are let in.
type Guard struct {
	Keys *service.Keys
	// Loopback says that the listener can be reached only from this machine. Until a key is made, it needs none.
	Loopback bool
	// AllowedOrigins lists the web pages, other than the server's own, that may call it.
	AllowedOrigins []string
	// PublicURL, if set, is where users' browsers reach the server.
	PublicURL string
}

type callerKey struct{}

// Caller returns whoever made a request that Require has let in.
func Caller(c *gin.Context) service.Caller { return c.MustGet(callerKey{}).(service.Caller) }

// Require returns middleware that refuses a request from an unknown caller, and ends one whose key is revoked.
func (g Guard) Require() gin.HandlerFunc { return g.RequireBy(g.identify) }

// Identify finds out who made a request, or refuses it. now is the time against which a link's expiry is checked.
type Identify func(r *http.Request, now time.Time) (service.Caller, error)

// RequireBy is Require for routes that have a credential of their own.
func (g Guard) RequireBy(identify Identify) gin.HandlerFunc {
	return api.Handle(func(c *gin.Context) error {
		request := c.Request
		caller, err := identify(request, time.Now())
		if err != nil {
			return err
		}
		caller.BaseURL = g.baseURL(request)
		caller.Recheck = func() error {
			_, err := identify(request, time.Now())
			return err
		}
		c.Set(callerKey{}, caller)
		serveUntilRevoked(c, identify)
		return nil
	})
}

// BySignedLink reports whether a request goes by the token in its URL, and not by a key.
func BySignedLink(r *http.Request) bool {
	return r.Header.Get("Authorization") == "" && r.URL.Query().Get("token") != ""
}

func (g Guard) identify(r *http.Request, now time.Time) (service.Caller, error) {
	if BySignedLink(r) {
		if r.Method != http.MethodGet {
			return service.Caller{}, service.ErrToken
		}
		// A link that was signed with no key works only while the server needs none.
		if caller, err := g.Keys.FindToken(r.Context(), r.URL.Query().Get("token"), r.URL.Path, now); err != nil || caller.KeyID != "" {
			return caller, err
		}
	}
	return g.ByKey(r, now)
}

// ByKey identifies a request by its Authorization header alone.
func (g Guard) ByKey(r *http.Request, _ time.Time) (service.Caller, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return g.WithoutKey(r, service.Unauthenticated.Errorf("this server needs the header `Authorization: Bearer KEY`: the operator makes a key with `sandchain keys create`"))
	}
	if caller, known, err := g.Keys.Find(r.Context(), strings.TrimSpace(secret)); known || err != nil {
		return caller, err
	}
	// A key that is offered and not needed is ignored: OpenAI clients always send one.
	return g.WithoutKey(r, service.Unauthenticated.Errorf("the key in the Authorization header is unknown or revoked: the operator makes one with `sandchain keys create`"))
}

// WithoutKey identifies a request that has no valid key. It returns refusal if the server needs one.
func (g Guard) WithoutKey(r *http.Request, refusal error) (service.Caller, error) {
	if !g.Loopback {
		return service.Caller{}, refusal
	}
	if required, err := g.Keys.Required(r.Context()); err != nil || required {
		return service.Caller{}, cmp.Or(err, refusal)
	}
	return service.Caller{Tenant: service.DefaultTenant}, g.checkLocal(r)
}

func (g Guard) baseURL(r *http.Request) string {
	switch {
	case g.PublicURL != "":
		return strings.TrimSuffix(g.PublicURL, "/")
	case r.Header.Get("X-Forwarded-Proto") == "https":
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
