package trace

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

// The fields of Azure's vmtable.csv that are read, from 0.
const (
	azureCreated = 3
	azureDeleted = 4
	azureCores   = 9
	azureMemory  = 10
	azureFields  = 11
)

// azureRow matches the start of that table, which has no header: three hashes and two times.
var azureRow = regexp.MustCompile(`^\s*(?:[\w+/=]{20,},){3}\d+,\d+,`)

func (f *requestRows) readAzure(file source.File) error {
	seen, number, instant := idSet{}, 0, 0
	for line := range strings.Lines(file.Text) {
		number++
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		request, err := azureRequest(line)
		switch {
		case err != nil:
		case request.Finish == request.Start:
			instant++
		default:
			err = f.addLogged(request, seen)
		}
		if err != nil {
			return fault.At(file.Name, number, "%w", err)
		}
	}
	if instant > 0 {
		f.warnings = []string{fmt.Sprintf("%s: %d VMs were deleted when they were created, and are left out", file.Name, instant)}
	}
	return nil
}

func azureRequest(line string) (workload.Request, error) {
	fields := strings.Split(line, ",")
	if len(fields) != azureFields {
		return workload.Request{}, fmt.Errorf("the row has %d fields, and one in Azure's table of VMs has %d", len(fields), azureFields)
	}
	start, startErr := units.Duration(fields[azureCreated])
	finish, finishErr := units.Duration(fields[azureDeleted])
	cpu, cpuErr := units.Cores(fields[azureCores])
	memory, memoryErr := units.Bytes(fields[azureMemory])
	err := cmp.Or(startErr, finishErr, cpuErr, memoryErr)
	if err == nil && finish < start {
		err = errors.New("the VM is deleted before it is created")
	}
	return workload.Request{ID: fields[0], Start: start, Finish: finish, Size: cluster.Resources{cpu, memory}}, err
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
