package main

// This file uploads input files to a workspace (the folder in which code runs), and downloads the files that code
// made.

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"sandchain/pkg/event"
)

// transfer moves files into a workspace before a run, and out of its results afterwards.
type transfer struct {
	inputs []string
	output string
}

func (t *transfer) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&t.inputs, "file", "f", nil, "upload the file at `PATH` first, under its base name (repeatable)")
	cmd.Flags().StringVarP(&t.output, "output", "o", "", "save the files that the code makes in `DIR`")
}

// check finds what would go wrong with the local files, before anything is sent.
func (t *transfer) check() error {
	paths := map[string]string{}
	for _, path := range t.inputs {
		info, err := os.Stat(path)
		if err != nil {
			return fmt.Errorf("--file: %w", err)
		}
		if info.IsDir() {
			return fmt.Errorf("--file %s is a folder: give each file its own --file, or upload an archive", path)
		}
		name := filepath.Base(path)
		if other, taken := paths[name]; taken && other != path {
			return fmt.Errorf("--file %s and %s would both be uploaded as %s: rename one", other, path, name)
		}
		paths[name] = path
	}
	if t.output == "" {
		return nil
	}
	if err := os.MkdirAll(t.output, 0o755); err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	return nil
}

func newWorkspaceName(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:12]) }

func (t *transfer) upload(ctx context.Context, r *remote, workspace string) error {
	for _, path := range t.inputs {
		if err := uploadPath(ctx, r, workspace, path); err != nil {
			return fmt.Errorf("upload %s: %w", path, err)
		}
	}
	return nil
}

func uploadPath(ctx context.Context, r *remote, workspace, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	size := int64(-1)
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	_, err = r.Upload(ctx, workspace, filepath.Base(path), f, size)
	return err
}

// collect saves the last version of each file that the results made, or says where it can be had.
// It reports whether any file is left only on the server.
func (t *transfer) collect(ctx context.Context, r *remote, results ...event.Result) (left bool, err error) {
	files := map[string]event.File{}
	for _, result := range results {
		for _, file := range result.Files {
			files[file.Name] = file
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		size, url := humanize.IBytes(uint64(max(file.Size, 0))), strings.TrimRight(r.server, "/")+file.URL
		switch {
		case t.output == "":
			if left = true; !r.json {
				r.notef("Made %s (%s): %s", name, size, url)
			}
		case strings.Contains("/"+name, "/."): // in the user's own folder, .git/config or .bashrc would be run
			left = true
			r.notef("Not saved, as its name has a part that starts with a dot: %s (%s): %s", name, size, url)
		default:
			if failure := t.save(ctx, r, file); failure != nil {
				left, err = true, errors.Join(err, fmt.Errorf("save %s, which is still at %s: %w", name, url, failure))
			} else if !r.json {
				r.notef("Saved %s (%s)", filepath.Join(t.output, name), size)
			}
		}
	}
	return left, err
}

// save never writes outside the output folder, and replaces a file only with a whole one.
func (t *transfer) save(ctx context.Context, r *remote, file event.File) error {
	root, err := os.OpenRoot(t.output)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(file.Name), 0o755); err != nil {
		return err
	}
	partial := filepath.Join(filepath.Dir(file.Name), ".sandchain-"+rand.Text())
	f, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(partial) }() // it is gone already if all went well
	if err := errors.Join(r.Download(ctx, file, f), f.Close()); err != nil {
		return err
	}
	return root.Rename(partial, file.Name)
}
