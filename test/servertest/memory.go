package servertest

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
)

// ResetPeakMemory starts PeakMemory's measure again from what the process holds now.
func (p *Process) ResetPeakMemory() {
	if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.Cmd.Process.Pid), []byte("5"), 0); err != nil {
		p.t.Fatal(err)
	}
}

// PeakMemory returns the most bytes that the process has had resident.
func (p *Process) PeakMemory() int64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid))
	match := regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)
	if match == nil {
		p.t.Fatal("the process shows no peak: ", err)
	}
	kibibytes, _ := strconv.ParseInt(string(match[1]), 10, 64)
	return kibibytes << 10
}
