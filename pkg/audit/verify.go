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
	"maps"
	"slices"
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
	Index     int64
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
	Head       Head
	Executions int64
	Pruned     int64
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
	chain := chain{saved: saved, pruned: map[string]bool{}}
	broken := chain.walk(src, head)
	var fault *Fault
	if broken != nil && !errors.As(broken, &fault) {
		return Report{}, broken
	}
	// A bad body may come before a break in the chain.
	intact := head.Entries
	if fault != nil {
		intact = fault.Index - 1
	}
	if err := checkBodies(src, intact, chain.pruned, fault != nil); err != nil {
		return Report{}, err
	}
	if broken != nil {
		return Report{}, broken
	}
	return Report{Head: head, Executions: chain.executions, Pruned: int64(len(chain.pruned))}, nil
}

// checkBodies checks the bodies of the first count entries. If the chain is broken, the entry that pruned a
// body may lie past the break, so a missing body proves nothing.
func checkBodies(src Source, count int64, pruned map[string]bool, broken bool) error {
	for line, err := range src.Lines() {
		if err != nil {
			return err
		}
		if count--; count < 0 {
			break
		}
		var e Entry
		if err := json.Unmarshal(line, &e); err != nil {
			return err
		}
		if pruned[e.Execution] {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(e.Bodies)) {
			digest, err := digestOf(src, e, name)
			switch {
			case errors.Is(err, fs.ErrNotExist):
				if !broken {
					return &Fault{e.Index, e.Execution, fmt.Sprintf("its body %q is missing", name)}
				}
			case err != nil:
				return fmt.Errorf("read %q of entry %d: %w", name, e.Index, err)
			case digest != e.Bodies[name]:
				return &Fault{e.Index, e.Execution, fmt.Sprintf("its body %q was changed", name)}
			}
		}
	}
	return nil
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
