package gguf

import (
	"math"
	"slices"
)

// Q8_0 is llama.cpp's 8-bit quantisation of weights. Each block is a half-precision scale, then 32 signed bytes to
// multiply by it.
const (
	blockValues = 32
	blockBytes  = 2 + blockValues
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

// half returns the IEEE 754 half-precision number nearest to v, which is not negative.
func half(v float64) uint16 {
	const fractionBits, minExponent, largest = 10, -14, 65504
	exponent := max(math.Ilogb(min(v, largest)), minExponent)
	// The significand's leading 1, if it has one, carries into the exponent field.
	significand := math.RoundToEven(math.Ldexp(min(v, largest), fractionBits-exponent))
	return uint16((exponent-minExponent)<<fractionBits + int(significand))
}
