package gguf

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

// This file encodes the header of a GGUF file, llama.cpp's model format: its metadata and its list of tensors.

const (
	version   = 3
	alignment = 32
)

// The format's codes for the types of metadata.
const (
	typeUint32  = 4
	typeInt32   = 5
	typeFloat32 = 6
	typeBool    = 7
	typeString  = 8
	typeArray   = 9
)

// The format's codes for a file of mostly Q4_0, and of mostly Q8_0.
const (
	fileQ4 = 2
	fileQ8 = 7
)

var le = binary.LittleEndian

// entry is one item of metadata. Its value has one of the types that appendValue knows.
type entry struct {
	key   string
	value any
}

// header returns all that comes before the first tensor's data.
func header(metadata []entry, tensors []tensor) []byte {
	b := le.AppendUint32([]byte("GGUF"), version)
	b = le.AppendUint64(b, uint64(len(tensors)))
	b = le.AppendUint64(b, uint64(len(metadata)))
	for _, e := range metadata {
		b = appendValue(appendString(b, e.key), e.value)
	}
	offset := 0
	for _, t := range tensors {
		b = le.AppendUint32(appendString(b, t.name), uint32(len(t.shape)))
		for _, n := range slices.Backward(t.shape) {
			b = le.AppendUint64(b, uint64(n))
		}
		size := t.storedBytes()
		b = le.AppendUint64(le.AppendUint32(b, t.encoding.code), uint64(offset))
		offset += size + len(padding(size))
	}
	return append(b, padding(len(b))...)
}

func padding(size int) []byte { return make([]byte, -size&(alignment-1)) }

func appendString(b []byte, s string) []byte { return append(le.AppendUint64(b, uint64(len(s))), s...) }

func appendArray(b []byte, of uint32, n int) []byte {
	return le.AppendUint64(le.AppendUint32(le.AppendUint32(b, typeArray), of), uint64(n))
}

func appendValue(b []byte, value any) []byte {
	switch v := value.(type) {
	case int:
		return le.AppendUint32(le.AppendUint32(b, typeUint32), uint32(v))
	case float32:
		return le.AppendUint32(le.AppendUint32(b, typeFloat32), math.Float32bits(v))
	case bool:
		if b = le.AppendUint32(b, typeBool); v {
			return append(b, 1)
		}
		return append(b, 0)
	case string:
		return appendString(le.AppendUint32(b, typeString), v)
	case []string:
		b = appendArray(b, typeString, len(v))
		for _, s := range v {
			b = appendString(b, s)
		}
		return b
	case []int32:
		b = appendArray(b, typeInt32, len(v))
		for _, n := range v {
			b = le.AppendUint32(b, uint32(n))
		}
		return b
	default:
		panic(fmt.Sprintf("gguf: metadata of type %T", value))
	}
}
