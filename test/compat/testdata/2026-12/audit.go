package main

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"iter"
	"os"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"sandchain/pkg/audit"
)

// oneEntry is the program's own audit.Source: a record of one entry with one body.
type oneEntry struct {
	head, line []byte
	body       string
}

func (r oneEntry) Head() ([]byte, error) { return r.head, nil }

func (r oneEntry) Lines() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) { yield(r.line, nil) }
}

func (r oneEntry) Open(audit.Entry, string) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(r.body)), nil
}

// useAudit verifies the server's exported record, and then signs, exports and damages one of its own.
func useAudit(bundle, publicKeyFile string) {
	serverKey := strings.TrimSpace(string(must(os.ReadFile(publicKeyFile))))
	equal(must(audit.VerifyBundle(&must(zip.OpenReader(bundle)).Reader, serverKey)).Executions, 3)

	private, public, err := note.GenerateKey(rand.Reader, "program")
	check(err)
	own := oneEntry{body: "6 * 7"}
	own.line = []byte(`{"index":1,"kind":"start","execution":"x","bodies":{"py":"` + audit.Digest([]byte(own.body)) + `"}}`)
	head := audit.Head{Entries: 1, Last: audit.Digest(own.line)}
	own.head = must(head.Sign(must(note.NewSigner(private))))
	equal(must(audit.OpenHead(own.head, public)), head)

	var exported bytes.Buffer
	check(audit.Export(&exported, own))
	archive := must(zip.NewReader(bytes.NewReader(exported.Bytes()), int64(exported.Len())))
	equal(must(audit.VerifyBundle(archive, public, head)), audit.Report{Head: head, Executions: 1})

	own.body = "6 * 8"
	_, err = audit.Verify(own, public)
	fault, _ := errors.AsType[*audit.Fault](err)
	equal(fault.Execution, "x")
}
