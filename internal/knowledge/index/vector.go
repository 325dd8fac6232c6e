package index

import (
	"encoding/binary"
	"math"
)

// This file has the two compact forms in which an embedding is stored: packed, for exact scores, and as a sketch
// (binary quantisation), for a fast first pass.

// pack stores a vector of length 1 in 16 bits a value.
func pack(v []float32) []byte {
	packed := make([]byte, 0, 2*len(v))
	for _, x := range v {
		packed = binary.LittleEndian.AppendUint16(packed, uint16(int16(x*math.MaxInt16)))
	}
	return packed
}

// dot returns the dot product of v and a vector that pack encoded.
func dot(v []float32, packed []byte) (sum float32) {
	for i, x := range v[:min(len(v), len(packed)/2)] {
		sum += x * float32(int16(binary.LittleEndian.Uint16(packed[2*i:])))
	}
	return sum
}

// sketch reduces a vector to one bit for each value, its sign. That is enough to rule out most passages in a search.
func sketch(v []float32) []byte {
	bits := make([]byte, (len(v)+7)/8)
	for i, x := range v {
		if x > 0 {
			bits[i/8] |= 1 << (i % 8)
		}
	}
	return bits
}

// sketchTable is a lookup table for scoring sketches against one query. For each byte of a sketch, it holds the dot
// product of the query with each of that byte's 256 values.
type sketchTable [][256]float32

func newSketchTable(query []float32) sketchTable {
	table := make(sketchTable, (len(query)+7)/8)
	for i, x := range query {
		for b := range 256 {
			if b&(1<<(i%8)) != 0 {
				table[i/8][b] += x
			}
		}
	}
	return table
}

func (t sketchTable) score(sketch []byte) (sum float32) {
	for i := range t {
		sum += t[i][sketch[i]]
	}
	return sum
}
