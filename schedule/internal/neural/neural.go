// Package neural holds small float32 convolutional networks, and Adam to train them.
//
// A batch of images is laid out by channel, then image, row and column, so that a
// convolution of the whole batch is one matrix product with long rows.
package neural

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Shape is the size of one image.
type Shape struct{ Channels, Rows, Columns int }

// Size returns how many values an image has.
func (s Shape) Size() int { return s.Channels * s.Rows * s.Columns }

// layer is one stage of a network. The slices that it returns are its own.
type layer interface {
	forward(weights, in []float32) []float32
	// backward follows forward. It adds to gradient and, if asked, returns the input's.
	backward(weights, gradient, dOut []float32, wantInput bool) []float32
}

// stage is a layer and its part of the weights, which ends with its biases.
type stage struct {
	layer
	from, biases, to, fanIn int
}

// Net is a chain of layers with their scratch space, for one goroutine. The weights
// are the caller's, so several nets can share them.
type Net struct {
	stages  []stage
	out     Shape
	weights int
}

// New returns a network of no layers over images of a shape.
func New(in Shape) *Net { return &Net{out: in} }

func (n *Net) add(l layer, out Shape, fanIn, units int) *Net {
	biases := n.weights + fanIn*units
	n.stages = append(n.stages, stage{l, n.weights, biases, biases + units, fanIn})
	n.out, n.weights = out, biases+units
	return n
}

// Convolve adds a convolution without padding.
func (n *Net) Convolve(filters, rows, columns, stride int) *Net {
	w := newWindows(n.out, rows, columns, stride, stride)
	c := &convolution{windows: w, channels: n.out.Channels, filters: filters}
	return n.add(c, Shape{filters, w.rows, w.columns}, n.out.Channels*rows*columns, filters)
}

// Dense adds a fully connected layer, which is a convolution as large as its input.
func (n *Net) Dense(units int) *Net { return n.Convolve(units, n.out.Rows, n.out.Columns, 1) }

// Pool adds a layer that takes the mean of each block.
func (n *Net) Pool(rows, columns int) *Net {
	w := newWindows(n.out, rows, columns, rows, columns)
	return n.add(&pooling{windows: w}, Shape{n.out.Channels, w.rows, w.columns}, 0, 0)
}

// Rectify adds a layer that turns negative values to 0.
func (n *Net) Rectify() *Net { return n.add(new(rectifier), n.out, 0, 0) }

// Weights returns how many weights the network has.
func (n *Net) Weights() int { return n.weights }

// Initial draws weights that keep the scale of values through rectifiers (He et al., 2015).
func (n *Net) Initial(random *rand.Rand) []float32 {
	weights := make([]float32, n.weights)
	for _, s := range n.stages {
		for i := s.from; i < s.biases; i++ {
			weights[i] = float32(random.NormFloat64() * math.Sqrt(2/float64(s.fanIn)))
		}
	}
	return weights
}

// Forward returns the outputs for a batch. They last until the next call.
func (n *Net) Forward(weights, images []float32) []float32 {
	for _, s := range n.stages {
		images = s.forward(weights[s.from:s.to], images)
	}
	return images
}

// Backward takes a figure's gradient by the outputs of the last Forward, and adds
// its gradient by the weights to gradient.
func (n *Net) Backward(weights, gradient, dOut []float32) {
	for i, s := range slices.Backward(n.stages) {
		dOut = s.backward(weights[s.from:s.to], gradient[s.from:s.to], dOut, i > 0)
	}
}

// Zeros returns n zeros, in buffer if they fit.
func Zeros(buffer []float32, n int) []float32 {
	buffer = resize(buffer, n)
	clear(buffer)
	return buffer
}

func resize(buffer []float32, n int) []float32 { return slices.Grow(buffer[:0], n)[:n] }

// Adam is the optimiser of Kingma and Ba (2015). The zero value is ready.
type Adam struct {
	mean, square []float64
	steps        float64
}

// Climb moves the weights up a gradient, each by about rate at most.
func (a *Adam) Climb(weights, gradient []float32, rate float64) {
	// These are the paper's defaults.
	const keepMean, keepSquare, tiny = 0.9, 0.999, 1e-8
	if a.steps++; a.mean == nil {
		a.mean, a.square = make([]float64, len(weights)), make([]float64, len(weights))
	}
	meanBias, squareBias := 1-math.Pow(keepMean, a.steps), 1-math.Pow(keepSquare, a.steps)
	for i := range weights {
		g := float64(gradient[i])
		a.mean[i] += (1 - keepMean) * (g - a.mean[i])
		a.square[i] += (1 - keepSquare) * (g*g - a.square[i])
		weights[i] += float32(rate * a.mean[i] / meanBias / (math.Sqrt(a.square[i]/squareBias) + tiny))
	}
}
