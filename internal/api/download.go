package api

import (
	"io"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/record"
)

// Download streams a stored file, with ranges and an ETag. Its bytes may come from a sandbox, so a browser
// is told to save all but plain pictures, and to give whatever it does open no origin and no scripts.
func Download(c *gin.Context, name, digest string, content io.ReadSeeker) {
	mediaType, disposition := record.MediaType(name), "attachment"
	if strings.HasPrefix(mediaType, "image/") && mediaType != "image/svg+xml" {
		disposition = "inline"
	}
	c.Header("Content-Type", mediaType)
	c.Header("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": path.Base(name)}))
	c.Header("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'")
	c.Header("Cache-Control", "private, no-cache")
	c.Header("ETag", `"`+digest+`"`)
	http.ServeContent(c.Writer, c.Request, "", time.Time{}, content)
}
