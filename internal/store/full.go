package store

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

var errDiskFull = errors.New("the disk is full")

// IsFull reports whether err means that the database has run out of disk.
func IsFull(err error) bool {
	if errors.Is(err, errDiskFull) {
		return true
	}
	if e, ok := errors.AsType[*driver.Error](err); ok {
		return e.Code()&0xff == codes.SQLITE_FULL || e.Code() == codes.SQLITE_IOERR_SHMSIZE
	}
	const diskFull = "53100"
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.Code == diskFull
}
