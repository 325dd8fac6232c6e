//go:build !linux

package local

import "syscall"

// childAttributes gives a child its own process group. Only Linux can also kill it when this process dies.
func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
