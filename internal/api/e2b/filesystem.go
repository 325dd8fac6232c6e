// This file serves envd's RPCs that describe, move, remove and watch files.

package e2b

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"sandchain/internal/sandbox"
	"sandchain/internal/service"
	"sandchain/pkg/event"
)

const (
	// home is where the SDKs' relative paths start. It is a link to the working folder.
	home = "/home/user"
	// metadataPrefix begins the names of the extended attributes that hold a file's metadata.
	metadataPrefix = "user.e2b."
	userID         = 1000
)

// absolute returns the path that an SDK means.
func absolute(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = "." + name[1:]
	}
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(home, name)
}

func (s server) filesystemMethods() methods {
	return methods{
		"Stat":             unary(s.stat),
		"MakeDir":          unary(s.makeFolder),
		"Move":             unary(s.move),
		"ListDir":          unary(s.listFolder),
		"Remove":           unary(s.remove),
		"WatchDir":         streaming(s, gin.H{"keepalive": empty{}}, s.watch),
		"CreateWatcher":    unary(s.startWatcher),
		"GetWatcherEvents": unary(s.takeChanges),
		"RemoveWatcher":    unary(s.endWatcher),
	}
}

// pathRequest has the fields of all those methods.
type pathRequest struct {
	Path, Source, Destination string
	Depth                     int
	Recursive, IncludeEntry   bool
	WatcherID                 string
}

type entry struct {
	Name        string            `json:"name"`
	Path        string            `json:"path"`
	Type        string            `json:"type,omitempty"`
	Size        int64             `json:"size,string"`
	Mode        uint32            `json:"mode"`
	Permissions string            `json:"permissions"`
	Owner       string            `json:"owner"`
	Group       string            `json:"group"`
	Modified    time.Time         `json:"modifiedTime"`
	IsSymlink   bool              `json:"isSymlink,omitempty"`
	Target      string            `json:"symlinkTarget,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
}

var (
	entryTypes = map[string]string{"file": "FILE_TYPE_FILE", "folder": "FILE_TYPE_DIRECTORY", "link": "FILE_TYPE_SYMLINK"}
	typeBits   = map[string]fs.FileMode{"folder": fs.ModeDir, "link": fs.ModeSymlink, "other": fs.ModeIrregular}
)

// describeEntry gives a link the type of what it leads to, as envd does.
func describeEntry(e event.Entry) entry {
	owner := cmp.Or(map[uint32]string{0: "root", userID: user}[e.UID], strconv.Itoa(int(e.UID)))
	described := entry{
		Name: path.Base(e.Path), Path: e.Path, Type: entryTypes[cmp.Or(e.TargetType, e.Type)], Size: e.Size, Mode: e.Mode,
		Permissions: (typeBits[e.Type] | fs.FileMode(e.Mode).Perm()).String(), Owner: owner, Group: owner, Modified: e.Modified.UTC(),
		IsSymlink: e.Type == "link", Target: e.Target, Metadata: metadataOf(e),
	}
	if e.Target != "" && !path.IsAbs(e.Target) {
		described.Target = path.Join(path.Dir(e.Path), e.Target)
	}
	return described
}

func metadataOf(e event.Entry) map[string]string {
	metadata := map[string]string{}
	for name, value := range e.Attributes {
		if key, ours := strings.CutPrefix(name, metadataPrefix); ours {
			metadata[key] = value
		}
	}
	return metadata
}

func entryReply(e event.Entry, err error) (gin.H, error) {
	return gin.H{"entry": describeEntry(e)}, err
}

func (s server) stat(ctx context.Context, c call, r pathRequest) (gin.H, error) {
	if absolute(r.Path) != home {
		return entryReply(s.Paths.Stat(ctx, c.caller, c.sandbox, absolute(r.Path)))
	}
	folder, err := s.Paths.Stat(ctx, c.caller, c.sandbox, ".") // A program expects its home to be a folder, and not a link.
	folder.Path = home
	return entryReply(folder, err)
}

func (s server) makeFolder(ctx context.Context, c call, r pathRequest) (gin.H, error) {
	return entryReply(s.Paths.MakeFolder(ctx, c.caller, c.sandbox, absolute(r.Path)))
}

func (s server) move(ctx context.Context, c call, r pathRequest) (gin.H, error) {
	return entryReply(s.Paths.Move(ctx, c.caller, c.sandbox, absolute(r.Source), absolute(r.Destination)))
}

func (s server) listFolder(ctx context.Context, c call, r pathRequest) (gin.H, error) {
	found, err := s.Paths.List(ctx, c.caller, c.sandbox, absolute(r.Path), cmp.Or(r.Depth, 1))
	entries := make([]entry, len(found))
	for i, e := range found {
		entries[i] = describeEntry(e)
	}
	return gin.H{"entries": entries}, err
}

func (s server) remove(ctx context.Context, c call, r pathRequest) (empty, error) {
	err := s.Paths.Remove(ctx, c.caller, c.sandbox, absolute(r.Path))
	if sandbox.CauseOf(err) == sandbox.NotFound {
		err = nil
	}
	return empty{}, err
}

// describeChange adds the file's entry if it is told the watched folder, and the file is still there.
func (s server) describeChange(ctx context.Context, c call, change event.Change, folder string) gin.H {
	described := gin.H{"name": change.Name, "type": "EVENT_TYPE_" + strings.ToUpper(change.Type)}
	if folder != "" && change.Type != "remove" && change.Type != "rename" {
		if e, err := s.Paths.Stat(ctx, c.caller, c.sandbox, path.Join(folder, change.Name)); err == nil {
			described["entry"] = describeEntry(e)
		}
	}
	return described
}

// entriesIn returns the folder to give describeChange.
func (r pathRequest) entriesIn() string {
	if r.IncludeEntry {
		return absolute(r.Path)
	}
	return ""
}

func (s server) watch(ctx context.Context, c call, r pathRequest, send func(gin.H) error) error {
	return s.Paths.Watch(ctx, c.caller, c.sandbox, absolute(r.Path), r.Recursive, func(change event.Change) error {
		if change.Type == "" {
			return send(gin.H{"start": empty{}})
		}
		return send(gin.H{"filesystem": s.describeChange(ctx, c, change, r.entriesIn())})
	})
}

// startWatcher returns an id that also carries the folder for describeChange, so that the gateway need keep nothing.
func (s server) startWatcher(ctx context.Context, c call, r pathRequest) (gin.H, error) {
	id := rand.Text()
	err := s.Paths.StartWatcher(ctx, c.caller, c.sandbox, id, absolute(r.Path), r.Recursive)
	return gin.H{"watcherId": id + "." + base64.RawURLEncoding.EncodeToString([]byte(r.entriesIn()))}, err
}

func (r pathRequest) watcher() (id, folder string, err error) {
	id, encoded, _ := strings.Cut(r.WatcherID, ".")
	decoded, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || service.CheckName("watcherId", id) != nil {
		err = service.NotFound.Errorf("there is no such watcher: give the id that CreateWatcher returned")
	}
	return id, string(decoded), err
}

func (s server) takeChanges(ctx context.Context, c call, r pathRequest) (gin.H, error) {
	id, folder, err := r.watcher()
	if err != nil {
		return nil, err
	}
	changes, err := s.Paths.TakeChanges(ctx, c.caller, c.sandbox, id)
	events := make([]gin.H, len(changes))
	for i, change := range changes {
		events[i] = s.describeChange(ctx, c, change, folder)
	}
	return gin.H{"events": events}, err
}

func (s server) endWatcher(ctx context.Context, c call, r pathRequest) (empty, error) {
	id, _, err := r.watcher()
	if err != nil {
		return empty{}, err
	}
	return empty{}, s.Paths.EndWatcher(ctx, c.caller, c.sandbox, id)
}
