package egress

// This file puts secrets' values in the place of their placeholders, in a request's headers.

import (
	"encoding/base64"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// PlaceholderPrefix and 32 hex digits make a placeholder.
const PlaceholderPrefix = "sandchain-secret-"

// Secret is a value that code may send, but never see.
type Secret struct {
	Name, Placeholder, Value string
	// Hosts, from ParseHosts, may receive it.
	Hosts *Policy
}

func secretsFor(all []Secret, host string, port int) []Secret {
	return slices.DeleteFunc(slices.Clone(all), func(s Secret) bool { return !s.Hosts.lists(host, port) })
}

// maxReplacements bounds how much a request's headers can grow.
const maxReplacements = 16

var placeholder = regexp.MustCompile(PlaceholderPrefix + "[0-9a-f]{32}")

// fill replaces the placeholders in headers, and returns the names of the secrets that it used.
func fill(headers http.Header, secrets []Secret) (used []string) {
	replace := func(text string) string {
		return placeholder.ReplaceAllStringFunc(text, func(found string) string {
			at := slices.IndexFunc(secrets, func(s Secret) bool { return s.Placeholder == found })
			if at < 0 || len(used) == maxReplacements {
				return found
			}
			used = append(used, secrets[at].Name)
			return secrets[at].Value
		})
	}
	for _, values := range headers {
		for i, value := range values {
			scheme, token, _ := strings.Cut(value, " ")
			if credentials, err := base64.StdEncoding.DecodeString(strings.TrimSpace(token)); err == nil && strings.EqualFold(scheme, "Basic") {
				values[i] = scheme + " " + base64.StdEncoding.EncodeToString([]byte(replace(string(credentials))))
			} else {
				values[i] = replace(value)
			}
		}
	}
	return used
}
