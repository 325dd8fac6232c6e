// This file checks what the runner (the untrusted process in the sandbox) says that an execution did to its files.

package client

import (
	"errors"
	"fmt"
	"io"

	"sandchain/internal/sandbox"
	"sandchain/internal/sandbox/wire"
)

// checkUnsent refuses a reply that names a file again after it has sent it. It also makes the quota, which most
// executions never need.
func (r *reply) checkUnsent(name string) error {
	if r.quota == nil {
		r.quota, r.named = wire.NewFileQuota(r.limits, r.execution.Files), map[string]bool{}
	}
	if r.named[name] {
		return fmt.Errorf("the runner named the file %.100q twice", name)
	}
	return nil
}

func (r *reply) removed(name string) error {
	if err := r.checkUnsent(name); err != nil {
		return err
	}
	if !r.quota.Remove(name) {
		return fmt.Errorf("the runner removed %.100q, which it was never given", name)
	}
	r.outcome.Removed = append(r.outcome.Removed, name)
	return nil
}

// decodeFile reads the description of a file that the reply has not sent before.
func (r *reply) decodeFile(frame wire.Frame) (file sandbox.File, err error) {
	if err := frame.Decode(&file); err != nil {
		return file, err
	}
	if err := r.checkUnsent(file.Name); err != nil {
		return file, err
	}
	r.named[file.Name] = true
	if !file.ModTime.IsZero() {
		file.ModTime = sandbox.ModTime(file.ModTime.UnixNano())
	}
	return file, nil
}

// touched takes an empty folder, a link, or the attributes of a regular file whose bytes the host has already.
func (r *reply) touched(frame wire.Frame) error {
	file, err := r.decodeFile(frame)
	if err != nil {
		return err
	}
	if file.Type == sandbox.Regular {
		before, given := r.quota.Get(file.Name)
		if !given || before.Type != sandbox.Regular {
			return fmt.Errorf("the runner changed %.100q, which it was never given", file.Name)
		}
		before.Executable, before.ModTime = file.Executable, file.ModTime
		file = before
	} else if err := r.quota.Admit(file); err != nil {
		return fmt.Errorf("the runner sent %.100q: %w", file.Name, err)
	}
	r.outcome.Touched = append(r.outcome.Touched, file)
	return nil
}

func (r *reply) file(frame wire.Frame) error {
	file, err := r.decodeFile(frame)
	if err != nil {
		return err
	}
	if file.Type != sandbox.Regular {
		return fmt.Errorf("the runner sent bytes for %.100q, which is not a regular file", file.Name)
	}
	if err := r.quota.Admit(file); err != nil {
		return fmt.Errorf("the runner sent the file %.100q: %w", file.Name, err)
	}
	if r.execution.Blobs == nil {
		return errors.New("the code made a file, and the execution has nowhere to keep it")
	}
	r.deadline.allowFile(file.Size)
	body := r.conn.Body(file.Size)
	digest, size, err := r.execution.Blobs.Save(r.ctx, body)
	if errors.Is(err, sandbox.ErrNoSpace) {
		r.unsaved = append(r.unsaved, file.Name)
		_, err = io.Copy(io.Discard, body)
		return err
	}
	if err == nil && size != file.Size {
		err = fmt.Errorf("%d of its %d bytes were stored", size, file.Size)
	}
	if err != nil {
		return fmt.Errorf("save file %q: %w", file.Name, err)
	}
	file.SHA256 = digest
	r.outcome.Changed = append(r.outcome.Changed, file)
	return nil
}
