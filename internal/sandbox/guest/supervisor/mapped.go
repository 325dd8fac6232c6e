//go:build linux

// This file finds the files that processes can write through memory maps. Such a write changes no time and makes no event.

package supervisor

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
)

// mappedFiles returns the name of each file below root that a process has mapped, shared and writable. It leaves out the given pids.
func mappedFiles(root string, except ...int) (names []string) {
	for _, pid := range pids(except...) {
		table, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/maps")
		for line := range bytes.Lines(table) {
			// A line has a range of addresses, permissions such as rw-s, three more fields, and a path.
			if before, name, found := bytes.Cut(line, []byte(" "+root+"/")); found {
				if fields := strings.Fields(string(before)); len(fields) == 5 && fields[1][1:2] == "w" && strings.HasSuffix(fields[1], "s") {
					names = append(names, strings.TrimSuffix(string(name), "\n"))
				}
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
