package schedule

import (
	"math"
	"testing"
)

func TestApproximationsAreAsCloseAsTheySay(t *testing.T) {
	for x := -60.0; x <= 60; x += 1.0 / 64 {
		if power := math.Exp2(x); math.Abs(float64(exp2(float32(x)))/power-1) > 0.003 || math.Abs(float64(log2(float32(power)))-x) > 0.01 {
			t.Fatalf("at %v: %v and %v", x, exp2(float32(x)), log2(float32(power)))
		}
	}
}
