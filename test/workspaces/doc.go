// Package workspaces tests, on a real server, how workspaces pause, resume and fork, and their processes, paths and ports.
package workspaces
