package gateway

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/store"
)

// A token stands in for a key where a browser cannot send a header: in an EventSource, a picture or a link.
// It is KEYID.EXPIRY.MAC, allows GET of one path, and dies with its key.

// linkable matches the paths of streams and files.
var linkable = regexp.MustCompile(`^/v1/(runs/[^/]+/events|executions/[^/]+\.(py|json)|(executions|workspaces)/[^/]+/files/.+)$`)

var errToken = problemf(http.StatusUnauthorized, "the token has expired, is for another URL, or its key was revoked: get a new one from POST /v1/tokens")

func signToken(keyID, secret, path string, expires int64) string {
	claim := fmt.Sprintf("%s.%d.", keyID, expires)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(claim + path))
	return claim + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// signingKey returns a key and its secret. With no key, a token grants nothing but use on another origin's
// page, so it is signed with a value that such a page cannot read.
func (g *Gateway) signingKey(ctx context.Context, id string) (store.Key, string, error) {
	if id == "" {
		return store.Key{}, g.PublicKey, nil
	}
	key, secret, err := g.Store.Keys.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = errToken
	}
	return key, secret, err
}

// identifyToken is identify for a request that carries a token.
func (g *Gateway) identifyToken(r *http.Request, token string, now time.Time) (store.Key, error) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 || r.Method != http.MethodGet || !linkable.MatchString(r.URL.Path) {
		return store.Key{}, errToken
	}
	key, secret, err := g.signingKey(r.Context(), parts[0])
	if err != nil {
		return store.Key{}, err
	}
	expires, _ := strconv.ParseInt(parts[1], 10, 64)
	if now.Unix() > expires || !hmac.Equal([]byte(token), []byte(signToken(key.ID, secret, r.URL.Path, expires))) {
		return store.Key{}, errToken
	}
	if key.ID == "" {
		return g.identify(r)
	}
	return key, nil
}

// signer returns a function that adds the caller's token to the URL of a stream or file.
func (g *Gateway) signer(c *gin.Context) (sign func(*url.URL) string, expires time.Time, err error) {
	key, secret, err := g.signingKey(c.Request.Context(), caller(c).ID)
	expires = time.Now().Add(g.TokenLifetime).UTC().Truncate(time.Second)
	return func(u *url.URL) string {
		query := u.Query()
		query.Set("token", signToken(key.ID, secret, u.Path, expires.Unix()))
		return u.EscapedPath() + "?" + query.Encode()
	}, expires, err
}

// linker returns a function that makes a file's URL one that opens anywhere, with no key. It leaves others alone.
func (g *Gateway) linker(c *gin.Context) (func(string) string, error) {
	base := strings.TrimSuffix(g.PublicURL, "/")
	if base == "" {
		base = "http://" + c.Request.Host
		if c.GetHeader("X-Forwarded-Proto") == "https" {
			base = "https://" + c.Request.Host
		}
	}
	sign, _, err := g.signer(c)
	return func(link string) string {
		if u, ok := parseLinkable(link); ok {
			return base + sign(u)
		}
		return link
	}, err
}

func parseLinkable(link string) (*url.URL, bool) {
	u, err := url.Parse(link)
	return u, err == nil && u.Scheme == "" && u.Host == "" && linkable.MatchString(u.Path)
}

func (g *Gateway) postToken(c *gin.Context) error {
	const rule = `the field "url" must be the path of a stream or a file, such as a run's events_url or a file's url`
	body, err := readBody(c, 16<<10, problemf(http.StatusRequestEntityTooLarge, rule))
	if err != nil {
		return err
	}
	var link string
	if err := decodeFields(body, map[string]any{"url": &link}); err != nil {
		return err
	}
	u, ok := parseLinkable(link)
	if !ok {
		return badRequest(rule)
	}
	sign, expires, err := g.signer(c)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, gin.H{"url": sign(u), "expires_at": expires})
}
