package rest

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"sandchain/internal/api"
	"sandchain/internal/api/auth"
	"sandchain/internal/service"
	"sandchain/pkg/event"
)

const jsonLines = "application/x-ndjson"

type documents struct{ *service.Service }

func (h documents) mount(v1 gin.IRoutes) {
	v1.GET("/collections", api.Handle(h.listCollections))
	v1.GET("/collections/:collection/documents", h.onCollection(h.list))
	v1.PUT("/collections/:collection/documents/*name", h.onCollection(h.put))
	v1.DELETE("/collections/:collection/documents/*name", h.onCollection(h.delete))
	v1.GET("/collections/:collection/search", h.onCollection(h.search))
}

// onCollection finds the collection that the path names, and passes it to handler.
func (h documents) onCollection(handler func(*gin.Context, service.CollectionID) error) gin.HandlerFunc {
	return api.Handle(func(c *gin.Context) error {
		collection, err := h.Documents.Collection(auth.Caller(c), c.Param("collection"))
		if err != nil {
			return err
		}
		return handler(c, collection)
	})
}

func (h documents) listCollections(c *gin.Context) error {
	found, err := h.Documents.Collections(c.Request.Context(), auth.Caller(c))
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, gin.H{"collections": append([]event.Collection{}, found...)})
}

func (h documents) list(c *gin.Context, collection service.CollectionID) error {
	page, err := readPage(c, listLimit)
	if err != nil {
		return err
	}
	found, next, err := h.Documents.List(c.Request.Context(), collection, page)
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, gin.H{"documents": found, "next_cursor": next})
}

// put ingests a document. A client that accepts JSON lines is sent its progress, and then the outcome as the last line.
func (h documents) put(c *gin.Context, collection service.CollectionID) error {
	if err := h.Documents.CheckName(fileName(c)); err != nil {
		return err
	}
	body, err := uploadBody(c, h.Documents.MaxBytes(), "(SANDCHAIN_MAX_DOCUMENT): split it")
	if err != nil {
		return err
	}
	report := func(line event.Ingestion) {
		c.Header("Content-Type", jsonLines)
		_ = json.NewEncoder(c.Writer).Encode(line) // If the client has gone, the context says so.
		c.Writer.Flush()
	}
	d, err := h.Documents.Ingest(c.Request.Context(), auth.Caller(c), collection, fileName(c), body, func(done, total int) {
		if strings.Contains(c.GetHeader("Accept"), jsonLines) {
			report(event.Ingestion{Done: done, Total: total})
		}
	})
	switch {
	case !c.Writer.Written() && err == nil:
		return api.WriteJSON(c, http.StatusCreated, d)
	case !c.Writer.Written():
		return err
	case err == nil:
		report(event.Ingestion{Done: d.Passages, Total: d.Passages, Document: &d})
	default:
		p := api.Explain(c, err)
		report(event.Ingestion{Status: p.Status, Detail: p.Detail})
	}
	return nil
}

func (h documents) delete(c *gin.Context, collection service.CollectionID) error {
	c.Status(http.StatusNoContent)
	return h.Documents.Delete(c.Request.Context(), collection, fileName(c))
}

func (h documents) search(c *gin.Context, collection service.CollectionID) error {
	if strings.TrimSpace(c.Query("q")) == "" {
		return service.Invalid.Errorf(`the parameter "q" is missing or empty: put what to search for in it`)
	}
	limit, err := readLimit(c, service.DefaultSearchLimit, 50)
	if err != nil {
		return err
	}
	found, err := h.Documents.Search(c.Request.Context(), collection, c.Query("q"), limit)
	if err != nil {
		return err
	}
	return api.WriteJSON(c, http.StatusOK, found)
}
