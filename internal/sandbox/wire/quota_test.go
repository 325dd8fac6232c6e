package wire

import (
	"errors"
	"testing"

	"sandchain/internal/sandbox"
)

func TestAQuotaCountsBytesAsWellAsPages(t *testing.T) {
	quota := NewFileQuota(sandbox.Limits{DiskBytes: 100, Files: 1, FileBytes: 200}, sandbox.FileSet{})
	if err := quota.Admit(sandbox.File{Name: "a", Size: 100}); err != nil {
		t.Error(err)
	}
	if err := quota.Admit(sandbox.File{Name: "a", Size: 101}); !errors.Is(err, ErrOverLimit) {
		t.Errorf("a byte past the limit, in the same page: %v", err)
	}
}
