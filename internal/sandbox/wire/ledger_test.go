package wire

import (
	"errors"
	"testing"

	"sandchain/internal/sandbox"
)

func TestALedgerCountsBytesAsWellAsPages(t *testing.T) {
	ledger := NewLedger(sandbox.Limits{DiskBytes: 100, Files: 1, FileBytes: 200}, nil)
	if err := ledger.Admit("a", 100); err != nil {
		t.Error(err)
	}
	if err := ledger.Admit("a", 101); !errors.Is(err, ErrOverLimit) {
		t.Errorf("a byte past the limit, in the same page: %v", err)
	}
}
