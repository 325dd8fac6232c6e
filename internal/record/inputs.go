package record

// This file records an execution's inputs: all that the working folder held as its code began, but for modification times.
// They are a tree of digests, so the record of two executions shares all the nodes in which their folders agree.

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/audit"
)

// leafSize is how many files a node lists. More are divided among its children, by the digests of their names.
const leafSize = 64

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

// namedInput is a file with the digest of its name, in which each hex digit chooses a child at one depth of the tree.
type namedInput struct {
	sandbox.File
	path string
}

// SetInputs records what the working folder holds as the code begins.
func (x *Execution) SetInputs(files []sandbox.File) {
	if x.Inputs = files; len(files) == 0 {
		return
	}
	named := make([]namedInput, len(files))
	for i, f := range files {
		named[i] = namedInput{f, audit.Digest([]byte(f.Name))}
	}
	x.tree = buildTree(named, 0)
	x.Meta.InputTree, x.Meta.InputFiles = audit.Digest(x.tree.Data), nil
	if len(files) <= leafSize {
		x.Meta.listInputs(files)
	}
}

func buildTree(files []namedInput, depth int) *store.InputNode {
	stored, node := &store.InputNode{}, inputNode{Nodes: map[string]string{}}
	if len(files) <= leafSize {
		slices.SortFunc(files, func(a, b namedInput) int { return strings.Compare(a.Name, b.Name) })
		for _, f := range files {
			stored.Files = append(stored.Files, f.File)
			node.Files = append(node.Files, nodeFile{f.Name, f.Size, f.SHA256, f.Executable, f.Type, f.Target})
		}
	} else {
		parts := map[string][]namedInput{}
		for _, f := range files {
			parts[f.path[depth:depth+1]] = append(parts[f.path[depth:depth+1]], f)
		}
		for _, digit := range slices.Sorted(maps.Keys(parts)) {
			child := buildTree(parts[digit], depth+1)
			stored.Nodes, node.Nodes[digit] = append(stored.Nodes, child), audit.Digest(child.Data)
		}
	}
	stored.Data, _ = jsontext.Marshal(node) // Strings and numbers always encode.
	return stored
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
