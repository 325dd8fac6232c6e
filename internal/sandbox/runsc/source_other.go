//go:build !linux

package runsc

import (
	"context"
	"errors"
)

var errNotLinux = errors.New("gVisor runs only on Linux: serve from a Linux machine or a cluster, and point the client commands at it")

func openSource(context.Context, Config) (source, error) { return nil, errNotLinux }

// CheckUserNamespaces always fails: only Linux has them.
func CheckUserNamespaces(context.Context, string) error { return errNotLinux }
