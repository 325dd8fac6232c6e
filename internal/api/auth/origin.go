package auth

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"sandchain/internal/service"
)

// checkLocal keeps web pages from using a keyless server through their visitor's browser: by a name that
// they have pointed at loopback, or by a request across origins.
func (g Guard) checkLocal(r *http.Request) error {
	host := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	if address, err := netip.ParseAddr(host); host != "localhost" && (err != nil || !address.IsLoopback()) {
		return service.Forbidden.Errorf("with no keys, the Host header must be localhost or a loopback address, not %.100q: "+
			"to serve under another name, make a key with `sandchain keys create`", r.Host)
	}
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host && !g.allowsOrigin(origin) {
		return foreignOrigin(origin)
	}
	return nil
}

func foreignOrigin(origin string) error {
	return service.Forbidden.Errorf("the Origin %.100q may not call this server: add it to SANDCHAIN_ALLOWED_ORIGINS", origin)
}

func (g Guard) allowsOrigin(origin string) bool { return slices.Contains(g.AllowedOrigins, origin) }

// CORS sets the headers that say what browsers may do with a reply, and answers their preflight requests.
func (g Guard) CORS(c *gin.Context) error {
	c.Header("X-Content-Type-Options", "nosniff")
	origin := c.GetHeader("Origin")
	preflight := c.Request.Method == http.MethodOptions && c.GetHeader("Access-Control-Request-Method") != ""
	if len(g.AllowedOrigins) == 0 {
		c.Header("Cross-Origin-Resource-Policy", "same-origin")
	} else {
		c.Header("Vary", "Origin")
	}
	if origin == "null" {
		return service.Forbidden.Errorf("a page with no origin, such as one that a workspace's port served, may not call this route")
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

// RefuseOtherSites is middleware for routes whose GET does something. A page can have a browser send one with no Origin, as for
// a picture, and on a server with no keys nothing else would stop that.
func (g Guard) RefuseOtherSites(c *gin.Context) error {
	if site := c.GetHeader("Sec-Fetch-Site"); Caller(c).KeyID == "" && (site == "cross-site" || site == "same-site") && !g.allowsOrigin(c.GetHeader("Origin")) {
		return service.Forbidden.Errorf("another site's page may not use this route: for a port, open a link from POST /v1/workspaces/W/links")
	}
	return nil
}
