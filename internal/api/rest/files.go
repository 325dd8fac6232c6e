package rest

import (
	"io"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
)

// uploadBody returns the body of a request that uploads a file. remedy ends the message for one that is over limit.
func uploadBody(c *gin.Context, limit int64, remedy string) (io.Reader, error) {
	if c.ContentType() == gin.MIMEMultipartPOSTForm {
		return nil, service.Unsupported.Errorf("the body must be the file's own bytes, not a form: with curl, use -T FILE")
	}
	return api.Body(c, limit, service.TooLarge.Errorf("the file is larger than the limit of %d bytes %s", limit, remedy))
}

// download is api.Download that lets any page show a file that was asked for by a signed link.
func download(c *gin.Context, name, digest string, content io.ReadSeeker) {
	if auth.BySignedLink(c.Request) {
		c.Header("Cross-Origin-Resource-Policy", "cross-origin")
	}
	api.Download(c, name, digest, content)
}
