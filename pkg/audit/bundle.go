package audit

// This file reads and verifies a bundle. Anyone may have made the zip file, so nothing large is held in memory until the
// signed head has proved it.

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
)

const (
	// usualLine holds an entry with 10,000 files, and maxLine is far above one with the most that a workspace may hold.
	usualLine = 4 << 20
	maxLine   = 256 << 20
	maxHead   = 1 << 20
)

// errDamaged means that a part of a bundle cannot be what was exported.
var errDamaged = errors.New("it is damaged or cut short")

func isDamage(err error) bool { return errors.Is(err, errDamaged) }

// unreadableEntry makes a fault of an error that shows a bundle to be damaged.
func unreadableEntry(index int64, err error) error {
	if isDamage(err) {
		return &Fault{Index: index, Problem: errDamaged.Error()}
	}
	return err
}

// VerifyBundle is Verify for a bundle, of the whole record or of one tenant. It also refuses one that holds any file that
// the record does not list.
func VerifyBundle(archive *zip.Reader, publicKey string, saved ...Head) (report Report, err error) {
	b := &bundle{files: map[string]*zip.File{}, opened: map[string]bool{}, largest: math.MaxUint64}
	for _, f := range archive.File {
		if b.files[f.Name] != nil {
			return Report{}, fmt.Errorf("the bundle holds %.100q twice", f.Name)
		}
		b.files[f.Name] = f
	}
	signed, err := b.Head()
	switch {
	case err != nil:
	case !bytes.HasPrefix(signed, []byte(tenantHeadTitle)):
		head, _ := OpenHead(signed, publicKey) // Verify reports the error.
		b.links = links{entries: head.Entries, end: head.Last}
		report, err = Verify(b, publicKey, saved...)
	case len(saved) > 0:
		err = errors.New("a saved head covers the whole record, and this bundle holds one tenant's part: check it with no saved head")
	default:
		report, err = b.verifyTenant(signed, publicKey)
	}
	if err != nil {
		return Report{}, err
	}
	for _, f := range archive.File {
		// A bundle that was unpacked and zipped again may have an entry for the folder itself.
		if !b.opened[f.Name] && (f.Name != bundleBodies || f.UncompressedSize64 > 0) {
			return Report{}, fmt.Errorf("the bundle holds %.100q, which the record does not list", f.Name)
		}
	}
	return report, nil
}

type bundle struct {
	files  map[string]*zip.File
	opened map[string]bool
	// largest is the size of the largest body that the head allows.
	largest uint64
	links   links
	// proved is set once the entries are known to be the signed ones, however long.
	proved bool
}

// links says how a bundle's entries are chained, how many there are, and from which digest to which they lead.
type links struct {
	ofTenant   bool
	entries    int64
	start, end string
}

func (b *bundle) open(name string) (io.ReadCloser, error) {
	if b.files[name] == nil {
		return nil, fmt.Errorf("the bundle's %s: %w", name, fs.ErrNotExist)
	}
	b.opened[name] = true
	file, err := b.files[name].Open()
	return member{file}, markDamage(err)
}

// member is a file in the zip.
type member struct{ io.ReadCloser }

func (m member) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	return n, markDamage(err)
}

func markDamage(err error) error {
	if errors.Is(err, zip.ErrChecksum) || errors.Is(err, zip.ErrFormat) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(flate.CorruptInputError)) {
		return errDamaged
	}
	return err
}

// read returns a file of at most limit bytes.
func (b *bundle) read(name string, limit int64) ([]byte, error) {
	file, err := b.open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, fmt.Errorf("the bundle's %s: %w", name, err)
	}
	return content, nil
}

func (b *bundle) Head() ([]byte, error) { return b.read(bundleHead, maxHead) }

func (b *bundle) Open(e Entry, name string) (io.ReadCloser, error) {
	name = bundleBodies + e.Bodies[name]
	if f := b.files[name]; f != nil && f.UncompressedSize64 > b.largest {
		return nil, errDamaged
	}
	return b.open(name)
}

func (b *bundle) Lines() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		file, err := b.open(bundleEntries)
		if err != nil {
			yield(nil, err)
			return
		}
		defer func() { _ = file.Close() }()
		lines := bufio.NewScanner(file)
		lines.Buffer(nil, maxLine)
		lines.Split(b.splitLine)
		for lines.Scan() {
			if !yield(lines.Bytes(), nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// splitLine is a bufio.SplitFunc. It holds a tenant's entries to their very bytes.
func (b *bundle) splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	advance, line, err = bufio.ScanLines(data, atEOF)
	if advance > 0 && b.links.ofTenant && (advance != len(line)+1 || data[advance-1] != '\n') {
		return 0, nil, errDamaged
	}
	if advance == 0 && len(data) >= usualLine && !b.proved {
		if b.proved = b.entriesLeadToHead(); !b.proved {
			return 0, nil, errDamaged
		}
	}
	return advance, line, err
}

// entriesLeadToHead follows the chain's digests without holding any entry in memory.
func (b *bundle) entriesLeadToHead() bool {
	file, err := b.open(bundleEntries)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	in, digest, size := bufio.NewReaderSize(file, 64<<10), b.links.start, 0
	for range b.links.entries {
		hash := sha256.New()
		if start, _ := in.Peek(128); b.links.ofTenant {
			hash.Write([]byte(digest))
		} else if !bytes.Contains(start, []byte(`"previous":"`+digest+`"`)) {
			return false
		}
		for more := true; more; {
			var piece []byte
			piece, more, err = in.ReadLine()
			if size += len(piece); err != nil || size > maxLine {
				return false
			}
			hash.Write(piece)
		}
		digest, size = hex.EncodeToString(hash.Sum(nil)), 0
	}
	_, err = in.Peek(1)
	return digest == b.links.end && errors.Is(err, io.EOF)
}
