package sandbox

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// HistoryDir is the folder, inside the working folder, that holds copies of the audit record's files: each execution's
// code, metadata and result.
const HistoryDir = "history"

const (
	maxNameBytes = 1024
	maxPartBytes = 255
)

// CheckName returns an error unless name is a relative path that stays inside the working folder.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("the file name is empty")
	case len(name) > maxNameBytes:
		return fmt.Errorf("the file name is longer than %d bytes", maxNameBytes)
	case !utf8.ValidString(name):
		return errors.New("the file name is not UTF-8")
	case strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("the file name holds a NUL or another control character")
	case name[0] == '/':
		return errors.New("the file name starts with a slash")
	case name == HistoryDir || strings.HasPrefix(name, HistoryDir+"/"):
		return errors.New(`the folder "history" is kept for the record of executions`)
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part == "." || part == ".." {
			return fmt.Errorf("the file name has %q as a part", part)
		}
		if len(part) > maxPartBytes {
			return fmt.Errorf("a part of the file name is longer than %d bytes", maxPartBytes)
		}
	}
	return nil
}
