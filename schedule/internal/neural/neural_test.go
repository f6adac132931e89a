package neural

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func noise(random *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

func TestLayersByHand(t *testing.T) {
	image := []float32{1, 2, 3, 4, 5, 6, 7, 8, 9}
	for name, c := range map[string]struct {
		net           *Net
		weights, want []float32
	}{
		"convolve": {New(Shape{1, 3, 3}).Convolve(1, 2, 2, 1), []float32{1, 0, 0, 10, 100}, []float32{151, 162, 184, 195}},
		"pool":     {New(Shape{1, 3, 3}).Pool(1, 3), nil, []float32{2, 5, 8}},
		"batch":    {New(Shape{3, 1, 1}).Dense(1).Rectify(), []float32{1, 1, 1, -14}, []float32{0, 1, 4}},
	} {
		got := c.net.Forward(c.weights, image)
		if !slices.EqualFunc(got, c.want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	in := Shape{2, 20, 6}
	for _, batch := range []int{1, 7} { // 7 is wider than serialColumns.
		random := rand.New(rand.NewPCG(1, uint64(batch)))
		net := New(in).Convolve(3, 2, 2, 2).Rectify().Pool(2, 1).Convolve(4, 2, 2, 1).Rectify().Pool(2, 2).Dense(2)
		weights, images, dOut := net.Initial(random), noise(random, batch*in.Size()), noise(random, batch*2)
		figure := func(i int, shift float32) (sum float64) {
			moved := slices.Clone(weights)
			moved[i] += shift
			for j, v := range net.Forward(moved, images) {
				sum += float64(v) * float64(dOut[j])
			}
			return sum
		}
		gradient := make([]float32, net.Weights())
		net.Forward(weights, images)
		net.Backward(weights, gradient, dOut)
		for i, got := range gradient {
			// A rectifier may switch on one side, so the slope of either side will do.
			const h = 1e-3
			left, right := (figure(i, 0)-figure(i, -h))/h, (figure(i, h)-figure(i, 0))/h
			if g := float64(got); g < min(left, right)-3e-3 || g > max(left, right)+3e-3 {
				t.Errorf("batch %d, weight %d: gradient %v, slopes %v and %v", batch, i, got, left, right)
			}
		}
	}
}

func TestAdamFindsThePeak(t *testing.T) {
	var adam Adam
	w := []float32{0, 0}
	for range 1000 {
		adam.Climb(w, []float32{3 - w[0], 100 * (-2 - w[1])}, 0.05)
	}
	if math.Hypot(float64(w[0]-3), float64(w[1]+2)) > 1e-3 {
		t.Errorf("ended at %v, want [3 -2]", w)
	}
}
