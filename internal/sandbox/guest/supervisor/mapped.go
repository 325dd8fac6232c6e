//go:build linux

// This file finds the files that processes can write through memory maps. Such a write changes no time and makes no event.

package supervisor

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"sandchain/internal/sandbox/wire"
)

// mappedFiles returns the name of each file below root that a process has mapped, shared and writable. It leaves out the given pids.
func mappedFiles(root string, except ...int) (names []string) {
	inRoot := []byte(" " + root + "/")
	for _, pid := range pids(except...) {
		for line := range bytes.Lines(readMaps(pid)) {
			// A line has a range of addresses, permissions such as rw-s, three more fields, and a path.
			if before, name, found := bytes.Cut(line, inRoot); found {
				if fields := strings.Fields(string(before)); len(fields) == 5 && fields[1][1:2] == "w" && strings.HasSuffix(fields[1], "s") {
					names = append(names, strings.TrimSuffix(string(name), "\n"))
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// readMaps reads in large pieces. os.ReadFile would begin with 512 bytes, and make some twenty calls.
func readMaps(pid int) (table []byte) {
	fd, err := rawOpen("/proc/"+strconv.Itoa(pid)+"/maps", unix.O_RDONLY)
	if err != nil {
		return nil
	}
	defer rawClose(fd)
	buffer := buffers.Get().(*[wire.ChunkBytes]byte)
	defer buffers.Put(buffer)
	for {
		n, _ := unix.Read(fd, buffer[:])
		if n <= 0 {
			return table
		}
		table = append(table, buffer[:n]...)
	}
}
