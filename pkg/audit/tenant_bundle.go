package audit

// This file writes and verifies a tenant's bundle: a run of that tenant's entries, under a head that is signed for it.

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
)

const tenantHeadTitle = "sandchain tenant bundle v2\n"

// Scope says what a tenant's bundle holds: all of the tenant's entries from Since and before Until, as the record stood
// when it was Exported. A zero time is no bound.
type Scope struct {
	Tenant   string    `json:"tenant"`
	Since    time.Time `json:"since,omitzero"`
	Until    time.Time `json:"until,omitzero"`
	Exported time.Time `json:"exported"`
}

// tenantHead is the signed statement of what a tenant's bundle holds.
type tenantHead struct {
	Scope
	// The bundle has so many Entries, from the tenant's entry numbered First.
	First   int64 `json:"first"`
	Entries int64 `json:"entries"`
	// Previous is the TenantDigest of the tenant's entries before those, and Last that up to the last of them.
	Previous string `json:"previous"`
	Last     string `json:"last"`
	// Pruned is the Digest of the file that lists the bundle's pruned actions, whose prune entries may lie past Until.
	Pruned string `json:"pruned"`
	// Largest is the size of the largest body, or of that list, so that a larger one can be refused unread.
	Largest int64 `json:"largest"`
}

// ExportTenant writes one tenant's entries and their bodies as a bundle. It first checks the record's chain, so that it
// signs only what the key has signed before, and writes nothing if that fails. Entries past src's head are ignored, so
// the record may grow meanwhile.
func ExportTenant(w io.Writer, src Source, signer note.Signer, publicKey string, scope Scope) error {
	scope.Since, scope.Until, scope.Exported = scope.Since.UTC(), scope.Until.UTC(), time.Now().UTC().Truncate(time.Millisecond)
	signed, err := src.Head()
	if err != nil {
		return err
	}
	whole, err := OpenHead(signed, publicKey)
	if err != nil {
		return err
	}
	chosen := selection{head: tenantHead{Scope: scope}, actions: map[string]bool{}}
	chain := chain{observe: chosen.observe}
	if err := chain.walk(firstLines{src, whole.Entries}, whole); err != nil {
		return err
	}
	chosen.close(chain.tenants[scope.Tenant])
	maps.DeleteFunc(chosen.actions, func(id string, _ bool) bool { return !chain.pruned[id] })
	var pruned []byte
	for _, id := range slices.Sorted(maps.Keys(chosen.actions)) {
		pruned = append(pruned, id+"\n"...)
	}

	archive, head := zip.NewWriter(w), chosen.head
	head.Pruned = Digest(pruned)
	if err := addLines(archive, chosen.lines(src)); err != nil {
		return err
	}
	if head.Largest, err = addBodies(archive, src, chosen.lines(src), chosen.actions); err != nil {
		return err
	}
	head.Largest = max(head.Largest, int64(len(pruned)))
	text, err := json.Marshal(head)
	if err == nil {
		signed, err = note.Sign(&note.Note{Text: tenantHeadTitle + string(text) + "\n"}, signer)
	}
	if err == nil {
		_, err = add(archive, bundlePruned, bytes.NewReader(pruned))
	}
	if err == nil {
		_, err = add(archive, bundleHead, bytes.NewReader(signed))
	}
	if err != nil {
		return err
	}
	return archive.Close()
}

// firstLines is a record cut off after n entries.
type firstLines struct {
	Source
	n int64
}

func (f firstLines) Lines() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		left := f.n
		for line, err := range f.Source.Lines() {
			if left--; left < 0 || !yield(line, err) {
				return
			}
		}
	}
}

// selection finds the entries that a Scope asks for.
type selection struct {
	head   tenantHead
	closed bool
	// indexes holds their places in the whole record, and actions the ids that they name.
	indexes []int64
	actions map[string]bool
}

func (s *selection) observe(e Entry, before tenantState) {
	switch {
	case e.Tenant != s.head.Tenant || s.closed:
	case !s.head.Until.IsZero() && !e.Time.Before(s.head.Until):
		s.close(before)
	case len(s.indexes) == 0 && e.Time.Before(s.head.Since):
	default:
		if len(s.indexes) == 0 {
			s.head.Previous = before.digest
		}
		s.indexes, s.actions[e.Execution] = append(s.indexes, e.Index), true
	}
}

// close ends the selection at the given state of the tenant, unless it has ended.
func (s *selection) close(end tenantState) {
	if s.closed {
		return
	}
	s.closed, s.head.Entries, s.head.Last = true, int64(len(s.indexes)), end.digest
	if s.head.First = end.entries - s.head.Entries + 1; s.head.Entries == 0 {
		s.head.Previous = end.digest
	}
}

func (s *selection) lines(src Source) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		index, wanted := int64(0), s.indexes
		for line, err := range src.Lines() {
			if index++; len(wanted) == 0 {
				return
			}
			if index == wanted[0] || err != nil {
				if wanted = wanted[1:]; !yield(tenantLine(line), err) {
					return
				}
			}
		}
	}
}

// openTenantHead is stricter than the format of notes, which would let bytes be added to the signatures.
func openTenantHead(signed []byte, publicKey string) (head tenantHead, err error) {
	opened, err := openNote(signed, publicKey)
	if err != nil {
		return head, err
	}
	signature := opened.Sigs[0]
	_, err = base64.StdEncoding.Strict().DecodeString(signature.Base64)
	if err != nil || string(signed) != fmt.Sprintf("%s\n— %s %s\n", opened.Text, signature.Name, signature.Base64) {
		return head, errors.New("the head's signature was changed")
	}
	return head, json.Unmarshal([]byte(strings.TrimPrefix(opened.Text, tenantHeadTitle)), &head)
}

func (b *bundle) verifyTenant(signed []byte, publicKey string) (Report, error) {
	head, err := openTenantHead(signed, publicKey)
	if err != nil {
		return Report{}, err
	}
	b.largest, b.links = uint64(head.Largest), links{ofTenant: true, entries: head.Entries, start: head.Previous, end: head.Last}
	var chain tenantChain
	broken := chain.walk(b, head)
	pruned, err := b.read(bundlePruned, head.Largest)
	if err != nil || Digest(pruned) != head.Pruned {
		return Report{}, errors.New("the bundle's list of pruned actions was changed or removed")
	}
	for id := range strings.FieldsSeq(string(pruned)) {
		chain.markPruned(id)
	}
	err = checkBodies(b, head.First, head.First+head.Entries-1, chain.pruned, broken)
	return Report{Head: Head{head.Entries, head.Last}, Executions: chain.executions, OtherActions: chain.otherActions, Pruned: int64(len(chain.pruned)), Scope: head.Scope}, err
}
