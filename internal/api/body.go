package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/gin-gonic/gin"

	"sandchain/internal/service"
)

// readTimeout is how long a client may go silent in the middle of a body.
const readTimeout = time.Minute

type boundedBody struct {
	reader     io.Reader
	controller *http.ResponseController
	tooLarge   error
}

// Body returns a request's body. It fails with tooLarge past limit, and gives up on a client that stalls.
func Body(c *gin.Context, limit int64, tooLarge error) (io.Reader, error) {
	if encoding := c.GetHeader("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, service.Unsupported.Errorf("Content-Encoding %.40q is not taken: send the body uncompressed", encoding)
	}
	return EncodedBody(c, limit, tooLarge)
}

// EncodedBody is Body for a caller that undoes any Content-Encoding itself.
func EncodedBody(c *gin.Context, limit int64, tooLarge error) (io.Reader, error) {
	if c.Request.ContentLength > limit {
		return nil, tooLarge
	}
	return boundedBody{http.MaxBytesReader(c.Writer, c.Request.Body, limit), http.NewResponseController(c.Writer), tooLarge}, nil
}

func (b boundedBody) Read(p []byte) (int, error) {
	_ = b.controller.SetReadDeadline(time.Now().Add(readTimeout))
	n, err := b.reader.Read(p)
	if err == nil {
		return n, nil
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return n, b.tooLarge
	}
	if err != io.EOF { //nolint:errorlint // A wrapped EOF is a broken stream.
		return n, service.Invalid.Errorf("the body was cut short: send it again")
	}
	_ = b.controller.SetReadDeadline(time.Time{})
	return n, err
}

// ReadBody reads all of Body, and drops a byte order mark.
func ReadBody(c *gin.Context, limit int64, tooLarge error) ([]byte, error) {
	body, err := Body(c, limit, tooLarge)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(body)
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

// ReadFields reads a small JSON object, as service.DecodeFields does.
func ReadFields(c *gin.Context, limit int64, tooLarge error, fields map[string]any) error {
	body, err := ReadBody(c, limit, tooLarge)
	if err != nil {
		return err
	}
	return service.DecodeFields(body, fields)
}

// MaxInlineBytes bounds a JSON body that may carry files in base64. It is held in memory, unlike an upload.
func MaxInlineBytes(limits service.Limits) int64 { return max(limits.EventBytes(), 16<<20) }

// ReadInline reads such a body, of at most so many JSON elements.
func ReadInline(c *gin.Context, limits service.Limits, elements int) ([]byte, error) {
	limit := MaxInlineBytes(limits)
	body, err := ReadBody(c, limit, service.TooLarge.Errorf("the body is over %d bytes: upload a large file with PUT /v1/workspaces/W/files/NAME", limit))
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(body) {
		return nil, service.Invalid.Errorf("the body is not UTF-8: convert it, for example with iconv")
	}
	return body, service.CheckElements(body, elements)
}
