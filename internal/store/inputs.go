package store

// This file keeps executions' inputs. They are a tree whose nodes and files are blobs, so an execution stores only the
// nodes that no earlier one has.

import (
	"cmp"
	"slices"
	"sync/atomic"

	"sandchain/internal/sandbox"
)

// InputNode is a node of that tree. Package record makes its Data, which names the digests of its Nodes or its Files.
type InputNode struct {
	Data   []byte
	SHA256 string
	Nodes  []*InputNode
	// The blobs of Files are already saved.
	Files []sandbox.File

	// stored is set once this process has stored it as a root, with references to its children.
	stored atomic.Bool
}

// putInputs stores the nodes that are new, and returns the digest of the root, which this transaction must go on to refer to.
// It takes a level of the tree at a time, and goes no further down from a node that is stored already.
func putInputs(t *tx, tenant string, root *InputNode) (string, error) {
	if err := t.lockBlobs(tenant); err != nil {
		return "", err
	}
	if root.stored.Load() { // The update locks it against the collector, as in putInputNodes.
		if kept, err := t.assume(change(`UPDATE blobs SET check_at = NULL WHERE tenant = $1 AND sha256 = $2
			AND EXISTS (SELECT 1 FROM input_references WHERE tenant = $1 AND parent = $2)`, tenant, root.SHA256)); kept || err != nil {
			return root.SHA256, err
		}
	}
	root.stored.Store(len(root.Nodes) > 0 || len(sandbox.RegularFiles(root.Files)) > 0)
	for level := []*InputNode{root}; len(level) > 0; {
		added, err := putInputNodes(t, tenant, level)
		if err != nil {
			return "", err
		}
		level = nil
		var references []sandbox.File // Each has its parent's digest as its name.
		for _, node := range added {
			for _, f := range sandbox.RegularFiles(node.Files) {
				references = append(references, sandbox.File{Name: node.SHA256, SHA256: f.SHA256})
			}
			for _, child := range node.Nodes {
				references, level = append(references, sandbox.File{Name: node.SHA256, SHA256: child.SHA256}), append(level, child)
			}
		}
		// Without a WHERE, SQLite would read ON as the start of a join's condition.
		if err := t.execFiles(references, `INSERT INTO input_references (tenant, parent, sha256) SELECT $2, name, sha256 FROM given WHERE true
			ON CONFLICT DO NOTHING`, tenant); err != nil {
			return "", err
		}
	}
	return root.SHA256, nil
}

// putInputNodes stores nodes as blobs, and returns those that have no references yet. It locks them all against the
// collector, which deletes a node and its references together.
func putInputNodes(t *tx, tenant string, nodes []*InputNode) (added []*InputNode, err error) {
	type blob struct {
		id, digest string
		referring  bool
	}
	given, ids := make([][3]any, len(nodes)), map[string]string{}
	for i, node := range nodes {
		ids[node.SHA256] = newID()
		given[i] = [3]any{ids[node.SHA256], node.SHA256, len(node.Data)}
	}
	stored, err := scanAll(t.ctx, t.conn, func(b *blob) []any { return []any{&b.id, &b.digest, &b.referring} },
		`INSERT INTO blobs (id, tenant, sha256, size) SELECT value ->> 0, $2, value ->> 1, CAST(value ->> 2 AS BIGINT) FROM `+t.conn.jsonElements()+`
		WHERE true ON CONFLICT (tenant, sha256) DO UPDATE SET check_at = NULL
		RETURNING id, sha256, EXISTS (SELECT 1 FROM input_references r WHERE r.tenant = $2 AND r.parent = blobs.sha256)`, jsonText(given), tenant)
	held := map[string]blob{}
	for _, b := range stored {
		held[b.digest] = b
	}
	for _, node := range nodes {
		b := held[node.SHA256]
		isNew := b.id == ids[node.SHA256]
		if isNew && err == nil {
			n := 0
			for chunk := range slices.Chunk(node.Data, chunkSize) {
				err, n = cmp.Or(err, addChunk(t, b.id, tenant, n, chunk)), n+1
			}
		}
		if isNew || !b.referring {
			added = append(added, node)
		}
	}
	return added, err
}

// dropInputReferences has the collector look at the children of a blob that is being deleted. It reports whether there are any.
func dropInputReferences(t *tx, tenant, digest string) (bool, error) {
	if err := t.exec(`UPDATE blobs SET check_at = coalesce(check_at, $1) WHERE tenant = $2
		AND sha256 IN (SELECT sha256 FROM input_references WHERE tenant = $2 AND parent = $3)`, t.now, tenant, digest); err != nil {
		return false, err
	}
	return t.changes(`DELETE FROM input_references WHERE tenant = $1 AND parent = $2`, tenant, digest)
}
