package record

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/mod/sumdb/note"

	"sandchain/internal/store"
)

// The files, in a data folder, that hold the two halves of the record's key.
const (
	PrivateKeyFile = "record.key"
	PublicKeyFile  = "record.pub"
)

// Key signs the record's head.
type Key struct {
	Signer note.Signer
	// Private and Public are the texts of its halves.
	Private, Public string
}

// GenerateKey returns the text of a new private key.
func GenerateKey() (string, error) {
	private, _, err := note.GenerateKey(rand.Reader, "sandchain")
	return private, err
}

// ParseKey reads the text of a private key.
func ParseKey(private string) (Key, error) {
	private = strings.TrimSpace(private)
	signer, err := note.NewSigner(private)
	if err != nil {
		return Key{}, errors.New("the signing key is not valid: make one with `sandchain audit keygen`")
	}
	// The text is PRIVATE+KEY+name+hash+base64(algorithm, seed), and NewSigner has checked it.
	raw, err := base64.StdEncoding.DecodeString(strings.SplitN(private, "+", 5)[4])
	if err != nil {
		return Key{}, err
	}
	public, err := note.NewEd25519VerifierKey(signer.Name(), ed25519.NewKeyFromSeed(raw[1:]).Public().(ed25519.PublicKey))
	return Key{Signer: signer, Private: private, Public: public}, err
}

// FolderKey returns the key in a data folder. It makes one only if the store's record has not begun.
func FolderKey(ctx context.Context, dir string, st *store.Store) (Key, error) {
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return Key{}, err
	}
	defer lock.Close()
	path := filepath.Join(dir, PrivateKeyFile)
	private, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		private, err = createKey(ctx, path, st)
	}
	if err != nil {
		return Key{}, err
	}
	key, err := ParseKey(string(private))
	if err != nil {
		return Key{}, fmt.Errorf("%s: %w", path, err)
	}
	return key, key.Publish(dir)
}

// Publish writes the public key into a data folder, unless it is there.
func (k Key) Publish(dir string) error {
	path := filepath.Join(dir, PublicKeyFile)
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	return writeDurably(path, []byte(k.Public+"\n"))
}

func createKey(ctx context.Context, path string, st *store.Store) ([]byte, error) {
	if begun, err := st.Record.Exists(ctx); err != nil {
		return nil, err
	} else if begun {
		return nil, fmt.Errorf("the record is signed, but its key is missing: put back %s, or set SANDCHAIN_SIGNING_KEY", path)
	}
	private, err := GenerateKey()
	if err != nil {
		return nil, err
	}
	return []byte(private), writeDurably(path, []byte(private+"\n"))
}

func writeDurably(path string, data []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".key-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
