package gateway

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/gin-gonic/gin"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

const (
	workspaceRemedy = "a workspace is made by its first file or execution"
	fileRemedy      = "GET /v1/workspaces/W/files lists them"
)

var errForm = problemf(http.StatusUnsupportedMediaType, "the body must be the file's own bytes, not a form: with curl, use -T FILE")

// fileName reads the rest of the path as the name of a file.
func fileName(c *gin.Context) (string, error) {
	name := strings.TrimPrefix(c.Param("name"), "/")
	return name, checkFileName(name)
}

func checkFileName(name string) error {
	if err := sandbox.CheckName(name); err != nil {
		return badRequest("%v: give a relative name, such as data/sales.csv", err)
	}
	return nil
}

func (g *Gateway) listFiles(c *gin.Context) error {
	name := c.Param("workspace")
	workspace, err := g.Store.Workspaces.Get(c.Request.Context(), tenant(c), name)
	if err != nil {
		return missing(err, "workspace", name, workspaceRemedy)
	}
	return writeJSON(c, http.StatusOK, gin.H{"files": record.WorkspaceLinks(name, workspace.Files...)})
}

func (g *Gateway) getFile(c *gin.Context) error {
	name, err := fileName(c)
	if err != nil {
		return err
	}
	f, err := g.Store.Workspaces.File(c.Request.Context(), tenant(c), c.Param("workspace"), name)
	if err != nil {
		return missing(err, "file", name, fileRemedy)
	}
	blob, err := g.Store.Blobs.Open(c.Request.Context(), tenant(c), f.SHA256)
	if err == nil {
		download(c, name, f.SHA256, blob)
	}
	return err
}

func (g *Gateway) putFile(c *gin.Context) error {
	name, err := fileName(c)
	if err != nil {
		return err
	}
	if c.ContentType() == gin.MIMEMultipartPOSTForm {
		return errForm
	}
	body, err := newBoundedBody(c, g.Sandbox.FileBytes, problemf(http.StatusRequestEntityTooLarge,
		"the file is larger than the limit of %d bytes (SANDCHAIN_MAX_FILE): compress or split it", g.Sandbox.FileBytes))
	if err != nil {
		return err
	}
	stored, err := g.storeFile(c.Request.Context(), tenant(c), c.Param("workspace"), name, body)
	if err != nil {
		return err
	}
	c.Header("Location", stored.URL)
	return writeJSON(c, http.StatusCreated, stored)
}

// storeFile streams content into a workspace. If it is refused, nothing is left.
func (g *Gateway) storeFile(ctx context.Context, tenant, workspace, name string, content io.Reader) (event.File, error) {
	if err := checkName("workspace", workspace); err != nil {
		return event.File{}, err
	}
	if err := g.checkStorage(ctx, tenant); err != nil {
		return event.File{}, err
	}
	defer g.remeasure(tenant)
	f, err := g.Store.Workspaces.Upload(ctx, tenant, workspace, name, meteredUpload{content, g, tenant}, g.Sandbox)
	if err != nil {
		// A client that is still sending would see its connection reset, and never the reason.
		_, _ = io.Copy(io.Discard, content)
	}
	if clash, ok := errors.AsType[*store.NameClashError](err); ok {
		return event.File{}, problemf(http.StatusConflict, "%v: choose another name, or delete that file", clash)
	}
	if errors.Is(err, store.ErrTooLarge) {
		return event.File{}, problemf(http.StatusInsufficientStorage, "the file was not stored, because %v: send a smaller one, or ask the operator to free some space", err)
	}
	if errors.Is(err, store.ErrWorkspaceFull) {
		return event.File{}, problemf(http.StatusRequestEntityTooLarge, "the workspace would pass its limit of %d bytes (SANDCHAIN_MAX_WORKSPACE), with each file rounded up to 4 KiB, or %d files: delete some",
			g.Sandbox.DiskBytes, g.Sandbox.Files)
	}
	return record.WorkspaceLinks(workspace, f)[0], err
}

func (g *Gateway) deleteFile(c *gin.Context) error {
	name, err := fileName(c)
	if err == nil {
		err = g.Store.Workspaces.DeleteFile(c.Request.Context(), tenant(c), c.Param("workspace"), name)
	}
	c.Status(http.StatusNoContent)
	return missing(err, "file", name, fileRemedy)
}

func (g *Gateway) deleteWorkspace(c *gin.Context) error {
	name := c.Param("workspace")
	c.Status(http.StatusNoContent)
	defer g.Runtime.AfterDelete(c.Request.Context())
	return missing(g.Store.Workspaces.Delete(c.Request.Context(), tenant(c), name), "workspace", name, workspaceRemedy)
}
