package gateway

import (
	"cmp"
	"net/http"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api/web"
	"sandchain/internal/api/web/markup"
)

func servePage(c *gin.Context) error {
	if !web.Serve(c.Writer, c.Request, cmp.Or(c.Param("asset"), "index.html")) {
		return noRoute(c)
	}
	return nil
}

// getCaller lets a front end try a key, and refuse a file that is too large before it is sent.
func (g *Gateway) getCaller(c *gin.Context) error {
	return writeJSON(c, http.StatusOK, gin.H{"tenant": tenant(c), "key_id": caller(c).ID, "max_file_bytes": g.Sandbox.FileBytes})
}

var formats = map[string]func(string) string{
	"markdown": markup.Markdown,
	"html":     markup.HTML,
	"python":   func(code string) string { return markup.Code("python", code) },
}

// render spares front ends a Markdown parser, a highlighter and a sanitiser of their own.
func (g *Gateway) render(c *gin.Context) error {
	const limit = 2 << 20
	body, err := readBody(c, limit, problemf(http.StatusRequestEntityTooLarge, "the body is over %d bytes: show text this long as it is", limit))
	if err != nil {
		return err
	}
	format, text := "markdown", ""
	if err := decodeFields(body, map[string]any{"format": &format, "text": &text}); err != nil {
		return err
	}
	if formats[format] == nil {
		return badRequest(`the field "format" must be markdown, html or python`)
	}
	return writeJSON(c, http.StatusOK, gin.H{"html": formats[format](text)})
}
