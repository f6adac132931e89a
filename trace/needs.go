package trace

import (
	"fmt"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/input/units"
)

var (
	resourcesColumn = table.Column{Name: "resources", Family: true}
	labelsColumn    = table.Column{Name: "labels", Family: true}
)

// The columns that give [cluster.Needs]. They follow its own in every table of work.
const (
	needsResources = iota
	needsGPU
	needsGPUModels
	needsWhere
)

var needsColumns = []table.Column{
	needsResources: resourcesColumn,
	needsGPU:       {Name: "gpu", Aliases: []string{"gpus"}},
	needsGPUModels: {Name: "gpu_models", Aliases: []string{"gpu_model", "gpu_type"}},
	needsWhere:     {Name: "where", Family: true},
}

// needsReader lets the rows whose cells are the same share one [cluster.Needs].
type needsReader struct {
	rows *table.Reader
	// first is where needsColumns begin, and present lists those that the table has.
	first   int
	present []int
	known   map[string]*cluster.Needs
}

func newNeedsReader(r *table.Reader, first int) *needsReader {
	n := &needsReader{rows: r, first: first, known: map[string]*cluster.Needs{}}
	for col := first; col < first+len(needsColumns); col++ {
		if r.Has(col) {
			n.present = append(n.present, col)
		}
		for _, member := range r.Members(col) {
			n.present = append(n.present, member.Col)
		}
	}
	return n
}

// read returns nil for a row that asks nothing.
func (n *needsReader) read() *cluster.Needs {
	if len(n.present) == 0 {
		return nil
	}
	var cells strings.Builder
	for _, col := range n.present {
		cells.WriteString(n.rows.Text(col))
		cells.WriteByte(0)
	}
	needs, known := n.known[cells.String()]
	if !known {
		needs = n.parse()
		n.known[cells.String()] = needs
	}
	return needs
}

func (n *needsReader) parse() *cluster.Needs {
	r, gpu, models := n.rows, n.first+needsGPU, n.first+needsGPUModels
	needs := &cluster.Needs{Named: readAmounts(r, n.first+needsResources), Where: readLabels(r, n.first+needsWhere)}
	if !r.Empty(gpu) {
		needs.GPU = table.Parse(r, gpu, parseAmount)
	}
	if err := needs.Validate(); err != nil {
		r.Fail(gpu, "%w", err)
	}
	needs.GPUModels = splitModels(r.Text(models))
	if err := needs.Validate(); err != nil {
		r.Fail(models, "%w", err)
	}
	if needs.GPU == 0 && len(needs.Named) == 0 && len(needs.Where) == 0 {
		return nil
	}
	return needs
}

// splitModels does not split at spaces, since names such as "Tesla T4" have them.
func splitModels(list string) (models []string) {
	for model := range strings.FieldsFuncSeq(list, func(c rune) bool { return strings.ContainsRune("|,;", c) }) {
		if model = strings.TrimSpace(model); model != "" {
			models = append(models, model)
		}
	}
	return models
}

// readAmounts leaves out what is empty or 0.
func readAmounts(r *table.Reader, family int) (amounts cluster.Amounts) {
	for _, member := range r.Members(family) {
		named := cluster.Amount{Name: member.Name}
		if !r.Empty(member.Col) {
			named.Amount = table.Parse(r, member.Col, parseAmount)
		}
		if err := (&cluster.Needs{Named: cluster.Amounts{named}}).Validate(); err != nil {
			r.Fail(member.Col, "%w", err)
		}
		if named.Amount > 0 {
			amounts = append(amounts, named)
		}
	}
	return amounts
}

// parseAmount reads a bare number as millionths.
func parseAmount(text string) (int64, error) {
	number, err := units.Number(text)
	if err != nil {
		return 0, err
	}
	amount, err := units.Cores(text) // which are exact millionths too
	if err == nil && amount == 0 && number > 0 {
		err = fmt.Errorf("%.60q is less than a millionth, the least that is counted", text)
	}
	return amount, err
}

// readLabels leaves out empty cells.
func readLabels(r *table.Reader, family int) (labels cluster.Labels) {
	for _, member := range r.Members(family) {
		if value := r.Text(member.Col); value != "" {
			if labels == nil {
				labels = cluster.Labels{}
			}
			labels[member.Name] = value
		}
	}
	return labels
}
