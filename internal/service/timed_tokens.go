// This file makes and checks the tokens of timed workspaces. A token is KEYID.MAC. It opens one workspace in the name of
// one key, until that key is revoked or expires. None is stored.

package service

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
)

// ErrTimedToken refuses such a token, or a signature that was made with one.
var ErrTimedToken = Unauthenticated.Errorf("the sandbox's access token or signature is missing or wrong, or its key was revoked or has expired: connect to the sandbox again")

func timedToken(keyID, secret, name string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("timed workspace " + name)) // What a signed link signs begins with a key's id, so neither can pass for the other.
	return keyID + "." + hex.EncodeToString(mac.Sum(nil))
}

// Token returns the caller's token for one that it has just made, or connected to.
func (t *TimedWorkspaces) Token(ctx context.Context, caller Caller, name string) (string, error) {
	_, secret, err := t.keys.signingKey(ctx, caller.KeyID)
	return timedToken(caller.KeyID, secret, name), err
}

// CheckToken returns in whose name a token opens a workspace. The Caller is empty if the token was made with no key.
func (t *TimedWorkspaces) CheckToken(ctx context.Context, name, token string) (Caller, error) {
	keyID, _, _ := strings.Cut(token, ".")
	if !IsPrintable(keyID) {
		return Caller{}, ErrTimedToken
	}
	caller, secret, err := t.keys.signingKey(ctx, keyID)
	if errors.Is(err, ErrToken) || err == nil && !hmac.Equal([]byte(token), []byte(timedToken(keyID, secret, name))) {
		return Caller{}, ErrTimedToken
	}
	return caller, err
}

// FindToken returns the token that fits, and its workspace. It tries each that has been given out and still works, since
// a URL that was signed with one names neither.
func (t *TimedWorkspaces) FindToken(ctx context.Context, fits func(token string) bool) (name, token string, err error) {
	all, err := t.workspaces.store.TimedWorkspaces.TokenHolders(ctx)
	if err != nil {
		return "", "", err
	}
	secrets := map[string]string{} // by key, and empty for one that no longer works
	for _, w := range all {
		for _, keyID := range w.KeyIDs {
			if _, known := secrets[keyID]; !known {
				if _, secrets[keyID], err = t.keys.signingKey(ctx, keyID); errors.Is(err, ErrToken) {
					secrets[keyID] = ""
				} else if err != nil {
					return "", "", err
				}
			}
			if token := timedToken(keyID, secrets[keyID], w.Name); secrets[keyID] != "" && fits(token) {
				return w.Name, token, nil
			}
		}
	}
	return "", "", ErrTimedToken
}
