// Package bench measures the server beside its baselines. make bench runs it, and docs/performance.md has the method.
package bench
