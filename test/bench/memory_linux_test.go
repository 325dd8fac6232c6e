package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"sandchain/test/servertest"
)

func megabytes(pid int, field string) float64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	match := regexp.MustCompile(`(?m)^` + field + `:\s+(\d+)`).FindSubmatch(text)
	if match == nil {
		return 0
	}
	kibibytes, _ := strconv.ParseFloat(string(match[1]), 64)
	return kibibytes * 1024 / 1e6
}

func descendants(pid int) (all []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(field)
			all = append(append(all, child), descendants(child)...)
		}
	}
	return all
}

// shareMemory reports whether two processes have one address space. gVisor's workers do, and each of them shows
// the whole of it as its own PSS.
func shareMemory(b *testing.B, one, other int) bool {
	const kcmpVM = 1
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(one), uintptr(other), kcmpVM, 0, 0, 0)
	if errno != 0 {
		b.Fatal("kcmp: ", errno)
	}
	return order == 0
}

// poolMemory returns the PSS of all the processes of a full pool, each of which has been warmed up, and the idle server's RSS.
func poolMemory(b *testing.B, size int) (pool, server float64) {
	s := serve(b, fmt.Sprint("SANDBOX_POOL_SIZE=", size))
	defer s.Stop(os.Interrupt)
	for range 10 {
		run(b, s.User, "", printWork)
		waitUntilIdle()
	}
	servertest.Eventually(b, "the pool has its size", func() bool { return s.Metrics()[`sandchain_pool_sandboxes{state="warm"}`] == float64(size) })
	for range 5 {
		time.Sleep(time.Second)
		waitUntilIdle()
	}
	var counted []int
	for _, pid := range descendants(s.Cmd.Process.Pid) {
		if !slices.ContainsFunc(counted, func(other int) bool { return shareMemory(b, pid, other) }) {
			counted, pool = append(counted, pid), pool+megabytes(pid, "Pss")
		}
	}
	return pool, megabytes(s.Cmd.Process.Pid, "Rss")
}

func BenchmarkMemory(b *testing.B) {
	few, idle := poolMemory(b, 4)
	many, _ := poolMemory(b, 16)
	each := (many - few) / 12
	row("Idle server (RSS)", fmt.Sprintf("%.0f MB", idle), "", "", "", "100 MB", idle > 0 && idle < 100)
	row("One more warm sandbox, of 16 (PSS)", fmt.Sprintf("%.0f MB", each), "what all share", fmt.Sprintf("%.0f MB", many-16*each), "", "60 MB", each > 0 && each < 60)
}
