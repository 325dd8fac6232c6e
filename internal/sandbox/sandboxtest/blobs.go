package sandboxtest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"sync"

	"sandchain/internal/sandbox"
)

// Blobs is a sandbox.Blobs in memory that counts its traffic. Its zero value is ready.
type Blobs struct {
	mu            sync.Mutex
	data          map[string][]byte
	opened, saved int
}

// Open implements sandbox.Blobs.
func (b *Blobs) Open(_ context.Context, digest string) (io.ReadCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	data, ok := b.data[digest]
	if !ok {
		return nil, fmt.Errorf("no blob %s", digest)
	}
	b.opened++
	return io.NopCloser(bytes.NewReader(data)), nil
}

// Save implements sandbox.Blobs.
func (b *Blobs) Save(_ context.Context, r io.Reader) (string, int64, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return "", 0, err
	}
	file := b.File("", data)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.saved++
	return file.SHA256, file.Size, nil
}

// File stores data, and describes it as a file.
func (b *Blobs) File(name string, data []byte) sandbox.File {
	sum := sha256.Sum256(data)
	file := sandbox.File{Name: name, Size: int64(len(data)), SHA256: hex.EncodeToString(sum[:])}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.data == nil {
		b.data = map[string][]byte{}
	}
	b.data[file.SHA256] = data
	return file
}

// Bytes returns a stored file's contents.
func (b *Blobs) Bytes(file sandbox.File) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data[file.SHA256]
}

// Traffic counts the calls of Open and of Save.
func (b *Blobs) Traffic() (opened, saved int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.opened, b.saved
}
