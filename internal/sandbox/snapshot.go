package sandbox

import "context"

// Snapshot names a copy on disk of all that a sandbox held in memory: its processes and its files.
type Snapshot struct{ Tenant, ID string }

// Snapshotter is a Backend that can keep snapshots.
type Snapshotter interface {
	// TakeSnapshot writes a snapshot of the sandbox held under name, in which no Run may be under way. If it succeeds, the
	// sandbox is cut off from all its connections until proceed is called, or it is released. If it fails, the sandbox goes on.
	// It fails with ErrNoSpace if the snapshot does not fit in SnapshotSpace.
	TakeSnapshot(ctx context.Context, name string, s Snapshot) (bytes int64, proceed func(), err error)
	// Restore is ClaimImage for a sandbox that goes on from a snapshot, which stays. A fork gets a new id and new random
	// seeds. A snapshot that is damaged, or that was taken under other conditions, is never restored.
	Restore(ctx context.Context, name, image string, s Snapshot, fork bool) (Sandbox, error)
	// CopySnapshot gives a snapshot a second id, within its tenant.
	CopySnapshot(s Snapshot, id string) error
	RemoveSnapshot(s Snapshot) error
	// KeepSnapshots removes every snapshot but those with the given ids, and any that was written in the last minutes.
	KeepSnapshots(ids []string) error
	// SnapshotSpace returns how many more bytes snapshots may take, and still leave space for everything else. It is
	// negative if they take too many.
	SnapshotSpace() int64
}
