package audit

// This file finds every body that an entry proves. Its inputs are a tree of digests, whose nodes are bodies too.

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

// inputNode is the part of a node that names other bodies.
type inputNode struct {
	Nodes map[string]string
	Files []struct{ Name, SHA256 string }
}

// bodyWalk visits the bodies of entries, and each of a tenant's inputs only once.
type bodyWalk struct {
	src Source
	// visit is given an entry that holds the body under name. It reports whether the body is there, and may be parsed.
	visit func(e Entry, name string) (present bool, err error)
	seen  map[seenInput]bool
}

type seenInput struct {
	tenant, digest string
	node           bool
}

func (w bodyWalk) entry(e Entry) error {
	for _, name := range slices.Sorted(maps.Keys(e.Bodies)) {
		present, err := w.visit(e, name)
		if present && err == nil && name == Inputs {
			err = w.input(e, InputPrefix, e.Bodies[name], true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w bodyWalk) input(e Entry, name, digest string, isNode bool) error {
	key := seenInput{e.Tenant, digest, isNode}
	if w.seen[key] {
		return nil
	}
	w.seen[key], e.Bodies = true, map[string]string{name: digest}
	if present, err := w.visit(e, name); err != nil || !present || !isNode {
		return err
	}
	body, err := w.src.Open(e, name)
	if err != nil {
		return err
	}
	var node inputNode
	err = errors.Join(json.NewDecoder(body).Decode(&node), body.Close())
	for _, child := range slices.Sorted(maps.Keys(node.Nodes)) {
		if err == nil {
			err = w.input(e, name+child+"/", node.Nodes[child], true)
		}
	}
	for _, f := range node.Files {
		if err == nil && f.SHA256 != "" {
			err = w.input(e, InputPrefix+f.Name, f.SHA256, false)
		}
	}
	return err
}
