package record

import (
	"net/url"
	"path"
	"strings"

	"sandchain/internal/sandbox"
	"sandchain/pkg/event"
)

// mediaTypes is fixed here because the machine's own table differs from one machine to the next.
var mediaTypes = map[string]string{
	".csv":     "text/csv",
	".docx":    "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
	".gif":     "image/gif",
	".gz":      "application/gzip",
	".htm":     "text/html",
	".html":    "text/html",
	".ipynb":   "application/x-ipynb+json",
	".jpeg":    "image/jpeg",
	".jpg":     "image/jpeg",
	".js":      "text/javascript",
	".json":    "application/json",
	".jsonl":   "application/jsonl",
	".log":     "text/plain",
	".md":      "text/markdown",
	".mp3":     "audio/mpeg",
	".mp4":     "video/mp4",
	".ods":     "application/vnd.oasis.opendocument.spreadsheet",
	".odt":     "application/vnd.oasis.opendocument.text",
	".parquet": "application/vnd.apache.parquet",
	".pdf":     "application/pdf",
	".png":     "image/png",
	".pptx":    "application/vnd.openxmlformats-officedocument.presentationml.presentation",
	".py":      "text/x-python",
	".r":       "text/x-r",
	".sh":      "text/x-shellscript",
	".svg":     "image/svg+xml",
	".tar":     "application/x-tar",
	".tif":     "image/tiff",
	".tiff":    "image/tiff",
	".ts":      "text/x-typescript",
	".tsv":     "text/tab-separated-values",
	".txt":     "text/plain",
	".wav":     "audio/wav",
	".webp":    "image/webp",
	".xls":     "application/vnd.ms-excel",
	".xlsx":    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	".xml":     "application/xml",
	".yaml":    "application/yaml",
	".yml":     "application/yaml",
	".zip":     "application/zip",
}

// MediaType tells a file's type by its name.
func MediaType(name string) string {
	if known, ok := mediaTypes[strings.ToLower(path.Ext(name))]; ok {
		return known
	}
	return "application/octet-stream"
}

// Link describes a file in the folder whose URL is given: an execution's files or inputs, or a workspace's files.
func Link(folder string, f sandbox.File) event.File {
	link := folder
	for part := range strings.SplitSeq(f.Name, "/") {
		link += "/" + url.PathEscape(part)
	}
	return event.File{Name: f.Name, MediaType: MediaType(f.Name), Size: f.Size, SHA256: f.SHA256, URL: link}
}

// WorkspaceLinks describes the files of a workspace.
func WorkspaceLinks(workspace string, files ...sandbox.File) []event.File {
	links := make([]event.File, len(files))
	for i, f := range files {
		links[i] = Link("/v1/workspaces/"+url.PathEscape(workspace)+"/files", f)
	}
	return links
}
