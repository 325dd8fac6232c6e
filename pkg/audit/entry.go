// Package audit defines the tamper-evident record of executions. Use Verify to check a record, Export to write it as
// a zip file, ExportTenant to write one tenant's part of it, and VerifyBundle to check either file.
//
// The record is a list of entries. Each is one line of JSON that holds the SHA-256 digest of the line before it, and
// the digests of its bodies: an execution's code, metadata, result and files. A signed head holds the digest of the
// last line. So the public key and the head prove every entry, and each entry proves its bodies. To prune an
// execution is to delete its bodies and keep its entries. docs/record.md specifies the format.
package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"time"
)

// Kind says what an entry reports.
type Kind string

// An action has one Start entry, then one Finish entry, and one Prune entry if its bodies are deleted. A tenant that
// has entries in format 1 has one Upgrade entry after them.
const (
	Start   Kind = "start"
	Finish  Kind = "finish"
	Prune   Kind = "prune"
	Upgrade Kind = "upgrade"
)

// The names of an execution's bodies. A file that it made is FilePrefix and the file's name.
// Code is the name of code in Python; in another language it is that language's extension, such as sh.
// PendingMeta is its metadata as recorded before the code ran, and Meta the same once it has ended.
// Inputs is the root of the tree that lists its working folder as it began, if that held anything. The tree's other
// nodes, and the files in it, are named InputPrefix and their path.
const (
	Code        = "py"
	PendingMeta = "pending.json"
	Meta        = "meta.json"
	Result      = "result.json"
	FilePrefix  = "files/"
	Inputs      = "inputs.json"
	InputPrefix = "inputs/"
)

// Entry is one line of the record. Its digest is taken over the stored line, never over a re-encoding.
type Entry struct {
	// Index counts from 1.
	Index int64 `json:"index"`
	// Previous is the Digest of the line before; it is empty in the first.
	Previous string    `json:"previous"`
	Kind     Kind      `json:"kind"`
	Time     time.Time `json:"time"`
	// Execution is the id of the action, of whichever kind.
	Execution string `json:"execution"`
	Tenant    string `json:"tenant"`
	Status    string `json:"status,omitempty"`
	// Bodies maps each body's name to its Digest.
	Bodies map[string]string `json:"bodies,omitempty"`

	// Format is 2. An entry in format 1 has neither this field nor those below.
	Format int `json:"format,omitempty"`
	// TenantIndex counts the tenant's own entries from 1, and TenantPrevious is the TenantDigest of those before.
	TenantIndex    int64  `json:"tenant_index,omitempty"`
	TenantPrevious string `json:"tenant_previous,omitempty"`
	Details
}

// Details describes an action. A Start entry has all but Secrets, and a Finish entry has Action and Secrets.
type Details struct {
	// Action is its kind, such as "execution", "replay", "process" or "pause". A verifier accepts any.
	Action   string `json:"action,omitempty"`
	Language string `json:"language,omitempty"`
	// Image is the digest of the sandbox's root file system.
	Image string `json:"image,omitempty"`
	// Env names the environment variables that the request set, and Secrets the secrets that were sent to a host.
	Env     []string `json:"env,omitempty"`
	Secrets []string `json:"secrets,omitempty"`
	// Seed is given to Python's random generators, if the action is the first in its interpreter.
	Seed string `json:"seed,omitempty"`
	// Follows is the id of the action that came before it in its context. For a fork it is the latest action of its parent.
	Follows string `json:"follows,omitempty"`
}

// Digest returns the SHA-256 of data, in lower-case hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
