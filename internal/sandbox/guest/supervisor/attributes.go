//go:build linux

// This file reads and replaces the extended attributes that a user has given a file.

package supervisor

import (
	"io/fs"
	"strings"

	"golang.org/x/sys/unix"
)

// maxAttributeBytes bounds the names and values that are told of one file.
const maxAttributeBytes = 64 << 10

func attributeNames(path string) (names []string) {
	size, _ := unix.Listxattr(path, nil)
	if size <= 0 {
		return nil
	}
	list := make([]byte, size)
	size, _ = unix.Listxattr(path, list)
	for name := range strings.SplitSeq(string(list[:max(size, 0)]), "\x00") {
		if strings.HasPrefix(name, "user.") {
			names = append(names, name)
		}
	}
	return names
}

// readAttributes leaves out those that cannot be read, or that do not fit in maxAttributeBytes.
func readAttributes(path string) map[string]string {
	names := attributeNames(path)
	if len(names) == 0 {
		return nil
	}
	attributes, space := map[string]string{}, make([]byte, maxAttributeBytes)
	for _, name := range names {
		if size, err := unix.Getxattr(path, name, space); err == nil && len(name)+size < len(space) {
			attributes[name], space = string(space[:size]), space[len(name)+size:]
		}
	}
	return attributes
}

func setAttributes(path string, attributes map[string]string) error {
	for _, name := range attributeNames(path) {
		if err := unix.Removexattr(path, name); err != nil {
			return &fs.PathError{Op: "remove an attribute of", Path: path, Err: err}
		}
	}
	for name, value := range attributes {
		if err := unix.Setxattr(path, name, []byte(value), 0); err != nil {
			return &fs.PathError{Op: "set an attribute of", Path: path, Err: err}
		}
	}
	return nil
}
