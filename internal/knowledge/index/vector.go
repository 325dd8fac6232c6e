package index

import (
	"encoding/binary"
	"math"
)

// pack stores a vector of length 1 in 16 bits a value.
func pack(v []float32) []byte {
	packed := make([]byte, 0, 2*len(v))
	for _, x := range v {
		packed = binary.LittleEndian.AppendUint16(packed, uint16(int16(x*math.MaxInt16)))
	}
	return packed
}

func dot(v []float32, packed []byte) (sum float32) {
	for i, x := range v[:min(len(v), len(packed)/2)] {
		sum += x * float32(int16(binary.LittleEndian.Uint16(packed[2*i:])))
	}
	return sum
}

// sketch keeps one bit of each value, its sign. That is enough to rule out most passages.
func sketch(v []float32) []byte {
	bits := make([]byte, (len(v)+7)/8)
	for i, x := range v {
		if x > 0 {
			bits[i/8] |= 1 << (i % 8)
		}
	}
	return bits
}

// sketchTable holds a query's product with every value that each byte of a sketch can have.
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
