package mcpclient

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Server is an entry of the `mcp_servers:` list in the table of specialists.
type Server struct {
	Name string `yaml:"name"`
	URL  string `yaml:"url"`
	// Headers are sent with every request. Each value names an environment variable, as in "Bearer ${CRM_TOKEN}".
	Headers map[string]string `yaml:"headers"`
	// Tenants may use the server, and Tools, by the server's own names, may be used. In both, ["*"] means all.
	Tenants []string `yaml:"tenants"`
	Tools   []string `yaml:"tools"`
	// TimeoutSeconds limits one call. Zero means 60.
	TimeoutSeconds float64 `yaml:"timeout_seconds"`
}

const (
	wildcard              = "*"
	maxServerName         = 32
	defaultTimeoutSeconds = 60
	// maxTimeoutSeconds keeps a call within the 300 s that a cluster gives a role for one request.
	maxTimeoutSeconds = 240
)

var (
	// serverName admits no "__" and no final "_", so the first "__" in SERVER__TOOL always ends the server's name.
	serverName     = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9-]*(_[a-zA-Z0-9-]+)*$`)
	variable       = regexp.MustCompile(`\$\{[a-zA-Z_][a-zA-Z0-9_]*\}`)
	printableASCII = regexp.MustCompile(`^[ -~]*$`)
	protocolHeader = regexp.MustCompile(`(?i)^(mcp-.*|accept|accept-encoding|connection|content-(type|length)|host|last-event-id|transfer-encoding)$`)
)

// Check validates the entries, with no environment and no network. Its errors quote no URL or header value, since a
// wrong one may hold a secret.
func Check(servers []Server) error {
	for i, s := range servers {
		err := s.check()
		if slices.ContainsFunc(servers[:i], func(earlier Server) bool { return earlier.Name == s.Name }) {
			err = errors.New("an earlier entry has the same name; rename one of them")
		}
		if err != nil {
			return fmt.Errorf("mcp_servers, entry %d (%.40q): %w", i+1, s.Name, err)
		}
	}
	return nil
}

func (s Server) check() error {
	u, err := url.Parse(s.URL)
	switch {
	case !serverName.MatchString(s.Name) || len(s.Name) > maxServerName:
		return fmt.Errorf("name must begin with a letter and have at most %d letters, digits and hyphens, with single underscores between them, as in `name: crm`", maxServerName)
	case strings.Contains(s.URL, "${"):
		return errors.New("url cannot take a variable; write the address out, and put a secret in headers")
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return errors.New("url must be the http or https address of a streamable HTTP server, as in `url: https://crm.example.com/mcp`")
	case u.User != nil:
		return errors.New("url holds a user or a password; remove it, and use headers, as in `Authorization: Basic ${CRM_LOGIN}`")
	case !(s.TimeoutSeconds >= 0 && s.TimeoutSeconds <= maxTimeoutSeconds):
		return fmt.Errorf("timeout_seconds must be above 0 and at most %d; leave it out for %d", maxTimeoutSeconds, defaultTimeoutSeconds)
	}
	return errors.Join(checkAllowlist("tenants", s.Tenants), checkAllowlist("tools", s.Tools), checkHeaders(s.Headers))
}

func checkAllowlist(field string, names []string) error {
	if len(names) == 0 {
		return fmt.Errorf(`%s is required; list the %[1]s that are allowed, or write %[1]s: ["*"] for all`, field)
	}
	for _, name := range names {
		if strings.TrimSpace(name) == "" || strings.Contains(name, wildcard) && (name != wildcard || len(names) > 1) {
			return fmt.Errorf(`%s has %.40q; list whole names, or write %[1]s: ["*"] for all`, field, name)
		}
	}
	return nil
}

func checkHeaders(headers map[string]string) error {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		literal := variable.ReplaceAllString(headers[name], "")
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return errors.New("a header's name is not valid; use letters, digits and hyphens, as in `X-Api-Key: ${CRM_TOKEN}`")
		case protocolHeader.MatchString(name):
			return fmt.Errorf("the header %s is set by the protocol; remove it", name)
		case seen[strings.ToLower(name)]:
			return fmt.Errorf("the header %s is given twice; remove one", name)
		case literal == headers[name] || strings.Contains(literal, "${"):
			return fmt.Errorf("the header %s must take its value from the environment; put the secret in a variable, and name it as in `Authorization: Bearer ${CRM_TOKEN}`", name)
		case !printableASCII.MatchString(literal):
			return fmt.Errorf("the header %s has a line break or a character that is not ASCII; remove it", name)
		}
		seen[strings.ToLower(name)] = true
	}
	return nil
}

// expandHeaders returns the headers to send, and the values that it took from the environment.
func (s Server) expandHeaders(getenv func(string) string) (headers http.Header, secrets []string, err error) {
	headers = http.Header{}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		headers.Set(name, variable.ReplaceAllStringFunc(s.Headers[name], func(reference string) string {
			key := strings.Trim(reference, "${}")
			value := strings.TrimSpace(getenv(key))
			if value == "" {
				err = errors.Join(err, fmt.Errorf("the header %s needs %s, which is not set; set it in the environment or in .env", name, key))
			} else if !printableASCII.MatchString(value) {
				err = errors.Join(err, fmt.Errorf("the header %s needs %s, which has a line break or a character that is not ASCII; correct its value", name, key))
			}
			secrets = append(secrets, value)
			// A variable may hold all of "Bearer TOKEN", of which a server would echo only the token.
			if _, token, ok := strings.Cut(value, " "); ok && strings.HasSuffix(strings.ToLower(name), "authorization") {
				secrets = append(secrets, strings.TrimSpace(token))
			}
			return value
		}))
	}
	return headers, secrets, err
}

func allowed(allowlist []string, name string) bool {
	return slices.Contains(allowlist, wildcard) || slices.Contains(allowlist, name)
}
