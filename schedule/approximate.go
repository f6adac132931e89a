package schedule

import "math"

// log2 is within 0.01 of the logarithm and several times faster.
func log2(x float32) float32 {
	bits := math.Float32bits(x)
	m := math.Float32frombits(bits&0x7fffff | 0x3f800000)
	return float32(int32(bits>>23)-128) + (-0.34484843*m+2.02466578)*m - 0.67487759
}

// exp2 is within 0.3 % of the power of two, for exponents that it holds to ±60, and exact for whole ones.
func exp2(x float32) float32 {
	const limit = 60
	x = min(max(x, -limit), limit)
	whole := int32(x+limit) - limit
	part := x - float32(whole)
	return math.Float32frombits(uint32(whole+127)<<23) * (1 + part*(0.66+0.34*part))
}
