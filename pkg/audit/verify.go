package audit

// This file verifies a record: its signed head, its hash-chained entries, and the bodies (code, results and files)
// whose digests they hold. A pruned body is one that was deleted on purpose.

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
)

// Source is a record at one moment: a database's snapshot, or an exported bundle.
type Source interface {
	// Head returns the signed head.
	Head() ([]byte, error)
	// Lines yields the entries as stored, in order. It is ranged over more than once.
	Lines() iter.Seq2[[]byte, error]
	// Open returns the body that e holds under name, or an error that is fs.ErrNotExist.
	Open(e Entry, name string) (io.ReadCloser, error)
}

// Fault is the first entry at which verification fails.
type Fault struct {
	Index     int64  // in a tenant's bundle, among that tenant's entries
	Execution string // empty if the entry is missing or unreadable
	Problem   string
}

func (f *Fault) Error() string {
	if f.Execution == "" {
		return fmt.Sprintf("entry %d: %s", f.Index, f.Problem)
	}
	return fmt.Sprintf("entry %d (execution %s): %s", f.Index, f.Execution, f.Problem)
}

// Report describes a record that passed verification.
type Report struct {
	Head Head
	// Executions counts what ran: code, replays and processes.
	Executions int64
	Pruned     int64
	// Scope is set for a tenant's bundle. Head then counts the bundle's entries, and has the TenantDigest up to its last.
	Scope Scope
	// OtherActions counts all else that was done to sandboxes, such as writes and pauses.
	OtherActions int64
}

// Verify checks the head's signature, the chain, and every body that has not been pruned. The record must
// also extend each of the saved heads, which shows that it was not rolled back to before them.
// An entry at fault is reported as a *Fault.
func Verify(src Source, publicKey string, saved ...Head) (Report, error) {
	signed, err := src.Head()
	if err != nil {
		return Report{}, err
	}
	head, err := OpenHead(signed, publicKey)
	if err != nil {
		return Report{}, err
	}
	chain := chain{saved: saved}
	broken := chain.walk(src, head)
	if err := checkBodies(src, 1, head.Entries, chain.pruned, broken); err != nil {
		return Report{}, err
	}
	return Report{Head: head, Executions: chain.executions, OtherActions: chain.otherActions, Pruned: int64(len(chain.pruned))}, nil
}

// checkBodies checks the bodies of the entries from first to last, and returns the earliest fault. broken is what the
// check of the chain returned: a bad body may come before that break. But the entry that pruned a body may lie past
// the break, so a missing body then proves nothing.
func checkBodies(src Source, first, last int64, pruned map[string]bool, broken error) error {
	if fault, ok := errors.AsType[*Fault](broken); ok {
		last = fault.Index - 1
	} else if broken != nil {
		return broken
	}
	walk := bodyWalk{src: src, seen: map[seenInput]bool{}, visit: func(e Entry, name string) (bool, error) {
		digest, err := digestOf(src, e, name)
		switch {
		case errors.Is(err, fs.ErrNotExist) && broken != nil:
			return false, nil
		case errors.Is(err, fs.ErrNotExist):
			return false, &Fault{e.Index, e.Execution, fmt.Sprintf("its body %q is missing", name)}
		case err != nil && !isDamage(err):
			return false, fmt.Errorf("read %q of entry %d: %w", name, e.Index, err)
		case err != nil || digest != e.Bodies[name]:
			return false, &Fault{e.Index, e.Execution, fmt.Sprintf("its body %q was changed", name)}
		}
		return broken == nil, nil // Nothing has proved the entries before a break, so their bodies are not parsed.
	}}
	index := first - 1
	for line, err := range src.Lines() {
		if index++; index > last {
			break
		}
		var e Entry
		if err == nil {
			err = json.Unmarshal(line, &e)
		}
		if e.Index = index; err == nil && !pruned[e.Execution] {
			err = walk.entry(e)
		}
		if err != nil {
			return err
		}
	}
	return broken
}

func digestOf(src Source, e Entry, name string) (string, error) {
	body, err := src.Open(e, name)
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	_, err = io.Copy(hash, body)
	return hex.EncodeToString(hash.Sum(nil)), errors.Join(err, body.Close())
}
