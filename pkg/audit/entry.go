// Package audit defines the tamper-evident record of executions. Use Verify to check a record, Export to write it as
// a zip file, and VerifyBundle to check such a file.
//
// The record is a list of entries. Each is one line of JSON that holds the SHA-256 digest of the line before it, and
// the digests of its bodies: an execution's code, metadata, result and files. A signed head holds the digest of the
// last line. So the public key and the head prove every entry, and each entry proves its bodies. To prune an
// execution is to delete its bodies and keep its entries.
package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// Kind says what an entry reports.
type Kind string

// An execution has one Start entry, then one Finish entry, and one Prune entry if its bodies are deleted.
const (
	Start  Kind = "start"
	Finish Kind = "finish"
	Prune  Kind = "prune"
)

// The names of an execution's bodies. A file that it made is FilePrefix and the file's name.
// Code is the name of code in Python; in another language it is that language's extension, such as sh.
// PendingMeta is its metadata as recorded before the code ran, and Meta the same once it has ended.
const (
	Code        = "py"
	PendingMeta = "pending.json"
	Meta        = "meta.json"
	Result      = "result.json"
	FilePrefix  = "files/"
)

// Entry is one line of the record. Its digest is taken over the stored line, never over a re-encoding.
type Entry struct {
	// Index counts from 1.
	Index int64 `json:"index"`
	// Previous is the Digest of the line before; it is empty in the first.
	Previous  string    `json:"previous"`
	Kind      Kind      `json:"kind"`
	Time      time.Time `json:"time"`
	Execution string    `json:"execution"`
	Tenant    string    `json:"tenant"`
	Status    string    `json:"status,omitempty"`
	// Bodies maps each body's name to its Digest.
	Bodies map[string]string `json:"bodies,omitempty"`
}

// Digest returns the SHA-256 of data, in lower-case hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
