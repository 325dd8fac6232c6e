package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/api/web/markup"
	"sandchain/internal/sandbox/language"
	"sandchain/internal/service"
)

// Mount adds the page's files, which need no key, and the route that renders text for it.
func Mount(router gin.IRouter, guard auth.Guard) {
	router.GET("/", api.Handle(servePage))
	router.GET("/assets/:asset", api.Handle(servePage))
	router.POST("/v1/render", guard.Require(), api.Handle(render))
}

func servePage(c *gin.Context) error {
	if !serveAsset(c.Writer, c.Request, cmp.Or(c.Param("asset"), "index.html")) {
		return api.NoRoute(c)
	}
	return nil
}

var formats = map[string]func(string) string{
	"markdown": markup.Markdown,
	"html":     markup.HTML,
}

// renderer returns what turns text in a format into HTML, or nil. A format may also be one of the standard languages.
func renderer(format string) func(string) string {
	if slices.Contains(language.Standard, format) {
		return func(code string) string { return markup.Code(format, code) }
	}
	return formats[format]
}

// render handles POST /v1/render, which turns Markdown, HTML or code into safe HTML. With it, a front end needs no
// Markdown parser, highlighter or sanitiser of its own.
func render(c *gin.Context) error {
	const limit = 2 << 20
	format, text := "markdown", ""
	tooLarge := service.TooLarge.Errorf("the body is over %d bytes: show text this long as it is", limit)
	if err := api.ReadFields(c, limit, tooLarge, map[string]any{"format": &format, "text": &text}); err != nil {
		return err
	}
	if renderer(format) == nil {
		return service.Invalid.Errorf(`the field "format" must be one of markdown, html, %s`, strings.Join(language.Standard, ", "))
	}
	return api.WriteJSON(c, http.StatusOK, gin.H{"html": renderer(format)(text)})
}
