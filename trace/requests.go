package trace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

// The columns of a table of requests.
const (
	requestID = iota
	requestStart
	requestFinish
	requestDuration
	requestCapacity
	requestCPU
	requestMemory
	requestStorage
	requestWeight
	requestType
	requestMaxDelay
	requestBooked
	requestPromised
	requestHost
	requestUser
	requestPrice
	requestEta
	requestLabels
	requestNeeds
)

var typeColumn = table.Column{Name: "type", Aliases: []string{"flavor", "flavour", "instance_type", "vm_type"}, Everyday: true} //nolint:misspell // OpenStack's spelling

// The aliases vmid, at and lt are the Huawei table's.
var requestColumns = slices.Concat([]table.Column{
	requestID:       {Name: "id", Aliases: []string{"request_id", "booking_id", "vm_id"}, Required: true},
	requestStart:    {Name: "start", Aliases: []string{"start_time", "start_date", "begin", "at"}, Required: true, Instant: true},
	requestFinish:   {Name: "finish", Aliases: []string{"finish_time", "end", "end_time", "end_date"}, Everyday: true},
	requestDuration: {Name: "duration", Aliases: []string{"lifetime", "lt"}, Everyday: true},
	requestCapacity: {Name: "capacity", Aliases: []string{"share"}, Everyday: true},
	requestCPU:      cpuColumn,
	requestMemory:   memoryColumn,
	requestStorage:  storageColumn,
	requestWeight:   {Name: "weight", Aliases: []string{"profit", "revenue"}},
	requestType:     typeColumn,
	requestMaxDelay: {Name: "max_delay"},
	requestBooked:   {Name: "booked", Aliases: []string{"booked_at"}},
	requestPromised: {Name: "promised"},
	requestHost:     {Name: "host", Aliases: []string{"host_id", "hostname", "machine"}, Everyday: true},
	requestUser:     {Name: "user", Aliases: []string{"user_id", "user_name"}, Everyday: true},
	requestPrice:    {Name: "price", Everyday: true},
	requestEta:      {Name: "eta", Everyday: true},
	requestLabels:   labelsColumn,
}, needsColumns, unhonouredOfRequests)

// maxWeight keeps the sum of all weights finite, and each whole one exact.
const maxWeight = 1e15

// mostReserved is the most rows for which room is set aside, since empty lines count as rows too.
const mostReserved = 1 << 21

// RequestOptions says what a request with no weight earns: its price for as long
// as it lasts. With no prices, a whole machine, or else a core, costs 1.
type RequestOptions struct {
	// Prices gives the price of a core ("cpu"), of a GiB ("memory", "storage"), or
	// of a whole machine ("capacity").
	Prices map[string]float64
	// PriceFile is a table with the column price, and either type or cpu and
	// memory. What it does not list falls back on Prices.
	PriceFile string
	// Per is the time that a price pays for. Zero means an hour where the file has
	// dates, and otherwise one of its units of time.
	Per time.Duration
	// Forever lets requests lack times. Without the column start all start at 0, and one with no finish
	// outlasts all that have one.
	Forever bool
}

// forever stands for the finish of such a request, until the file has been read.
const forever = math.MaxInt64

// RequestFile is the requests of a file, in the order of its rows.
type RequestFile struct {
	Requests []workload.Request
	// Shares says that each size is a share of one of [Machines], held as CPU.
	Shares bool
	// Priced counts the requests that had no weight of their own.
	Priced int
	Clock  Clock
}

// Requests reads reservations, and returns them with warnings.
//
// The file is an SWF log (.swf, packed or not), Azure's table of VMs, Alibaba's of pods, or a table
// with the columns id, start, finish or duration, and either capacity (a share of
// one machine: 0.25, 25% or 1/4) or cpu, memory and storage. These are optional:
// weight, type, max_delay, booked, promised (yes or no), host, which makes a promise
// of that host, and for placement user, price and eta; and resources.NAME, gpu, gpu_models,
// where.NAME and labels.NAME. Huawei's table of VMs is such a table.
func Requests(path string, options RequestOptions) (RequestFile, []string, error) {
	prices, warnings, err := newPriceList(options)
	if err != nil {
		return RequestFile{}, nil, err
	}
	rows := &requestRows{prices: prices, forever: options.Forever}
	if err := rows.read(path); err != nil {
		return RequestFile{}, nil, err
	}
	if len(rows.Requests) == 0 {
		return RequestFile{}, nil, fault.Inputf("%s has no requests", source.Name(path))
	}
	rows.endForever()
	if err := rows.fillWeights(options.Per); err != nil {
		return RequestFile{}, nil, fault.Inputf("%s: %w", source.Name(path), err)
	}
	return rows.RequestFile, append(warnings, rows.warnings...), nil
}

// requestRows is a file that is being read.
type requestRows struct {
	RequestFile
	prices   *priceList
	forever  bool
	warnings []string
	// rated lists the requests whose Weight is still a price for one period.
	rated []int32
	// spelled says that some time so far was not a bare whole number.
	spelled bool
	// ticks says that each bare unit of time is held as a nanosecond.
	ticks bool
	// zoned says which columns the table knows to hold dates with zones.
	zoned [requestBooked + 1]bool
}

func (f *requestRows) read(path string) error {
	file, err := source.ReadTable(path)
	switch {
	case err != nil:
		return err
	case isSWF(file):
		return f.readSWF(file)
	case isAzure(file):
		return f.readAzure(file)
	case isAlibaba(file):
		return f.readPods(file)
	}
	columns := slices.Clone(requestColumns)
	columns[requestStart].Required = !f.forever
	r, err := table.New(file, columns...)
	if err != nil {
		return err
	}
	return f.readTable(r)
}

func (f *requestRows) checkHeader(r *table.Reader) error {
	sized := r.Has(requestCPU) || r.Has(requestMemory) || r.Has(requestStorage)
	var problem string
	switch {
	case r.Has(requestFinish) && !r.Has(requestStart):
		problem = `there is a column "finish", but no column "start"`
	case !r.Has(requestFinish) && !r.Has(requestDuration) && !f.forever:
		problem = `there is no column "finish" or "duration"`
	case sized && r.Has(requestCapacity):
		problem = `sizes are given both as "capacity" and as cpu, memory or storage: keep one kind`
	case !r.Has(requestCPU) && !r.Has(requestCapacity):
		problem = `there is no column "capacity" (a share of one machine) or "cpu"`
	default:
		return nil
	}
	return fault.At(r.Name(), r.Line(), "%s", strings.Join(append([]string{problem}, r.Ignored()...), "\n"))
}

func (f *requestRows) readTable(r *table.Reader) error {
	if err := f.checkHeader(r); err != nil {
		return err
	}
	f.Shares, f.warnings = r.Has(requestCapacity), r.Ignored()
	expected := min(r.Rows(), mostReserved)
	f.Requests = make([]workload.Request, 0, expected)
	seen := make(idSet, expected)
	needs, users := newNeedsReader(r, requestNeeds), spellings{}
	for r.Next() {
		request := workload.Request{ID: seen.read(r, requestID, "request"), Needs: needs.read(), Labels: readLabels(r, requestLabels)}
		f.readTimes(r, &request)
		if f.Shares {
			request.Size[cluster.CPU] = table.Parse(r, requestCapacity, parseCapacity)
		} else {
			request.Size = readSize(r, requestCPU)
		}
		readPromise(r, &request)
		readUser(r, &request, users)
		if r.Empty(requestWeight) {
			if err := f.addUnweighted(request, r.Text(requestType)); err != nil {
				r.Fail(requestWeight, "%w", err)
			}
			continue
		}
		request.Weight = readUpTo(r, requestWeight, maxWeight)
		f.Requests = append(f.Requests, request)
	}
	return r.Err()
}

// parseCapacity reads 0.25, 25% or 1/4 as a part of WholeMachine.
func parseCapacity(text string) (int64, error) {
	above, below, isFraction := strings.Cut(text, "/")
	share, err := units.Share(above)
	if isFraction {
		parts, partsErr := units.Int(below)
		if cmp.Or(err, partsErr) != nil || parts <= 0 {
			return 0, fmt.Errorf("%.60q is not a share: write it like 0.25, 25%% or 1/4", text)
		}
		share /= float64(parts)
	}
	if share > 10 {
		return 0, fmt.Errorf("%.60q is more than ten machines: write a share of one, like 0.25, 25%% or 1/4", text)
	}
	const floatError = 1e-3 // far above what the product can be off by, and far below one part
	return int64(math.Floor(share*float64(WholeMachine) + floatError)), err
}

func readPromise(r *table.Reader, request *workload.Request) {
	request.Host = r.Text(requestHost)
	request.Promised = readYes(r, requestPromised) || r.Empty(requestPromised) && request.Host != ""
	if !request.Promised && request.Host != "" {
		r.Fail(requestHost, "only a promised request can name its host: empty the cell, or set promised to yes")
	}
}

func readUser(r *table.Reader, request *workload.Request, users spellings) {
	request.User = users.read(r, requestUser)
	if !r.Empty(requestPrice) {
		request.Price = new(readUpTo(r, requestPrice, maxWeight))
	}
	if !r.Empty(requestEta) {
		request.Eta = new(readUpTo(r, requestEta, 1))
	}
}
