package record

// This file records an execution's inputs: all that the working folder held as its code began, but for modification times.
// They are a tree of digests, so the record of two executions shares all the nodes in which their folders agree.

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"strings"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
)

// inputNode is a sandbox.FileNode as it is stored.
type inputNode struct {
	Nodes map[string]string `json:"nodes,omitempty"`
	Files []nodeFile        `json:"files,omitempty"`
}

type nodeFile struct {
	Name       string           `json:"name"`
	Size       int64            `json:"size,omitempty"`
	SHA256     string           `json:"sha256,omitempty"`
	Executable bool             `json:"executable,omitempty"`
	Type       sandbox.FileType `json:"type,omitempty"`
	Target     string           `json:"target,omitempty"`
}

// SetInputs records what the working folder holds as the code begins.
func (x *Execution) SetInputs(files sandbox.FileSet) {
	if x.Inputs = files; files.Root() == nil {
		return
	}
	x.tree = encodeTree(files.Root())
	x.Meta.InputTree, x.Meta.InputFiles = x.tree.SHA256, nil
	if files.Totals().All <= sandbox.LeafFiles {
		x.Meta.listInputs(files.List())
	}
}

// encodeTree encodes only the nodes that no earlier execution's inputs have shared.
func encodeTree(n *sandbox.FileNode) *store.InputNode {
	return n.Encoded(func() any {
		stored, node := &store.InputNode{Files: n.Files}, inputNode{Nodes: map[string]string{}}
		for _, f := range n.Files {
			node.Files = append(node.Files, nodeFile{f.Name, f.Size, f.SHA256, f.Executable, f.Type, f.Target})
		}
		for digit, child := range n.Children {
			if child != nil {
				encoded := encodeTree(child)
				stored.Nodes, node.Nodes[strconv.FormatInt(int64(digit), 16)] = append(stored.Nodes, encoded), encoded.SHA256
			}
		}
		stored.Data, _ = jsontext.Marshal(node) // Strings and numbers always encode.
		stored.SHA256 = audit.Digest(stored.Data)
		return stored
	}).(*store.InputNode)
}

func (m *Meta) listInputs(files []sandbox.File) {
	m.InputFiles, m.InputFolders, m.InputLinks = []InputFile{}, nil, map[string]string{}
	for _, f := range files {
		switch f.Type {
		case sandbox.Regular:
			m.InputFiles = append(m.InputFiles, InputFile{Name: f.Name, Size: f.Size, SHA256: f.SHA256, Executable: f.Executable})
		case sandbox.EmptyFolder:
			m.InputFolders = append(m.InputFolders, f.Name)
		case sandbox.Link:
			m.InputLinks[f.Name] = f.Target
		}
	}
}

// ListsInputs reports whether the metadata, as it is on record, names the inputs itself. It does unless they are many.
func (m Meta) ListsInputs() bool { return m.InputFiles != nil }

// WithInputs returns the metadata as users are given it: with all the inputs listed.
func (m Meta) WithInputs(ctx context.Context, st *store.Store) ([]byte, error) {
	files, err := m.ReadInputs(ctx, st, "")
	if err != nil {
		return nil, err
	}
	m.listInputs(files)
	return jsontext.Indent(m)
}

// ReadInputs returns an execution's inputs, in order of name: all of them, or the one that is named.
func (m Meta) ReadInputs(ctx context.Context, st *store.Store, only string) (files []sandbox.File, err error) {
	if m.InputTree != "" {
		files, err = readTree(ctx, st, m.Tenant, m.InputTree, only, 0)
	} else { // Format 1 has only the list.
		for _, f := range m.InputFiles {
			files = append(files, sandbox.File{Name: f.Name, Size: f.Size, SHA256: f.SHA256})
		}
	}
	slices.SortFunc(files, func(a, b sandbox.File) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(files, func(f sandbox.File) bool { return only != "" && f.Name != only }), err
}

func readTree(ctx context.Context, st *store.Store, tenant, digest, only string, depth int) (files []sandbox.File, err error) {
	path := audit.Digest([]byte(only))
	if depth == len(path) {
		return nil, errors.New("the tree of inputs is damaged")
	}
	blob, err := st.Blobs.Open(ctx, tenant, digest)
	if err != nil {
		return nil, err
	}
	var node inputNode
	if err := json.NewDecoder(blob).Decode(&node); err != nil {
		return nil, err
	}
	for _, f := range node.Files {
		files = append(files, sandbox.File{Name: f.Name, Size: f.Size, SHA256: f.SHA256, Executable: f.Executable, Type: f.Type, Target: f.Target})
	}
	for digit, child := range node.Nodes {
		if only != "" && digit != path[depth:depth+1] {
			continue
		}
		below, err := readTree(ctx, st, tenant, child, only, depth+1)
		if err != nil {
			return nil, err
		}
		files = append(files, below...)
	}
	return files, nil
}
