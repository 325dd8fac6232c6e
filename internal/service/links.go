package service

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sandchain/internal/store"
)

// A signed link has a token in its query. That stands in for a key where a browser cannot send a header: in an
// EventSource, a picture or a download. A token is KEYID.EXPIRY.MAC. It allows one path to be read, until it expires
// or its key is revoked.

// linkable matches the paths of streams and files.
var linkable = regexp.MustCompile(`^/v1/(runs/[^/]+/events|record/export|executions/[^/]+\.[^/]+|executions/[^/]+/inputs/.+|(executions|workspaces)/[^/]+/files/.+)$`)

// ErrToken refuses a signed link.
var ErrToken = Unauthenticated.Errorf("the token has expired, is for another URL, or its key was revoked or has expired: get a new one from POST /v1/tokens")

// Signer signs links in one caller's name.
type Signer struct {
	Expires time.Time

	caller Caller
	secret string
}

// Signer returns the caller's signer of links.
func (k *Keys) Signer(ctx context.Context, caller Caller) (Signer, error) {
	_, secret, err := k.signingKey(ctx, caller.KeyID)
	return Signer{Expires: time.Now().Add(k.linkLifetime).UTC().Truncate(time.Second), caller: caller, secret: secret}, err
}

// Sign adds a token to the path of a stream or a file. It reports false for any other link.
func (s Signer) Sign(link string) (string, bool) {
	u, err := url.Parse(link)
	if err != nil || u.Scheme != "" || u.Host != "" || !linkable.MatchString(u.Path) {
		return "", false
	}
	query := u.Query()
	query.Set("token", s.token(u.Path))
	return u.EscapedPath() + "?" + query.Encode(), true
}

// URL turns the path of a stream or a file into a URL that opens anywhere, with no key. It leaves other links alone.
func (s Signer) URL(link string) string {
	if signed, ok := s.Sign(link); ok {
		return s.caller.BaseURL + signed
	}
	return link
}

func (s Signer) token(path string) string {
	prefix := fmt.Sprintf("%s.%d.", s.caller.KeyID, s.Expires.Unix())
	mac := hmac.New(sha256.New, []byte(s.secret))
	mac.Write([]byte(prefix + path))
	return prefix + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// FindToken returns the caller in whose name a token lets a path be read at the time now. A token that was signed with no
// key gives a Caller with no tenant.
func (k *Keys) FindToken(ctx context.Context, token, path string, now time.Time) (Caller, error) {
	if !linkable.MatchString(path) {
		return Caller{}, ErrToken
	}
	return k.checkToken(ctx, token, path, now)
}

func (k *Keys) checkToken(ctx context.Context, token, path string, now time.Time) (Caller, error) {
	parts := strings.Split(token, ".")
	if len(parts) != 3 {
		return Caller{}, ErrToken
	}
	caller, secret, err := k.signingKey(ctx, parts[0])
	if err != nil {
		return Caller{}, err
	}
	expires, _ := strconv.ParseInt(parts[1], 10, 64)
	if want := (Signer{time.Unix(expires, 0), caller, secret}).token(path); now.Unix() > expires || !hmac.Equal([]byte(token), []byte(want)) {
		return Caller{}, ErrToken
	}
	return caller, nil
}

func (k *Keys) signingKey(ctx context.Context, id string) (holder Caller, secret string, err error) {
	if id == "" {
		return Caller{}, k.keylessSecret, nil
	}
	key, secret, err := k.store.Keys.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) || key.Expired() {
		err = ErrToken
	}
	return Caller{Tenant: key.Tenant, KeyID: key.ID}, secret, err
}
