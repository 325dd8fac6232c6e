package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"sandchain/internal/knowledge"
	"sandchain/internal/knowledge/ingest"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

const jsonLines = "application/x-ndjson"

func (g *Gateway) routeDocuments(v1 *gin.RouterGroup) {
	onShelf := func(fn func(*gin.Context, store.CollectionID) error) gin.HandlerFunc {
		return g.handle(func(c *gin.Context) error {
			collection, err := knowledge.Collection(c.Param("collection"))
			if err != nil {
				return problemf(http.StatusNotFound, "%v", err)
			}
			return libraryProblem(fn(c, store.CollectionID{Tenant: tenant(c), Collection: collection}))
		})
	}
	v1.GET("/collections/:collection/documents", onShelf(g.listDocuments))
	v1.PUT("/collections/:collection/documents/*name", onShelf(g.putDocument))
	v1.DELETE("/collections/:collection/documents/*name", onShelf(g.deleteDocument))
	v1.GET("/collections/:collection/search", onShelf(g.searchDocuments))
}

func libraryProblem(err error) error {
	if unreadable, ok := errors.AsType[ingest.Error](err); ok {
		return problemf(http.StatusUnprocessableEntity, "the file was not ingested, because %v", unreadable)
	}
	if down, ok := errors.AsType[knowledge.Unavailable](err); ok {
		return problemf(http.StatusServiceUnavailable, "%v", down)
	}
	return err
}

func (g *Gateway) listDocuments(c *gin.Context, shelf store.CollectionID) error {
	limit, err := pageSize(c)
	if err != nil {
		return err
	}
	documents, err := g.Library.List(c.Request.Context(), shelf, c.Query("cursor"), limit+1)
	if err != nil {
		return err
	}
	documents, next := paged(documents, limit, func(d event.Document) string { return d.Name })
	return writeJSON(c, http.StatusOK, gin.H{"documents": documents, "next_cursor": next})
}

func (g *Gateway) putDocument(c *gin.Context, shelf store.CollectionID) error {
	name := strings.TrimPrefix(c.Param("name"), "/")
	if err := cmp.Or(checkDocumentName(name), ingest.CheckName(name)); err != nil {
		return err
	}
	if c.ContentType() == gin.MIMEMultipartPOSTForm {
		return errForm
	}
	body, err := newBoundedBody(c, g.Library.MaxBytes, problemf(http.StatusRequestEntityTooLarge,
		"the file is larger than the limit of %d bytes (SANDCHAIN_MAX_DOCUMENT): split it", g.Library.MaxBytes))
	if err != nil {
		return err
	}
	places := g.quota(tenant(c)).ingesting
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
	case <-c.Request.Context().Done():
		return c.Request.Context().Err()
	}
	if err := g.checkStorage(c.Request.Context(), tenant(c)); err != nil {
		return err
	}
	defer g.remeasure(tenant(c))
	report := func(line event.Ingestion) {
		c.Header("Content-Type", jsonLines)
		_ = json.NewEncoder(c.Writer).Encode(line) // If the client has gone, the context says so.
		c.Writer.Flush()
	}
	d, err := g.Library.Ingest(c.Request.Context(), shelf, name, meteredUpload{body, g, tenant(c)}, func(done, total int) {
		if strings.Contains(c.GetHeader("Accept"), jsonLines) {
			report(event.Ingestion{Done: done, Total: total})
		}
	})
	switch {
	case !c.Writer.Written() && err == nil:
		return writeJSON(c, http.StatusCreated, d)
	case !c.Writer.Written():
		return err
	case err == nil:
		report(event.Ingestion{Done: d.Passages, Total: d.Passages, Document: &d})
	default:
		p := g.explain(c, libraryProblem(err))
		report(event.Ingestion{Status: p.Status, Detail: p.Detail})
	}
	return nil
}

func checkDocumentName(name string) error {
	const maxBytes = 1024
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." || len(name) > maxBytes {
			return badRequest("a document needs a relative name of at most %d bytes, such as leases/harbour.pdf", maxBytes)
		}
	}
	return nil
}

func (g *Gateway) deleteDocument(c *gin.Context, shelf store.CollectionID) error {
	name := strings.TrimPrefix(c.Param("name"), "/")
	c.Status(http.StatusNoContent)
	return missing(g.Library.Remove(c.Request.Context(), shelf, name), "document", name, "`sandchain documents list` shows the names")
}

func (g *Gateway) searchDocuments(c *gin.Context, shelf store.CollectionID) error {
	const most = 50
	if strings.TrimSpace(c.Query("q")) == "" {
		return badRequest(`the parameter "q" is missing or empty: put what to search for in it`)
	}
	limit, err := strconv.Atoi(cmp.Or(c.Query("limit"), strconv.Itoa(knowledge.UsualLimit)))
	if err != nil || limit < 1 || limit > most {
		return badRequest(`the parameter "limit" must be a whole number from 1 to %d`, most)
	}
	found, err := g.Library.Search(c.Request.Context(), shelf, c.Query("q"), limit)
	if err != nil {
		return err
	}
	return writeJSON(c, http.StatusOK, found)
}
