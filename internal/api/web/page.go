// Package web serves the chat page: plain HTML, CSS and JavaScript modules, with no build step. Mount adds its routes
// to a router. The page's code starts at assets/main.js.
package web

import (
	"bytes"
	"embed"
	"net/http"
	"path"
	"time"

	"sandchain/pkg/audit"
)

//go:embed assets
var assets embed.FS

// policy lets the page load from its own server alone, and run nothing inline.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// mediaTypes is used in place of the system's MIME table, which may be missing or wrong.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

// serveAsset replies with one of the page's files, and reports whether there is such a file.
func serveAsset(w http.ResponseWriter, r *http.Request, name string) bool {
	content, err := assets.ReadFile("assets/" + name)
	if err != nil {
		return false
	}
	w.Header().Set("Content-Type", mediaTypes[path.Ext(name)])
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", `"`+audit.Digest(content)+`"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	return true
}
