package trace

import (
	"errors"
	"regexp"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

// The columns of Azure's vmtable.csv that are read.
const (
	azureID      = 0
	azureCreated = 3
	azureDeleted = 4
	azureCores   = 9
	azureMemory  = 10
)

// azureColumns has the names of Azure's schema, which some copies put in a header.
var azureColumns = []table.Column{
	azureID: {Name: "vm id", Required: true}, {Name: "subscription id"}, {Name: "deployment id"},
	azureCreated: {Name: "vm created", Aliases: []string{"timestamp vm created"}, Required: true},
	azureDeleted: {Name: "vm deleted", Aliases: []string{"timestamp vm deleted"}, Required: true},
	{Name: "max cpu"}, {Name: "avg cpu"}, {Name: "p95 max cpu"}, {Name: "vm category"},
	azureCores:  {Name: "vm core count", Aliases: []string{"vm core count bucket", "vm virtual core count", "vm virtual core count bucket"}, Required: true},
	azureMemory: {Name: "vm memory", Aliases: []string{"vm memory bucket", "vm memory gb", "vm memory gb bucket"}, Required: true},
}

var (
	// azureRow matches the start of that table as it is published: three hashes and two times.
	azureRow    = regexp.MustCompile(`^(?:sep=.\r?\n)?\s*(?:[" ]*[\w+/=]{20,}[" ]*([,;\t|])){3}(?:[" ]*\d[\d.]*[" ]*[,;\t|]){2}`)
	azureHeader = regexp.MustCompile(`^(?i)[^\n]*vm[ _]?created[^\n]*vm[ _]?deleted[^\n]*core[ _]?count`)
)

func isAzure(file source.File) bool {
	return azureRow.MatchString(file.Text) || azureHeader.MatchString(file.Text)
}

func openAzure(file source.File) (*table.Reader, error) {
	if match := azureRow.FindStringSubmatch(file.Text); match != nil {
		return table.NewHeadless(file, match[1][0], azureColumns...)
	}
	return table.New(file, azureColumns...)
}

// bucket reads the top bucket of 2019's table as the size that Azure's own analysis gives it.
func bucket(parse func(string) (int64, error), top, size string) func(string) (int64, error) {
	return func(text string) (int64, error) {
		if text == top {
			text = size
		}
		return parse(text)
	}
}

func (f *requestRows) readAzure(file source.File) error {
	r, err := openAzure(file)
	if err != nil {
		return err
	}
	seen, instant := idSet{}, 0
	cores, memory := bucket(units.Cores, ">24", "30"), bucket(units.Memory, ">64", "70")
	for r.Next() {
		request := workload.Request{
			ID: r.Text(azureID), Start: r.Duration(azureCreated), Finish: r.Duration(azureDeleted),
			Size: cluster.Resources{table.Parse(r, azureCores, cores), table.Parse(r, azureMemory, memory)},
		}
		if request.Finish < request.Start {
			r.Fail(azureDeleted, "the VM is deleted before it is created")
		} else if request.Finish == request.Start {
			instant++
		} else if err := f.addLogged(request, seen); err != nil {
			r.Fail(azureID, "%w", err)
		}
	}
	f.warnings = append(r.Ignored(), ofFile(file.Name, counted(nil, instant, "VMs were deleted when they were created, and are left out"))...)
	return r.Err()
}

// readSWF makes each job a request for its processors, from when it was submitted.
func (f *requestRows) readSWF(file source.File) error {
	log, warnings, err := readSWF(file)
	if err != nil {
		return err
	}
	f.warnings = warnings
	seen := make(idSet, len(log.jobs))
	for _, job := range log.jobs {
		if err := f.addLogged(workload.Request{ID: job.ID, Start: job.Submit, Finish: job.Submit + job.Runtime, Size: job.Size}, seen); err != nil {
			return fault.Inputf("%s: job %.60s: %w", file.Name, job.ID, err)
		}
	}
	return nil
}

// addLogged adds a request from a log, which gives no weights.
func (f *requestRows) addLogged(request workload.Request, seen idSet) error {
	switch {
	case request.ID == "" || !seen.add(request.ID):
		return errors.New("the id is empty or repeated")
	case !request.Size.Within(largestSize):
		return errors.New("the size is above the limit of 100,000 cores and 8 PiB")
	case request.Finish <= request.Start:
		return errors.New("it lasts less than a nanosecond")
	}
	return f.addUnweighted(request, "")
}
