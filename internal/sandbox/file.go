package sandbox

import (
	"errors"
	"path"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// FileType tells a regular file from the other things that a working folder keeps. The values are stored.
type FileType string

// The types. A folder that holds something has no File of its own, so no File is ever below another.
const (
	Regular     FileType = ""
	EmptyFolder FileType = "folder"
	Link        FileType = "link"
)

// File is a regular file, an empty folder or a symbolic link in the working folder. Its name passes CheckName.
type File struct {
	Name string
	// Size, SHA256 and Executable are set for a regular file only.
	Size       int64
	SHA256     string
	Executable bool     `json:",omitempty"`
	Type       FileType `json:",omitempty"`
	// Target is where a link leads. It passes CheckLink.
	Target string `json:",omitempty"`
	// ModTime comes from the function ModTime, so that two Files can be compared with ==. It is zero if unknown.
	ModTime time.Time `json:",omitzero"`
}

// ModTime returns the value of File.ModTime for a number of nanoseconds since 1970.
func ModTime(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds).UTC() }

// RegularFiles returns the files that are neither folders nor links.
func RegularFiles(files []File) []File {
	regular := make([]File, 0, len(files))
	for _, f := range files {
		if f.Type == Regular {
			regular = append(regular, f)
		}
	}
	return regular
}

// CheckLink returns an error unless a link of this name may be kept: its target must be a relative path that, read
// as text, stays inside the working folder. Only code in a sandbox ever follows one.
func CheckLink(name, target string) error {
	switch joined := path.Join(path.Dir(name), target); {
	case target == "" || len(target) > maxNameBytes || !utf8.ValidString(target) || strings.ContainsFunc(target, unicode.IsControl):
		return errors.New("the link's target is not a usable name")
	case path.IsAbs(target) || joined == ".." || strings.HasPrefix(joined, "../"):
		return errors.New("the link leads out of the working folder")
	}
	return nil
}
