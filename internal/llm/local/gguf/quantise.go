package gguf

import (
	"math"
	"slices"
)

// Q8_0 and Q4_0 are llama.cpp's 8-bit and 4-bit quantisations of weights. Each block of 32 values is a half-precision
// scale, then the integers to multiply by it.
const (
	blockValues  = 32
	q8BlockBytes = 2 + blockValues
	q4BlockBytes = 2 + blockValues/2
)

// encoding is one of the format's ways to store a tensor's values.
type encoding struct {
	// code names the encoding in a file.
	code       uint32
	blockBytes int
	append     func(b []byte, values []float32) []byte
}

var (
	encodingF32 = encoding{0, 4 * blockValues, appendF32}
	encodingQ4  = encoding{2, q4BlockBytes, appendQ4}
	encodingQ8  = encoding{8, q8BlockBytes, appendQ8}
)

func appendF32(b []byte, values []float32) []byte {
	for _, v := range values {
		b = le.AppendUint32(b, math.Float32bits(v))
	}
	return b
}

func appendQ8(b []byte, values []float32) []byte {
	const signBit = 1 << 31
	for block := range slices.Chunk(values, blockValues) {
		var largest uint32 // magnitudes are ordered as their bits are
		for _, v := range block {
			largest = max(largest, math.Float32bits(v)&^signBit)
		}
		scale, inverse := float64(math.Float32frombits(largest))/math.MaxInt8, 0.0
		if scale > 0 {
			inverse = 1 / scale
		}
		b = le.AppendUint16(b, half(scale))
		for _, v := range block {
			b = append(b, byte(int8(math.RoundToEven(float64(v)*inverse))))
		}
	}
	return b
}

// appendQ4 encodes values as Q4_0, whose integers run from -8 to 7. It is stored with 8 added to each, the first
// half of a block in the bytes' low four bits and the second half in their high four.
func appendQ4(b []byte, values []float32) []byte {
	for block := range slices.Chunk(values, blockValues) {
		scale, levels := fitQ4((*[blockValues]float32)(block))
		bits := half(math.Abs(float64(scale)))
		if scale < 0 {
			bits |= 1 << 15
		}
		b = le.AppendUint16(b, bits)
		for i := range blockValues / 2 {
			b = append(b, byte(levels[i]+8)|byte(levels[i+blockValues/2]+8)<<4)
		}
	}
	return b
}

// fitQ4 rounds a block to integers in a few ways, and returns the one with the least squared error. Each way maps the
// value of the largest magnitude to about -8, and then takes the scale that fits its integers best.
func fitQ4(block *[blockValues]float32) (scale float32, levels [blockValues]int8) {
	low, high := slices.Min(block[:]), slices.Max(block[:])
	peak := low
	if high > -low {
		peak = high
	}
	if peak == 0 {
		return 0, levels
	}
	var best float32
	for _, peakLevel := range [...]float32{-8, -7.4, -8.6} {
		var tried [blockValues]int8
		var dot float32
		var squares int32
		inverse := peakLevel / peak
		for i, v := range block {
			level := min(max(int32(v*inverse+8.5), 0), 15) - 8
			tried[i] = int8(level)
			dot += v * float32(level)
			squares += level * level
		}
		// The squared error is the block's own sum of squares less this.
		if explained := dot * dot / float32(squares); explained > best {
			best, scale, levels = explained, dot/float32(squares), tried
		}
	}
	return scale, levels
}

// half returns the IEEE 754 half-precision number nearest to v, which is not negative.
func half(v float64) uint16 {
	const fractionBits, minExponent, largest = 10, -14, 65504
	exponent := max(math.Ilogb(min(v, largest)), minExponent)
	// The significand's leading 1, if it has one, carries into the exponent field.
	significand := math.RoundToEven(math.Ldexp(min(v, largest), fractionBits-exponent))
	return uint16((exponent-minExponent)<<fractionBits + int(significand))
}
