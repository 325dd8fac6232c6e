package local

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"time"

	"github.com/dustin/go-humanize"
)

// maxTries limits the consecutive attempts at a download that make no progress.
const maxTries = 4

var sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)

// download saves a file from the Hugging Face hub at path. It resumes where an earlier attempt, or an earlier process,
// stopped.
func (h *hub) download(ctx context.Context, repo, file, path string) error {
	var furthest int64
	for tries := 1; ; tries++ {
		reached, err := h.try(ctx, repo, file, path)
		if reached > furthest {
			furthest, tries = reached, 1
		}
		_, diskFailed := errors.AsType[*fs.PathError](err)
		if err == nil || ctx.Err() != nil || errors.Is(err, errRefused) || errors.Is(err, errCorrupt) || diskFailed || tries == maxTries {
			return err
		}
		h.status.begin("trying the download again (%v)", err)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(tries) * h.pause):
		}
	}
}

// try makes one attempt at a download. It returns how many bytes of the file are on disk, even if it fails.
func (h *hub) try(ctx context.Context, repo, file, path string) (int64, error) {
	remote, err := h.stat(ctx, repo, file)
	if err != nil {
		return 0, err
	}
	// The version is in the name, so that the parts of two versions are never joined.
	version := sha256.Sum256(fmt.Append(nil, remote.etag, remote.size))
	part, err := os.OpenFile(fmt.Sprintf("%s.%x.part", path, version[:4]), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return 0, err
	}
	defer part.Close()
	have, err := part.Seek(0, io.SeekEnd)
	if err == nil && (have < remote.size || remote.size == 0) {
		have, err = h.receive(ctx, remote, part, have)
	}
	if err != nil {
		return have, err
	}
	if err := verify(ctx, remote, io.NewSectionReader(part, 0, have)); errors.Is(err, errCorrupt) {
		return have, errors.Join(err, os.Remove(part.Name()))
	} else if err != nil {
		return have, err
	}
	return have, publish(part, path)
}

// receive appends the rest of the file to part, which has some bytes already, and returns its new size.
func (h *hub) receive(ctx context.Context, remote remoteFile, part *os.File, have int64) (int64, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(h.stall, func() { cancel(errors.New("the download stalled")) })
	defer watchdog.Stop()

	if remote.size == 0 || remote.etag == "" {
		have = 0
	}
	resp, err := h.request(ctx, http.MethodGet, remote.path, remote.name, have)
	if err != nil {
		return have, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusPartialContent {
		have = 0
	}
	if err := part.Truncate(have); err != nil {
		return have, err
	}

	report := h.reporter(remote)
	report(have)
	_, err = io.Copy(writerFunc(func(p []byte) (int, error) {
		watchdog.Reset(h.stall)
		n, err := part.Write(p)
		have += int64(n)
		report(have)
		return n, err
	}), resp.Body)
	if err == nil && have < remote.size {
		err = io.ErrUnexpectedEOF
	}
	return have, err
}

// reporter returns a function that keeps the status up to date, and prints a line at each tenth of a large file.
func (h *hub) reporter(remote remoteFile) func(have int64) {
	const largeBytes = 10 << 20
	size, last := "size unknown", int64(-1)
	if remote.size > 0 {
		size = humanize.Bytes(uint64(remote.size))
	}
	return func(have int64) {
		percent := have * 100 / max(remote.size, 1)
		if remote.size == 0 {
			percent = 0
		}
		if percent == last {
			return
		}
		activity := fmt.Sprintf("downloading %s (%s), %d%%", remote.name, size, percent)
		if last < 0 || percent/10 > last/10 && remote.size > largeBytes {
			h.status.printf("Local model: %s", activity)
		}
		h.status.set(state{activity: activity})
		last = percent
	}
}

var errCorrupt = errors.New("the download is corrupt")

// verify checks a downloaded file's size, and its SHA-256 if the hub gave one.
func verify(ctx context.Context, remote remoteFile, got *io.SectionReader) error {
	if remote.size > 0 && got.Size() != remote.size {
		return fmt.Errorf("%w: %s has %d bytes, not %d", errCorrupt, remote.name, got.Size(), remote.size)
	}
	if !sha256Hex.MatchString(remote.etag) {
		return nil
	}
	hash := sha256.New()
	if _, err := io.Copy(writerFunc(func(p []byte) (int, error) {
		hash.Write(p)
		return len(p), ctx.Err()
	}), got); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != remote.etag {
		return fmt.Errorf("%w: %s does not have the SHA-256 that the hub gives", errCorrupt, remote.name)
	}
	return nil
}

type writerFunc func(p []byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
