package consolidate

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

// selector picks the VM to take off an overloaded host, from a list that is never empty.
type selector func(f *fleet, vms []int) int

func leastMemory(f *fleet, vms []int) int {
	return slices.MinFunc(vms, func(x, y int) int { return cmp.Compare(f.vms[x].largest, f.vms[y].largest) })
}

func leastBusy(f *fleet, vms []int) int {
	return slices.MinFunc(vms, func(x, y int) int { return cmp.Compare(f.vms[x].share, f.vms[y].share) })
}

func randomSelector(seed uint64) selector {
	random := rand.New(rand.NewPCG(seed, 0))
	return func(_ *fleet, vms []int) int { return vms[random.IntN(len(vms))] }
}

// mostCorrelated picks the VM whose past the others explain best. A VM's R² on the
// rest is 1 - 1/d, where d is its entry on the diagonal of the inverse correlation
// matrix, so one inversion serves for all of them.
func mostCorrelated(f *fleet, vms []int) int {
	const (
		maxCondition = 1e9      // beyond it, some VMs are copies of others
		tie          = 1 + 1e-6 // two VMs alone always explain each other equally
	)
	varying, samples := varyingPasts(f, vms)
	if samples == nil {
		return leastMemory(f, vms)
	}
	var correlation, inverse mat.SymDense
	var factors mat.Cholesky
	stat.CorrelationMatrix(&correlation, samples.T(), nil)
	if !factors.Factorize(&correlation) || !(factors.Cond() < maxCondition) || factors.InverseTo(&inverse) != nil { //nolint:misspell // gonum's name
		return leastMemory(f, vms)
	}
	best := 0
	for i := range varying {
		if inverse.At(i, i) > inverse.At(best, best)*tie {
			best = i
		}
	}
	return varying[best]
}

// varyingPasts returns the VMs whose demand changed in the time that all were
// measured, and a row of samples for each. It returns nil if these are too few to regress.
func varyingPasts(f *fleet, vms []int) (varying []int, samples *mat.Dense) {
	n := historyLength
	for _, vm := range vms {
		n = min(n, len(f.snapshot.VMs[vm].History.CPU))
	}
	if n == 0 {
		return nil, nil
	}
	rows := make([]float64, n*len(vms))
	for _, vm := range vms {
		source, row := &f.snapshot.VMs[vm], rows[n*len(varying):][:n]
		readPast(row, source.History.CPU, source.MIPS())
		if slices.Min(row) < slices.Max(row) {
			varying = append(varying, vm)
		}
	}
	if len(varying) < 2 || len(varying) >= n {
		return nil, nil
	}
	return varying, mat.NewDense(len(varying), n, rows[:n*len(varying)])
}
