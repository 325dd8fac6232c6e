package codeinterpreter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"sandchain/internal/workspace"

	"sandchain/internal/encoding/jsontext"
	"sandchain/internal/function"
	"sandchain/internal/knowledge/reader"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
	"sandchain/pkg/event"
)

// read parses one of the tenant's files in a new sandbox with no network, and caches the reply. The code is Sandchain's
// own and changes nothing, so it is on no record, and is simply run again after a crash.
func (in *interpreter) read(ctx context.Context, s *function.Step) error {
	var request reader.Request
	if err := s.Event.Decode(&request); err != nil {
		return function.Fail(err)
	}
	files := readerBlobs{workspace.Blobs(ctx, in.Store, s.Run.Tenant)}
	outcome, err := in.runReader(ctx, store.ClaimForEvent(s.Event), request, files)
	if err = cmp.Or(err, context.Cause(ctx)); err != nil {
		return err
	}
	var reply string
	if at := slices.IndexFunc(outcome.Changed, func(f sandbox.File) bool { return f.Name == reader.ReplyName }); at >= 0 && outcome.Status == event.StatusOK {
		reply = outcome.Changed[at].SHA256
	} else if request.Kind == reader.Document {
		// This is not cached, since the limits may be raised, or the machine be less busy.
		s.Emit(function.ReadCompleted, "", function.ReadResult{Unreadable: whyUnread(request, outcome)})
		return nil
	} else {
		// This is, or every prompt in the conversation would wait for the same failure.
		header, _ := jsontext.Marshal(reader.Header{Error: "no preview, as reading it passed a sandbox's limits or failed"})
		if reply, _, err = files.Save(ctx, bytes.NewReader(header)); err != nil {
			return err
		}
	}
	s.Emit(function.ReadCompleted, "", function.ReadResult{})
	return in.Store.Readings.Put(ctx, store.Reading{Tenant: s.Run.Tenant, FileSHA256: request.SHA256, Variant: request.Variant()}, reply)
}

func (in *interpreter) runReader(ctx context.Context, claim string, request reader.Request, files sandbox.Blobs) (sandbox.Outcome, error) {
	box, err := in.Workspaces.Claim(ctx, &store.Workspace{Claim: claim}, "", sandbox.StandardImage)
	if err != nil {
		return sandbox.Outcome{}, err
	}
	defer func() {
		// After a crash the claim may hold a sandbox that was used. Run then fails, and the next attempt has a new one.
		if _ = box.Close(); !errors.Is(context.Cause(ctx), store.ErrLeaseLost) {
			in.Workspaces.Release(ctx, claim)
		}
	}()
	program, digest := reader.Program()
	return box.Run(ctx, sandbox.Execution{
		ID: "read", Code: request.Code(), Timeout: request.Timeout(), Blobs: files,
		Files: sandbox.NewFileSet(
			sandbox.File{Name: reader.ProgramName, Size: int64(len(program)), SHA256: digest},
			sandbox.File{Name: request.InputName(), Size: request.Size, SHA256: request.SHA256},
		),
	})
}

// whyUnread explains a read that left no reply.
func whyUnread(request reader.Request, o sandbox.Outcome) string {
	switch {
	case o.Status == event.StatusTimeout:
		return fmt.Sprintf("it is damaged, or too large to read in %s: get a new copy, or split it", request.Timeout())
	case o.Status == event.StatusOutOfMemory || strings.Contains(o.Stderr, "MemoryError"):
		return "it is damaged, or unpacks past a sandbox's memory (SANDBOX_EXEC_MEMORY): get a new copy, or split it"
	}
	detail := strings.TrimSpace(cmp.Or(o.Reason, o.Stderr))
	return fmt.Sprintf("it stopped the program that reads it (%.200q): get a new copy, or split it", detail[strings.LastIndexByte(detail, '\n')+1:])
}

// readerBlobs adds the reader's program to a tenant's files.
type readerBlobs struct{ sandbox.Blobs }

func (b readerBlobs) Open(ctx context.Context, digest string) (io.ReadCloser, error) {
	if program, own := reader.Program(); digest == own {
		return io.NopCloser(bytes.NewReader(program)), nil
	}
	return b.Blobs.Open(ctx, digest)
}
