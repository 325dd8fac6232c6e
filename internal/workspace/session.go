package workspace

import (
	"context"
	"errors"
	"io"
	"maps"
	"path"
	"strconv"
	"time"

	"sandchain/internal/record"
	"sandchain/internal/sandbox"
	"sandchain/internal/store"
)

const (
	// maxResumes is how often Open resumes a workspace that others keep taking the sandbox from.
	maxResumes = 5
	maxPoll    = 250 * time.Millisecond
)

// Session is one request's use of a running workspace, which is not idle until the session is closed. What changes
// something, or takes a file out, is a method here, and goes on record. Sandbox is for the rest.
type Session struct {
	Sandbox   sandbox.Live
	Workspace store.Workspace

	m          *Manager
	keyID      string
	connection *connection
	hold       *store.Hold
}

// Open returns once a workspace is running and has its files. If it must, it calls resume, which runs the step that makes it so.
func (m *Manager) Open(ctx context.Context, w store.Workspace, keyID string, resume func() error) (_ *Session, err error) {
	s := &Session{m: m, keyID: keyID}
	if s.hold, err = m.Store.Workspaces.Use(ctx, w); err != nil {
		return nil, err
	}
	for resumes, poll := 0, 5*time.Millisecond; err == nil; {
		if s.Workspace, err = m.Store.Workspaces.StateOf(ctx, w.ID); err == nil && s.Workspace.HasSlot {
			s.connection, err = m.connectIfSynced(ctx, s.Workspace)
		}
		switch {
		case err != nil:
		case s.connection != nil:
			s.Sandbox = s.connection
			if resumes > 0 {
				m.warn("adopt the processes of a workspace", w, m.adoptActions(ctx))
			}
			return s, nil
		case s.Workspace.Steps > 0: // One of them is about to get it a sandbox.
			select {
			case <-ctx.Done():
			case <-time.After(poll):
			}
			poll, err = min(2*poll, maxPoll), ctx.Err()
		case resumes == maxResumes:
			err = sandbox.ErrDisconnected
		default:
			resumes, err = resumes+1, resume()
		}
	}
	m.endUse(s.hold)
	return nil, err
}

// connectIfSynced returns nil if w has no sandbox, or one that has yet to be given its files. It passes on any later uploads.
func (m *Manager) connectIfSynced(ctx context.Context, w store.Workspace) (*connection, error) {
	c, err := m.connect(ctx, w)
	if c == nil {
		return nil, err
	}
	if !c.synced.Load() {
		status, _ := c.Status(ctx) // One that does not answer is replaced by the resume.
		c.synced.Store(status.Synced)
	}
	if c.synced.Load() && w.UnsentUploads > 0 {
		err = m.trySave(ctx, w, nil, sandbox.Outcome{})
	}
	if err != nil || !c.synced.Load() {
		m.disconnect(c)
		return nil, err
	}
	return c, nil
}

// Close ends the session.
func (s *Session) Close() {
	s.m.disconnect(s.connection)
	s.m.endUse(s.hold)
}

func (s *Session) newAction(kind string, arguments ...string) *action {
	return s.m.newAction(s.Workspace, s.keyID, kind, arguments...).in(s.connection)
}

// change puts an action on record, does it, and stores what has changed in the working folder. A client that goes away does not
// leave it half done.
func (s *Session) change(ctx context.Context, a *action, do func(context.Context) (sandbox.Entry, error), effects ...store.Effect) (sandbox.Entry, error) {
	if err := a.begin(ctx); err != nil {
		return sandbox.Entry{}, err
	}
	defer a.release()
	entry, err := do(context.WithoutCancel(ctx))
	if err != nil {
		return entry, errors.Join(err, a.finish(ctx, outcomeOf(err)))
	}
	return entry, s.m.trySave(ctx, s.Workspace, a, outcomeOf(nil), effects...)
}

// WriteFile writes a stored blob to a path. The blob is on record as the action's one input. Unless attributes is nil,
// it replaces the file's extended attributes.
func (s *Session) WriteFile(ctx context.Context, path string, content sandbox.File, attributes map[string]string) (sandbox.Entry, error) {
	a := s.newAction(record.Write, path)
	content.Name = nameOnRecord(path)
	a.SetInputs(sandbox.NewFileSet(content))
	return s.change(ctx, a, func(ctx context.Context) (sandbox.Entry, error) {
		blob, err := s.m.Store.Blobs.Open(ctx, s.Workspace.Tenant, content.SHA256)
		if err != nil {
			return sandbox.Entry{}, err
		}
		entry, err := s.Sandbox.WriteFile(ctx, path, content.Size, blob)
		if err == nil && attributes != nil && !maps.Equal(attributes, entry.Attributes) {
			return s.Sandbox.SetAttributes(ctx, path, attributes)
		}
		return entry, err
	})
}

// nameOnRecord returns the last part of a path, if that can name a stored file.
func nameOnRecord(file string) string {
	if name := path.Base(file); sandbox.CheckName(name) == nil {
		return name
	}
	return "file"
}

// ReadFile has save store a file's bytes, which are then on record as the action's one file.
func (s *Session) ReadFile(ctx context.Context, path string, save func(io.Reader) (sandbox.File, error)) (file sandbox.File, err error) {
	a := s.newAction(record.Download, path)
	if err := a.begin(ctx); err != nil {
		return file, err
	}
	defer a.release()
	content, err := s.Sandbox.ReadFile(ctx, path)
	if err == nil {
		file, err = save(content)
		_ = content.Close()
	}
	outcome := outcomeOf(err)
	if file.Name = nameOnRecord(path); err == nil {
		outcome.Changed = []sandbox.File{file}
	}
	return file, errors.Join(err, a.finish(ctx, outcome))
}

// MakeFolder is as in sandbox.Live.
func (s *Session) MakeFolder(ctx context.Context, path string) (sandbox.Entry, error) {
	return s.change(ctx, s.newAction(record.MakeFolder, path), func(ctx context.Context) (sandbox.Entry, error) { return s.Sandbox.MakeFolder(ctx, path) })
}

// Move is as in sandbox.Live.
func (s *Session) Move(ctx context.Context, from, to string) (sandbox.Entry, error) {
	return s.change(ctx, s.newAction(record.Move, from, to), func(ctx context.Context) (sandbox.Entry, error) { return s.Sandbox.Move(ctx, from, to) })
}

// Remove is as in sandbox.Live.
func (s *Session) Remove(ctx context.Context, path string) error {
	_, err := s.change(ctx, s.newAction(record.Remove, path), func(ctx context.Context) (sandbox.Entry, error) {
		return sandbox.Entry{}, s.Sandbox.Remove(ctx, path)
	})
	return err
}

// EndContext kills a context's interpreter, and takes it off the workspace's list.
func (s *Session) EndContext(ctx context.Context, c store.Context) error {
	_, err := s.change(ctx, s.newAction(record.EndContext, c.Language, c.Name), func(ctx context.Context) (sandbox.Entry, error) {
		return sandbox.Entry{}, s.Sandbox.EndContext(ctx, c.Language, c.Name)
	}, store.ForgetContext(s.Workspace, c))
	return err
}

// OpenPort puts the use of a port on record, unless the same key has used it lately. Sandbox.DialPort may then be called.
func (s *Session) OpenPort(ctx context.Context, port int) error {
	c, opened := s.connection, openedPort{port, s.keyID}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ports[opened] {
		return nil
	}
	err := s.newAction(record.OpenPort, strconv.Itoa(port)).finish(ctx, outcomeOf(nil))
	c.ports[opened] = err == nil
	return err
}
