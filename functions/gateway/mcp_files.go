package gateway

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/record"
	"sandchain/pkg/event"
)

// A reply is held in memory, and a model takes only so many pictures, of these types.
const (
	maxPictureBytes = 3 << 20
	maxPictures     = 10
)

var pictureTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// addPictures adds, as images, those of files that are pictures and that fit.
func (g *Gateway) addPictures(call toolCall, reply *mcp.CallToolResult, files ...event.File) error {
	room, count := int64(maxPictureBytes), 0
	for _, f := range files {
		if !slices.Contains(pictureTypes, f.MediaType) || f.Size > room || count == maxPictures {
			continue
		}
		data, err := g.readStart(call, f.SHA256, f.Size)
		if err != nil {
			return err
		}
		// A provider refuses a whole conversation over one image that is not what it claims to be.
		if actual := http.DetectContentType(data); slices.Contains(pictureTypes, actual) {
			reply.Content = append(reply.Content, &mcp.ImageContent{Data: data, MIMEType: actual})
			room, count = room-f.Size, count+1
		}
	}
	return nil
}

func (g *Gateway) readStart(call toolCall, digest string, limit int64) ([]byte, error) {
	blob, err := g.Store.Blobs.Open(call.Request.Context(), tenant(call.Context), digest)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(blob, limit))
}

func dataResult(data any) (*mcp.CallToolResult, error) {
	text, err := jsontext.Marshal(data)
	reply := textResult(string(text))
	reply.StructuredContent = data
	return reply, err
}

type workspaceArguments struct {
	Workspace string `json:"workspace" jsonschema:"the name of a workspace or conversation"`
}

type fileArguments struct {
	workspaceArguments
	Name string `json:"name" jsonschema:"a relative name, such as data/sales.csv"`
}

type contentArguments struct {
	fileArguments
	Content  string `json:"content" jsonschema:"what the file holds"`
	IsBase64 bool   `json:"base64,omitempty" jsonschema:"set if content is base64, for a file that is not text"`
}

func (g *Gateway) writeFile(call toolCall, in contentArguments) (_ *mcp.CallToolResult, err error) {
	if err := checkFileName(in.Name); err != nil {
		return nil, err
	}
	content := []byte(in.Content)
	if in.IsBase64 {
		if content, err = base64.StdEncoding.DecodeString(in.Content); err != nil {
			return nil, badRequest(`"content" is not base64 (%v): encode it, or leave "base64" out`, err)
		}
	}
	stored, err := g.storeFile(call.Request.Context(), tenant(call.Context), in.Workspace, in.Name, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return dataResult(stored)
}

func (g *Gateway) readFile(call toolCall, in fileArguments) (*mcp.CallToolResult, error) {
	if err := checkName("workspace", in.Workspace); err != nil {
		return nil, err
	}
	if err := checkFileName(in.Name); err != nil {
		return nil, err
	}
	stored, err := g.Store.Workspaces.File(call.Request.Context(), tenant(call.Context), in.Workspace, in.Name)
	if err != nil {
		return nil, missing(err, "file", in.Name, "list_files lists them")
	}
	f := record.WorkspaceLinks(in.Workspace, stored)[0]
	link, err := g.linker(call.Context)
	if err != nil {
		return nil, err
	}
	start, err := g.readStart(call, f.SHA256, maxToolText)
	if err != nil {
		return nil, err
	}
	whole := int64(len(start)) == f.Size
	text := strings.ToValidUTF8(string(start), "")
	// The cut may fall inside a character.
	isText := !strings.Contains(text, "\x00") && (len(text) == len(start) || !whole && len(start)-len(text) < utf8.UTFMax)
	switch where := fmt.Sprintf("%q has %d bytes. Open it with run_python, or download it from %s", f.Name, f.Size, link(f.URL)); {
	case !isText:
		text = where
	case !whole:
		text += "\n[This is only the start. " + where + " ]"
	}
	reply := textResult(text)
	return reply, g.addPictures(call, reply, f)
}

func (g *Gateway) findFiles(call toolCall, in workspaceArguments) (*mcp.CallToolResult, error) {
	if err := checkName("workspace", in.Workspace); err != nil {
		return nil, err
	}
	workspace, err := g.Store.Workspaces.Get(call.Request.Context(), tenant(call.Context), in.Workspace)
	if err != nil {
		return nil, missing(err, "workspace", in.Workspace, workspaceRemedy)
	}
	listed := workspace.Files[:min(len(workspace.Files), 4*maxToolFiles)]
	return dataResult(map[string]any{"files": record.WorkspaceLinks(in.Workspace, listed...), "total": len(workspace.Files)})
}
