package neural

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

// windows lists where a kernel lies on the planes of a batch.
type windows struct {
	// plane is the size of one channel of one image, and rows and columns that of the result.
	plane, rows, columns int
	// cells holds each cell's offset from a window's corner, and corners the corners,
	// plane after plane.
	cells, corners []int
}

func newWindows(in Shape, rows, columns, down, across int) windows {
	w := windows{plane: in.Rows * in.Columns, rows: (in.Rows-rows)/down + 1, columns: (in.Columns-columns)/across + 1}
	for i := range rows * columns {
		w.cells = append(w.cells, i/columns*in.Columns+i%columns)
	}
	for i := range w.rows * w.columns {
		w.corners = append(w.corners, i/w.columns*down*in.Columns+i%w.columns*across)
	}
	return w
}

// over returns the corners within so many values, which are whole planes.
func (w *windows) over(values int) []int {
	each := w.rows * w.columns
	count := values / w.plane * each
	for len(w.corners) < count {
		w.corners = append(w.corners, w.corners[len(w.corners)-each]+w.plane)
	}
	return w.corners[:count]
}

// convolution copies each window into a column (im2col), and multiplies by its filters.
type convolution struct {
	windows
	channels, filters int
	// perChannel is how many values the last batch had in each channel.
	perChannel                  int
	patches, out, dPatches, dIn []float32
}

// serialColumns is the widest product that gonum computes without starting
// goroutines, which cost more than they save at this size.
const serialColumns = 192

func (c *convolution) forward(weights, in []float32) []float32 {
	c.perChannel = len(in) / c.channels
	corners := c.over(c.perChannel)
	k, n := c.channels*len(c.cells), len(corners)
	c.patches, c.out = resize(c.patches, k*n), resize(c.out, c.filters*n)
	for row := range k {
		from, to := in[c.start(row):], c.patches[row*n:][:n]
		for i, corner := range corners {
			to[i] = from[corner]
		}
	}
	for f, bias := range weights[c.filters*k:] {
		out := c.out[f*n:][:n]
		for i := range out {
			out[i] = bias
		}
	}
	for i := 0; i < n; i += serialColumns {
		blas32.Implementation().Sgemm(blas.NoTrans, blas.NoTrans, c.filters, min(serialColumns, n-i), k, 1, weights, k, c.patches[i:], n, 1, c.out[i:], n)
	}
	return c.out
}

// start returns the place in the input of the first value in a row of patches.
func (c *convolution) start(row int) int {
	return row/len(c.cells)*c.perChannel + c.cells[row%len(c.cells)]
}

func (c *convolution) backward(weights, gradient, dOut []float32, wantInput bool) []float32 {
	corners := c.over(c.perChannel)
	k, n := c.channels*len(c.cells), len(corners)
	blas32.Implementation().Sgemm(blas.NoTrans, blas.Trans, c.filters, k, n, 1, dOut, n, c.patches, n, 1, gradient, k)
	for f := range c.filters {
		var sum float32
		for _, d := range dOut[f*n:][:n] {
			sum += d
		}
		gradient[c.filters*k+f] += sum
	}
	if !wantInput {
		return nil
	}
	c.dPatches, c.dIn = Zeros(c.dPatches, k*n), Zeros(c.dIn, c.channels*c.perChannel)
	blas32.Implementation().Sgemm(blas.Trans, blas.NoTrans, k, n, c.filters, 1, weights, k, dOut, n, 1, c.dPatches, n)
	for row := range k {
		from, to := c.dPatches[row*n:][:n], c.dIn[c.start(row):]
		for i, corner := range corners {
			to[corner] += from[i]
		}
	}
	return c.dIn
}

type pooling struct {
	windows
	values   int
	out, dIn []float32
}

func (p *pooling) forward(_, in []float32) []float32 {
	corners, share := p.over(len(in)), 1/float32(len(p.cells))
	out := Zeros(p.out, len(corners))
	for _, cell := range p.cells {
		for i, corner := range corners {
			out[i] += share * in[corner+cell]
		}
	}
	p.values, p.out = len(in), out
	return out
}

func (p *pooling) backward(_, _, dOut []float32, _ bool) []float32 {
	corners, share := p.over(p.values), 1/float32(len(p.cells))
	p.dIn = Zeros(p.dIn, p.values)
	for _, cell := range p.cells {
		to := p.dIn[cell:]
		for i, corner := range corners {
			to[corner] = share * dOut[i]
		}
	}
	return p.dIn
}

type rectifier struct{ in, out, dIn []float32 }

func (r *rectifier) forward(_, in []float32) []float32 {
	r.in, r.out = in, resize(r.out, len(in))
	return r.gate(r.out, in)
}

func (r *rectifier) backward(_, _, dOut []float32, _ bool) []float32 {
	r.dIn = resize(r.dIn, len(dOut))
	return r.gate(r.dIn, dOut)
}

// gate copies the values where the input is not negative. It masks by the sign bit,
// as a branch here cannot be predicted.
func (r *rectifier) gate(to, from []float32) []float32 {
	for i, v := range r.in {
		to[i] = math.Float32frombits(math.Float32bits(from[i]) & (math.Float32bits(v)>>31 - 1))
	}
	return to
}

// AddScaled adds scale times the first len(sum) values to sum.
func AddScaled(sum []float32, scale float32, values []float32) {
	blas32.Implementation().Saxpy(len(sum), scale, values, 1, sum, 1)
}
