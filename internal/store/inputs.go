package store

// This file keeps executions' inputs. They are a tree whose nodes and files are blobs, so an execution stores only the
// nodes that no earlier one has.

import "sandchain/internal/sandbox"

// InputNode is a node of that tree. Package record makes its Data, which names the digests of its Nodes or its Files.
type InputNode struct {
	Data  []byte
	Nodes []*InputNode
	// The blobs of Files are already saved.
	Files []sandbox.File
}

// putInputs stores the nodes that are new, and returns the digest of the root, which this transaction must go on to refer to.
func putInputs(t *tx, tenant string, node *InputNode) (string, error) {
	// This locks the node against the collector, which deletes a node and its references together.
	digest, err := putBlob(t, tenant, node.Data)
	if err != nil {
		return "", err
	}
	var known bool
	err = t.scan(`SELECT count(*) FROM (SELECT 1 FROM input_references WHERE tenant = $1 AND parent = $2 LIMIT 1) r`, args{tenant, digest}, &known)
	if err != nil || known {
		return digest, err
	}
	children := sandbox.RegularFiles(node.Files)
	for _, child := range node.Nodes {
		digest, err := putInputs(t, tenant, child)
		if err != nil {
			return "", err
		}
		children = append(children, sandbox.File{SHA256: digest})
	}
	// Without a WHERE, SQLite would read ON as the start of a join's condition.
	return digest, t.execFiles(children, `INSERT INTO input_references (tenant, parent, sha256) SELECT $2, $3, sha256 FROM given WHERE true
		ON CONFLICT DO NOTHING`, tenant, digest)
}

// dropInputReferences has the collector look at the children of a blob that is being deleted. It reports whether there are any.
func dropInputReferences(t *tx, tenant, digest string) (bool, error) {
	if err := t.exec(`UPDATE blobs SET check_at = coalesce(check_at, $1) WHERE tenant = $2
		AND sha256 IN (SELECT sha256 FROM input_references WHERE tenant = $2 AND parent = $3)`, t.now, tenant, digest); err != nil {
		return false, err
	}
	return t.changes(`DELETE FROM input_references WHERE tenant = $1 AND parent = $2`, tenant, digest)
}
