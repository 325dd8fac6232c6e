package audit

// This file signs and checks the head: a short statement that fixes the content of the whole record.

import (
	"fmt"

	"golang.org/x/mod/sumdb/note"
)

const headFormat = "sandchain record v1\nentries %d\nlast %s\n"

// noEntry stands for the last line of an empty record.
const noEntry = "none"

// Head is the state of the whole record: how many entries it has, and the Digest of the last.
type Head struct {
	Entries int64
	Last    string
}

// Sign returns h as a signed note (see golang.org/x/mod/sumdb/note).
func (h Head) Sign(signer note.Signer) ([]byte, error) {
	last := h.Last
	if h.Entries == 0 {
		last = noEntry
	}
	return note.Sign(&note.Note{Text: fmt.Sprintf(headFormat, h.Entries, last)}, signer)
}

// OpenHead checks a signed head against the record's public key, and returns what it says.
func OpenHead(signed []byte, publicKey string) (Head, error) {
	opened, err := openNote(signed, publicKey)
	if err != nil {
		return Head{}, err
	}
	var h Head
	if _, err := fmt.Sscanf(opened.Text, headFormat, &h.Entries, &h.Last); err != nil {
		return Head{}, fmt.Errorf("the signed text is not the head of a record: %w", err)
	}
	if h.Entries == 0 {
		h.Last = ""
	}
	return h, nil
}

func openNote(signed []byte, publicKey string) (*note.Note, error) {
	verifier, err := note.NewVerifier(publicKey)
	if err != nil {
		return nil, fmt.Errorf("the public key is not valid: %w", err)
	}
	opened, err := note.Open(signed, note.VerifierList(verifier))
	if err != nil {
		return nil, fmt.Errorf("the head was changed, or signed with another key: %w", err)
	}
	return opened, nil
}
