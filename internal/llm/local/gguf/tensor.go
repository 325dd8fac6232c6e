package gguf

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
)

const (
	maxIndexBytes = 16 << 20
	maxDimension  = 1 << 24
)

var valueBytes = map[string]int{"BF16": 2, "F32": 4}

// tensor is a vector or matrix that stays on disk: it is converted one row at a time.
type tensor struct {
	name  string
	shape []int
	data  io.ReaderAt
	// width is the size of a value in data.
	width int
	// encoding is how the values are stored in the output.
	encoding encoding
	// rotaryRows is the number of rows in one attention head, if rotary embedding applies to them.
	rotaryRows int
}

// readTensors reads the index of a safetensors file.
func readTensors(f *os.File) ([]tensor, error) {
	var prefix [8]byte
	if _, err := io.ReadFull(f, prefix[:]); err != nil {
		return nil, err
	}
	indexBytes := le.Uint64(prefix[:])
	if indexBytes > maxIndexBytes {
		return nil, errors.New("not a safetensors file")
	}
	var index map[string]struct {
		Type    string   `json:"dtype"`
		Shape   []int    `json:"shape"`
		Offsets [2]int64 `json:"data_offsets"`
	}
	if err := json.NewDecoder(io.LimitReader(f, int64(indexBytes))).Decode(&index); err != nil {
		return nil, err
	}
	for _, unused := range []string{"__metadata__", "embeddings.position_ids", "pooler.dense.weight", "pooler.dense.bias"} {
		delete(index, unused)
	}

	var tensors []tensor
	for _, name := range slices.Sorted(maps.Keys(index)) {
		e := index[name]
		if valueBytes[e.Type] == 0 || len(e.Shape) < 1 || len(e.Shape) > 2 || slices.Min(e.Shape) < 1 ||
			slices.Max(e.Shape) > maxDimension || e.Shape[len(e.Shape)-1]%blockValues != 0 {
			return nil, fmt.Errorf("cannot convert the tensor %q, which is %s of shape %v", name, e.Type, e.Shape)
		}
		start := int64(len(prefix)) + int64(indexBytes) + e.Offsets[0]
		output := encodingQ8
		if len(e.Shape) == 1 {
			output = encodingF32
		}
		tensors = append(tensors, tensor{name: name, shape: e.Shape, width: valueBytes[e.Type], encoding: output,
			data: io.NewSectionReader(f, start, e.Offsets[1]-e.Offsets[0])})
	}
	return tensors, nil
}

func (t tensor) isVector() bool { return len(t.shape) == 1 }

func (t tensor) columns() int { return t.shape[len(t.shape)-1] }

func (t tensor) rows() int {
	if t.isVector() {
		return 1
	}
	return t.shape[0]
}

// storedBytes is the size of t in the output.
func (t tensor) storedBytes() int {
	return t.rows() * t.columns() / blockValues * t.encoding.blockBytes
}

// sourceRow maps an output row to its input row. Transformers rotates row i of a head with row i + half;
// llama.cpp rotates neighbours, so the two halves are interleaved.
func (t tensor) sourceRow(row int) int {
	if t.rotaryRows == 0 {
		return row
	}
	within := row % t.rotaryRows
	return row - within + within/2 + within%2*t.rotaryRows/2
}

func (t tensor) writeTo(w io.Writer) error {
	raw, values := make([]byte, t.width*t.columns()), make([]float32, t.columns())
	var out []byte
	for row := range t.rows() {
		if _, err := t.data.ReadAt(raw, int64(t.sourceRow(row))*int64(len(raw))); err != nil {
			return err
		}
		for i := range values {
			if t.width == 2 { // A bfloat16 is the upper half of a float32.
				values[i] = math.Float32frombits(uint32(le.Uint16(raw[2*i:])) << 16)
			} else {
				values[i] = math.Float32frombits(le.Uint32(raw[4*i:]))
			}
		}
		out = t.encoding.append(out[:0], values)
		if _, err := w.Write(out); err != nil {
			return err
		}
	}
	_, err := w.Write(padding(t.storedBytes()))
	return err
}
