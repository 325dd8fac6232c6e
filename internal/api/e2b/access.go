// This file decides who is calling, and whether the sandbox that they name can be used.

package e2b

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/service"
)

const (
	sandboxHeader = "E2b-Sandbox-Id"
	tokenHeader   = "X-Access-Token"
	// user is the one user of a sandbox, by the name that the SDKs know.
	user = "user"
)

var errKey = service.Unauthenticated.Errorf("the key in X-API-Key is missing, unknown or revoked: set E2B_API_KEY to one from `sandchain keys create --e2b`")

func (s server) byKey(r *http.Request, _ time.Time) (service.Caller, error) {
	if caller, known, err := s.Keys.Find(r.Context(), r.Header.Get("X-API-Key")); known || err != nil {
		return caller, err
	}
	return s.guard.WithoutKey(r, errKey)
}

func (s server) byToken(r *http.Request, _ time.Time) (service.Caller, error) {
	token := cmp.Or(r.Header.Get(tokenHeader), r.Header.Get("E2B-Traffic-Access-Token"))
	caller, err := s.Timed.CheckToken(r.Context(), r.Header.Get(sandboxHeader), token)
	if err != nil || caller.KeyID != "" {
		return caller, err
	}
	return s.guard.WithoutKey(r, service.ErrTimedToken) // A token that was made with no key works only while the server needs none.
}

// readSignature gives a request for a signed URL the headers that the URL stands for.
func (s server) readSignature(c *gin.Context) error {
	signature, expiry := c.Query("signature"), c.Query("signature_expiration")
	if signature == "" {
		return nil
	}
	operation := "read"
	if c.Request.Method == http.MethodPost {
		operation = "write"
	}
	// The parts are joined by colons, so one that may hold them could be moved into its neighbour.
	expires, err := strconv.ParseInt(cmp.Or(expiry, "0"), 10, 64)
	if err != nil || strings.Contains(c.Query("username"), ":") {
		return service.ErrTimedToken
	}
	signature = strings.ReplaceAll(signature, " ", "+") // A client may leave a plus unescaped.
	name, token, err := s.Timed.FindToken(c.Request.Context(), func(token string) bool {
		parts := []string{c.Query("path"), operation, c.Query("username"), token}
		if expiry != "" {
			parts = append(parts, expiry)
		}
		digest := sha256.Sum256([]byte(strings.Join(parts, ":")))
		return subtle.ConstantTimeCompare([]byte(signature), []byte("v1_"+base64.RawStdEncoding.EncodeToString(digest[:]))) == 1
	})
	if err != nil {
		return err
	}
	if expiry != "" && expires < time.Now().Unix() {
		return service.Unauthenticated.Errorf("signature is already expired") // E2B's own words, which programs look for.
	}
	c.Request.Header.Set(sandboxHeader, name)
	c.Request.Header.Set(tokenHeader, token)
	c.Header("Cross-Origin-Resource-Policy", "cross-origin") // Whoever was given the URL may show it.
	return nil
}

type sandboxKey struct{}

// entered returns the sandbox as enter found it.
func entered(c call) service.Timed { return c.MustGet(sandboxKey{}).(service.Timed) }

// enter serves a request that goes into a sandbox, if that is running. The SDKs know one that is not by the status 502,
// and the words "was not found".
func (s server) enter(c *gin.Context) error {
	request := newCall(c)
	found, err := s.Timed.Enter(c.Request.Context(), request.caller, request.sandbox)
	switch {
	case errors.Is(err, service.ErrTimedGone):
		return service.Unreachable.Errorf("%v", err)
	case errors.Is(err, service.ErrTimedPaused):
		return service.Unreachable.Errorf("the sandbox was not found among those that are running, as it is paused: connect to it, which resumes it")
	case err != nil:
		return err
	}
	if c.Request.Method == http.MethodPost {
		defer s.Timed.Leave(c.Request.Context(), request.caller, request.sandbox)
	}
	c.Set(sandboxKey{}, found)
	c.Next()
	return nil
}

// errEnded ends a stream whose sandbox has stopped running.
var errEnded = service.Unreachable.Errorf("the sandbox was killed or reached its end of life, or was paused, so it was not found among those that are running")

// checkRunning returns errEnded if the sandbox has been killed or paused since enter found it.
func (s server) checkRunning(c call) error {
	now, err := s.Timed.Get(context.WithoutCancel(c.Request.Context()), c.caller, c.sandbox)
	if errors.Is(err, service.ErrTimedGone) || err == nil && now.Paused {
		return errEnded
	}
	return nil
}

func checkUser(name string) error {
	if name != "" && name != user {
		return service.Invalid.Errorf("the user %.50q cannot be used, as a Sandchain sandbox has one user, %q, and no root: "+
			"leave the user out, and put what needs root in an image", name, user)
	}
	return nil
}
