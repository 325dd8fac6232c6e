// Package server tests the sandchain binary from outside: over HTTP and on the command line, with real sandboxes.
package server
