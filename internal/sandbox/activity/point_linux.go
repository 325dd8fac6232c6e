package activity

// This file chooses the trace points, and decodes them. Each is a header of 8 bytes and a message in Protocol Buffers. The
// numbers of types and fields are those in gVisor's pkg/sentry/seccheck/points.

import (
	"encoding/json"
	"runtime"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	headerBytes = 8

	execType, openType = 3, 7
)

// handshake says that we speak version 1 of the protocol.
var handshake = protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), 1)

// Config returns the file for runsc's --pod-init-config that has the points sent to the socket at endpoint.
func Config(endpoint string) []byte {
	type object = map[string]any
	open := func(call string, optional ...string) object {
		return object{"name": "syscall/" + call + "/exit", "context_fields": []string{"group_id", "cwd"}, "optional_fields": optional}
	}
	// gVisor gives no path for openat2, whose number is 437, so its point can only mark the lists as incomplete.
	points := []object{{"name": "sentry/execve"}, open("openat", "fd_path"), {"name": "syscall/sysno/437/enter"}}
	if runtime.GOARCH == "amd64" {
		points = append(points, open("open"), open("creat"))
	}
	// With these retries, code waits about 10 s for a host that is behind before a point is dropped.
	sink := object{"name": "remote", "config": object{"endpoint": endpoint, "retries": 1000, "backoff_max": "10ms"}}
	config, _ := json.Marshal(object{"trace_session": object{"name": "Default", "points": points, "sinks": []object{sink}}})
	return config
}

// execPoint is the start of a program.
type execPoint struct {
	// asked is the path that was given, and binary the file that it led to.
	asked, binary string
	argv          []string
}

// openPoint is an attempt to open a file.
type openPoint struct {
	pid, flags uint64
	// folder is where a relative path begins.
	folder, path string
	failed       bool
}

func decodeExec(message []byte) (p execPoint, ok bool) {
	ok = eachField(message, func(field protowire.Number, _ uint64, value []byte) {
		switch field {
		case 2:
			p.binary = string(value)
		case 3:
			p.argv = append(p.argv, string(value))
		case 17:
			p.asked = string(value)
		}
	})
	return p, ok
}

func decodeOpen(message []byte) (p openPoint, ok bool) {
	var workingFolder string
	ok = eachField(message, func(field protowire.Number, number uint64, value []byte) {
		switch field {
		case 1:
			eachField(value, func(field protowire.Number, number uint64, value []byte) {
				switch field {
				case 4:
					p.pid = number
				case 8:
					workingFolder = string(value)
				}
			})
		case 2:
			eachField(value, func(field protowire.Number, errno uint64, _ []byte) { p.failed = p.failed || field == 2 && errno != 0 })
		case 5:
			p.folder = string(value)
		case 6:
			p.path = string(value)
		case 7:
			p.flags = number
		}
	})
	if p.folder == "" {
		p.folder = workingFolder
	}
	return p, ok
}

// eachField gives visit each field's number, and its value if that is an integer or bytes. It reports whether the message is whole.
func eachField(message []byte, visit func(field protowire.Number, number uint64, value []byte)) bool {
	for len(message) > 0 {
		field, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return false
		}
		_, _, tag := protowire.ConsumeTag(message)
		switch kind {
		case protowire.VarintType:
			number, _ := protowire.ConsumeVarint(message[tag:])
			visit(field, number, nil)
		case protowire.BytesType:
			value, _ := protowire.ConsumeBytes(message[tag:])
			visit(field, 0, value)
		}
		message = message[length:]
	}
	return true
}
