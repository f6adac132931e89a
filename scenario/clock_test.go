package scenario

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/sim"
)

// hourly returns a signal whose rows start at 00:00 on 4 March 2024.
func hourly(t *testing.T, values ...int) string {
	text := "time,value\n"
	for hour, value := range values {
		if value >= 0 {
			text += fmt.Sprintf("%s,%d\n", time.Date(2024, 3, 4, hour, 0, 0, 0, time.UTC).Format(time.RFC3339), value)
		}
	}
	return writeTable(t, text)
}

func TestEveryDatedFileIsOnOneClock(t *testing.T) {
	load := "vms: [{name: w, count: 1, cpu: 1, memory: 1}, {name: u, cpu: 1, memory: 1}]" +
		"\ntasks: " + writeTable(t, "id,submit,length\nt,2024-03-04T03:00:00+01:00,1") +
		"\nusage: " + writeTable(t, "time,vm,cpu\n1709521200,v,1") +
		"\njobs: " + writeTable(t, "id,submit,runtime,cpu,deadline\nj,2024-03-04 01:00,1,1,2024-03-04 07:00") +
		"\nreservations: " + writeTable(t, "id,start,duration,cpu\nr,2024-03-04 04:00,1h,1") +
		"\nfailures: " + writeTable(t, "host,time,duration\nh-0,2024-03-04 05:00,1") +
		"\nprice: " + hourly(t, 0, 1, 2, 3) + "\ncarbon: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23]"
	for start, zero := range map[string]time.Duration{"": time.Hour, "\nstart: 2024-03-04": 0, "\nstart: 2024-03-04T00:30:00Z": 30 * time.Minute} {
		s, err := loadStudy(t, oneHost+load+start)
		if err != nil {
			t.Fatal(err)
		}
		c := s.config
		for hour, got := range map[time.Duration]time.Duration{
			1: c.Batch.Jobs[0].Submit, 2: c.Tasks[0].Submit, 3: c.VMs[1].Usage.Times[0], 4: c.VMs[2].Usage.Times[0],
			5: c.Failures.Trace[0].At, 7: c.Batch.Jobs[0].Deadline,
		} {
			if got+zero != hour*time.Hour {
				t.Errorf("%q: what is dated %d:00 is at %s", start, hour, got)
			}
		}
		price, _ := c.Tariff.Price.At(2*time.Hour - zero)
		carbon, _ := c.Tariff.Carbon.At(2*time.Hour - zero)
		if price != 2 || carbon != 2 {
			t.Errorf("%q: at 2:00 the price is %g and the carbon %g", start, price, carbon)
		}
	}
}

func TestPricesOverTime(t *testing.T) {
	three := hourly(t, 1, 2, 4)
	gapped := hourly(t, append(append([]int{1, 1, 1, 1}, slices.Repeat([]int{-1}, 30)...), 1, 1, 1)...)
	usage := "vms: [{name: u, cpu: 1, memory: 1}]\nusage: {path: " + writeTable(t, "time,vm,cpu\n2024-03-04 01:00,v,1\n2024-03-04 02:00,v,1")
	// The host draws 1 kW, so the cost is the sum of each hour's price.
	for text, want := range map[string]any{
		"duration: 3h\nprice: " + three:                                                   7.0,
		"duration: 4h\nprice: " + three:                                                   "price.hold: true",
		"duration: 4h\npue: " + three:                                                     "pue.period",
		"duration: 4h\nprice: {hold: true, path: " + three + "}":                          11.0,
		"duration: 4h\nprice: {period: 3h, path: " + three + "}":                          8.0,
		"duration: 4h\nprice: {period: 2h, path: " + three + "}":                          "cannot repeat every 2h",
		"duration: 4h\nprice: {period: 3h, start: 2024-03-05 02:00, path: " + three + "}": 11.0,
		"duration: 1h\nstart: 2024-03-05\nprice: " + three:                                "start is outside",
		"duration: 9h\nprice: " + hourly(t, 1, -1, 2, 3):                                  22.0,
		"duration: 2h\nstart: 2025-01-01\nprice: " + hourly(t, 1, 3):                      6.0,
		"duration: 9h\nprice: " + hourly(t, 1, 1, 1, -1, 1, 1, 1):                         "ends 7h",
		"duration: 9h\nprice: " + gapped:                                                  "ends 4h",
		"duration: 1h\nprice: " + three + "\ncarbon: " + hourly(t, -1, 1, 1):              2.0,
		usage + "}\nprice: " + three:                                                      6.0,
		usage + "}\nprice: " + hourly(t, 1, 2) + "\nstart: 2024-03-04":                    5.0,
		usage + ", start: 2024-03-04 01:00}\nprice: " + three + "\nstart: 2024-03-04":     3.0,
		usage + "}\nprice: {start: 2024-03-04 02:00, path: " + three + "}":                "ends 1h",
		usage + "}\njobs: " + writeTable(t, "id,submit,runtime,cpu\nj,2026-01-01,1,1"):    "over a year",
		usage + "}\nfailures: " + writeTable(t, "host,time,duration\nh-0,2020-01-01,1h"):  "every failure is over",
		usage + "}\nstart: 2024-03-05":                                                    "before the start of the run",
		usage + "}\nstart: 2024-03-01\nduration: 1d":                                      "after the end of the run",
	} {
		var result sim.Result
		s, err := loadStudy(t, oneHost+text+"\npolicy: none")
		if err == nil {
			result, err = sim.Run(t.Context(), s.config)
		}
		if cost, ok := want.(float64); ok && (err != nil || math.Abs(result.Cost-cost) > 1e-9) ||
			!ok && (!fault.IsInput(err) || !strings.Contains(err.Error(), want.(string))) {
			t.Errorf("%s\ngot %g, %v; want %v", text, result.Cost, err, want)
		}
	}
}

func TestARunMayLastAHundredYears(t *testing.T) {
	s, err := loadStudy(t, oneHost+"duration: 36500d\npolicy: none")
	if r := runStudy(t, s, err); math.Abs(r.EnergyKWh-36500*24) > 1e-3 {
		t.Errorf("got %g kWh", r.EnergyKWh)
	}
}
