package provision

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Digest identifies a tree by its names, contents, link targets and execute bits; not by owners or times.
func Digest(dir string) (string, error) {
	h := sha256.New()
	tree := os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		var kind, body string
		switch mode := info.Mode(); {
		case mode.IsDir():
			kind = "dir"
		case mode&fs.ModeSymlink != 0:
			kind = "link"
			body, err = fs.ReadLink(tree, name)
		case mode.IsRegular():
			kind = fmt.Sprint("file", mode&0o100 != 0)
			body, err = FileDigest(filepath.Join(dir, name))
		default:
			err = fmt.Errorf("%s is not a file, folder or link", name)
		}
		_, _ = fmt.Fprintf(h, "%s %q %q\n", kind, name, body)
		return err
	})
	return fmt.Sprintf("sha256:%x", h.Sum(nil)), err
}

// FileDigest returns a file's SHA-256 in hex.
func FileDigest(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return fmt.Sprintf("%x", h.Sum(nil)), err
}

// NormalizeModes makes a tree readable by the sandbox's user, whatever the umask of the one who built it.
func NormalizeModes(dir string) error {
	return filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.Type()&fs.ModeSymlink != 0 {
			return err
		}
		info, err := d.Info()
		if err != nil {
			return err
		}
		if d.IsDir() || info.Mode()&0o100 != 0 {
			return os.Chmod(path, 0o755)
		}
		return os.Chmod(path, 0o644)
	})
}

// removeGlobs removes all that the patterns match under dir, whose own name is not a pattern.
func removeGlobs(dir string, patterns ...string) error {
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return err
		}
		for _, name := range names {
			if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
