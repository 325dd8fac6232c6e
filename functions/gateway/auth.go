package gateway

import (
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/store"
)

// DefaultTenant owns all that is done with no key.
const DefaultTenant = "default"

const (
	callerKey  = "caller"
	byTokenKey = "by token"
)

// caller returns the key that the request was made with. With no key, only its Tenant is set.
func caller(c *gin.Context) store.Key { return c.MustGet(callerKey).(store.Key) }

func tenant(c *gin.Context) string { return caller(c).Tenant }

// authenticate may be called again during a long request, to see that its key still holds.
func (g *Gateway) authenticate(c *gin.Context) error {
	key, byToken, err := g.identifyEither(c.Request, time.Now())
	if err == nil {
		c.Set(callerKey, key)
		c.Set(byTokenKey, byToken)
	}
	return err
}

// identifyEither goes by the request's key, or else by the token in its URL.
func (g *Gateway) identifyEither(r *http.Request, now time.Time) (key store.Key, byToken bool, err error) {
	if token := r.URL.Query().Get("token"); token != "" && r.Header.Get("Authorization") == "" {
		key, err = g.identifyToken(r, token, now)
		return key, true, err
	}
	key, err = g.identify(r)
	return key, false, err
}

func (g *Gateway) identify(r *http.Request) (store.Key, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	offered := strings.EqualFold(scheme, "Bearer")
	if offered {
		key, err := g.Store.Keys.Find(r.Context(), strings.TrimSpace(secret))
		if !errors.Is(err, store.ErrNotFound) {
			return key, err
		}
	}
	if g.Loopback {
		// A key that is offered and not needed is ignored: OpenAI clients always send one.
		if keys, err := g.Store.Keys.Any(r.Context()); err != nil {
			return store.Key{}, err
		} else if !keys {
			return store.Key{Tenant: DefaultTenant}, g.checkLocal(r)
		}
	}
	if offered {
		return store.Key{}, problemf(http.StatusUnauthorized, "the key in the Authorization header is unknown or revoked: the operator makes one with `sandchain keys create`")
	}
	return store.Key{}, problemf(http.StatusUnauthorized, "this server needs the header `Authorization: Bearer KEY`: the operator makes a key with `sandchain keys create`")
}

// checkLocal keeps web pages from using a keyless server through their visitor's browser: by a name that
// they have pointed at loopback, or by a request across origins.
func (g *Gateway) checkLocal(r *http.Request) error {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if address, err := netip.ParseAddr(host); host != "localhost" && (err != nil || !address.IsLoopback()) {
		return problemf(http.StatusForbidden, "with no keys, the Host header must be localhost or a loopback address, not %.100q: "+
			"to serve under another name, make a key with `sandchain keys create`", r.Host)
	}
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host && !g.allowsOrigin(origin) {
		return foreignOrigin(origin)
	}
	return nil
}

func foreignOrigin(origin string) error {
	return problemf(http.StatusForbidden, "the Origin %.100q may not call this server: add it to SANDCHAIN_ALLOWED_ORIGINS", origin)
}

func (g *Gateway) allowsOrigin(origin string) bool { return slices.Contains(g.AllowedOrigins, origin) }

// cors sets the headers that say what browsers may do with a reply, and answers their preflight requests.
func (g *Gateway) cors(c *gin.Context) error {
	c.Header("X-Content-Type-Options", "nosniff")
	origin := c.GetHeader("Origin")
	preflight := c.Request.Method == http.MethodOptions && c.GetHeader("Access-Control-Request-Method") != ""
	if len(g.AllowedOrigins) == 0 {
		c.Header("Cross-Origin-Resource-Policy", "same-origin")
	} else {
		c.Header("Vary", "Origin")
	}
	if !g.allowsOrigin(origin) {
		if preflight {
			return foreignOrigin(origin)
		}
		return nil
	}
	c.Header("Access-Control-Allow-Origin", origin)
	c.Header("Access-Control-Expose-Headers", "*")
	if preflight {
		c.Header("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
		c.Header("Access-Control-Allow-Headers", "Authorization, *")
		c.Header("Access-Control-Max-Age", "600")
		c.AbortWithStatus(http.StatusNoContent)
	}
	return nil
}
