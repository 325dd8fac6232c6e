// Package activity tells what code did from gVisor's trace points: messages that gVisor's kernel, which the code cannot
// reach, sends to the host as the code starts programs and opens files. A Tracer receives one sandbox's points.
package activity
