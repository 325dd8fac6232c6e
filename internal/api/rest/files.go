package rest

import (
	"io"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/record"
	"sandchain/internal/service"
)

// uploadBody returns the body of a request that uploads a file. remedy ends the message for one that is over limit.
func uploadBody(c *gin.Context, limit int64, remedy string) (io.Reader, error) {
	if c.ContentType() == gin.MIMEMultipartPOSTForm {
		return nil, service.Unsupported.Errorf("the body must be the file's own bytes, not a form: with curl, use -T FILE")
	}
	return api.Body(c, limit, service.TooLarge.Errorf("the file is larger than the limit of %d bytes %s", limit, remedy))
}

// download streams a stored file, with ranges and an ETag. Its bytes may come from a sandbox, so a browser
// is told to save all but plain pictures, and to give whatever it does open no origin and no scripts.
func download(c *gin.Context, name, digest string, content io.ReadSeeker) {
	mediaType, disposition := record.MediaType(name), "attachment"
	if strings.HasPrefix(mediaType, "image/") && mediaType != "image/svg+xml" {
		disposition = "inline"
	}
	c.Header("Content-Type", mediaType)
	c.Header("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": path.Base(name)}))
	c.Header("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'")
	c.Header("Cache-Control", "private, no-cache")
	if auth.BySignedLink(c.Request) {
		c.Header("Cross-Origin-Resource-Policy", "cross-origin") // Whoever was given the link may show it.
	}
	c.Header("ETag", `"`+digest+`"`)
	http.ServeContent(c.Writer, c.Request, "", time.Time{}, content)
}
