// Package reader defines a read: the parsing of one user's file in a sandbox, by the Python in sandchain_reader. The
// server itself parses no such file. Packages preview and ingest ask for reads, and the code interpreter does them.
//
// A file can take over the program that reads it, so a reply is untrusted too: its users bound and clean it.
package reader

import (
	"archive/zip"
	"bytes"
	"context"
	"embed"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"
	"time"

	"sandchain/pkg/audit"
)

// The kinds of read.
const (
	Preview  = "preview"
	Document = "document"
)

// Request asks for one of a tenant's stored files to be read. It has no name but the ending, so that a reply serves for
// every copy of the file.
type Request struct {
	Kind      string `json:"kind"`
	SHA256    string `json:"sha256"`
	Size      int64  `json:"size"`
	Extension string `json:"extension"`
	// Limit bounds the size to which a document may unpack.
	Limit int64 `json:"limit,omitempty"`
}

// Func reads a file, or finds an earlier reply. A reply is JSON lines: a Header, and then a document's Sections.
type Func func(ctx context.Context, tenant string, r Request) (reply *io.SectionReader, err error)

// Header is a reply's first line. If Error is set, it says why the file cannot be read, and what to do about it.
type Header struct {
	Error   string `json:"error,omitempty"`
	Title   string `json:"title,omitempty"`
	Warning string `json:"warning,omitempty"`
	// Preview has NUL wherever the file's quoted name belongs.
	Preview string `json:"preview,omitempty"`
}

// Section is some of a document's text. Its Place is a path of headings, a page or some rows.
type Section struct {
	Place string `json:"place"`
	Text  string `json:"text"`
}

// Unreadable says why a file cannot be read, and what to do about it.
type Unreadable string

func (e Unreadable) Error() string { return string(e) }

var plainExtension = regexp.MustCompile(`^(\.[a-z0-9]{1,10})?$`)

// Extension returns a name's ending in lower case. Endings that no format has are all alike.
func Extension(name string) string {
	if extension := strings.ToLower(path.Ext(name)); plainExtension.MatchString(extension) {
		return extension
	}
	return ".other"
}

// The names of the files in a read's sandbox.
const (
	ProgramName = "reader.zip"
	ReplyName   = "reply.jsonl"
)

// InputName is the name of the file to read, in the sandbox.
func (r Request) InputName() string { return "input" + r.Extension }

// Code returns the Python that does the read.
func (r Request) Code() []byte {
	return fmt.Appendf(nil, "import sys\nsys.path.insert(0, %q)\nimport sandchain_reader\nsandchain_reader.main(%q, %q, %d, %q)\n",
		ProgramName, r.Kind, r.InputName(), r.Limit, ReplyName)
}

// Timeout is how long the code may run.
func (r Request) Timeout() time.Duration {
	if r.Kind == Preview {
		return 2 * time.Minute
	}
	return 5 * time.Minute
}

// Variant is all that a reply depends on, besides the file's bytes. The program's digest stands for its version.
func (r Request) Variant() string {
	_, version := Program()
	return fmt.Sprintf("%s/%s/%d/%.16s", r.Kind, r.Extension, r.Limit, version)
}

//go:embed sandchain_reader/*.py
var sources embed.FS

// Program returns the Python package as a zip archive, from which Python can import it, and the archive's digest.
var Program = sync.OnceValues(func() (archive []byte, sha256 string) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	_, _ = w.AddFS(sources), w.Close() // Both ends are in memory.
	return out.Bytes(), audit.Digest(out.Bytes())
})
