package mcp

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

	"sandchain/internal/service"
	"sandchain/pkg/event"
)

// A reply is held in memory, and a model takes only so many pictures, of these types.
const (
	maxPictureBytes = 3 << 20
	maxPictures     = 10
)

var pictureTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// addPictures adds, as images, those of files that are pictures and that fit.
func (call toolCall) addPictures(reply *mcp.CallToolResult, files ...event.File) error {
	bytesLeft, count := int64(maxPictureBytes), 0
	for _, f := range files {
		if !slices.Contains(pictureTypes, f.MediaType) || f.Size > bytesLeft || count == maxPictures {
			continue
		}
		data, err := call.readStart(f, f.Size)
		if err != nil {
			return err
		}
		// A provider refuses a whole conversation over one image that is not what it claims to be.
		if actual := http.DetectContentType(data); slices.Contains(pictureTypes, actual) {
			reply.Content = append(reply.Content, &mcp.ImageContent{Data: data, MIMEType: actual})
			bytesLeft, count = bytesLeft-f.Size, count+1
		}
	}
	return nil
}

func (call toolCall) readStart(f event.File, limit int64) ([]byte, error) {
	content, err := call.Workspaces.Open(call.ctx, call.caller, f)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(content, limit))
}

type workspaceArguments struct {
	Workspace string `json:"workspace" jsonschema:"the name of a workspace; a conversation has one with its own name"`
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

func (call toolCall) writeFile(in contentArguments) (_ *mcp.CallToolResult, err error) {
	content := []byte(in.Content)
	if in.IsBase64 {
		if content, err = base64.StdEncoding.DecodeString(in.Content); err != nil {
			return nil, service.Invalid.Errorf(`"content" is not base64 (%v): encode it, or leave "base64" out`, err)
		}
	}
	stored, err := call.Workspaces.Upload(call.ctx, call.caller, in.Workspace, in.Name, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	return dataResult(stored)
}

func (call toolCall) readFile(in fileArguments) (*mcp.CallToolResult, error) {
	if err := service.CheckName("workspace", in.Workspace); err != nil {
		return nil, err
	}
	f, err := call.Workspaces.File(call.ctx, call.caller, in.Workspace, in.Name)
	if err != nil {
		return nil, service.WithRemedy(err, "list_files lists them")
	}
	// The signer makes a download link that works with no API key.
	signer, err := call.Keys.Signer(call.ctx, call.caller)
	if err != nil {
		return nil, err
	}
	start, err := call.readStart(f, maxToolText)
	if err != nil {
		return nil, err
	}
	whole := int64(len(start)) == f.Size
	text := strings.ToValidUTF8(string(start), "")
	// The cut may fall inside a character.
	isText := !strings.Contains(text, "\x00") && (len(text) == len(start) || !whole && len(start)-len(text) < utf8.UTFMax)
	switch where := fmt.Sprintf("%q has %d bytes. Open it with run_python, or download it from %s", f.Name, f.Size, signer.URL(f.URL)); {
	case !isText:
		text = where
	case !whole:
		text += "\n[This is only the start. " + where + " ]"
	}
	reply := textResult(text)
	return reply, call.addPictures(reply, f)
}

func (call toolCall) listFiles(in workspaceArguments) (*mcp.CallToolResult, error) {
	if err := service.CheckName("workspace", in.Workspace); err != nil {
		return nil, err
	}
	files, err := call.Workspaces.Files(call.ctx, call.caller, in.Workspace)
	if err != nil {
		return nil, err
	}
	return dataResult(map[string]any{"files": files[:min(len(files), 4*maxToolFiles)], "total": len(files)})
}
