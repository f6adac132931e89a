package trace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func savedTable(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "in.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustRequests(t *testing.T, path string, options RequestOptions) RequestFile {
	t.Helper()
	file, _, err := Requests(path, options)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestSharesAddUpExactly(t *testing.T) {
	for _, shares := range []string{"0.1 0.2 0.7", "1/3 1/3 1/3", "25% 1/4 0.5", "0.123456789 0.876543211", "0.30000000000000004 0.7", "0.57 0.29 0.14"} {
		text := "id,start,finish,capacity\n"
		for i, share := range strings.Fields(shares) {
			text += string(rune('a'+i)) + ",0,1," + share + "\n"
		}
		left := Machines(1)[0].Size[cluster.CPU]
		for _, q := range mustRequests(t, savedTable(t, text), RequestOptions{}).Requests {
			left -= q.Size[cluster.CPU]
		}
		if left != 0 {
			t.Errorf("%s leaves %d", shares, left)
		}
	}
}

func TestRequestTimesComeBackAsWritten(t *testing.T) {
	for _, c := range []struct {
		rows, start, finish string
		weight              float64
	}{
		{"start,finish\na,1,2.5,4", "2.5", "4", 1.5},
		{"start,duration\na,1,-5,2m", "-5", "115", 120},
		{"start (ms),finish (ms)\na,1,1700000000000,1700000000250", "1700000000000", "1700000000250", 250},
		{"start,finish\na,1,3,7\nb,1,1700000000000,1700000000001", "3", "7", 4},
		{"start,finish\na,1,0,1e15", "0", "1000000000000000", 1e15},
		{"start,finish\na,1,2026-03-29T01:00:00+01:00,2026-03-29T04:00:00+02:00", "2026-03-29T01:00:00+01:00", "2026-03-29T03:00:00+01:00", 2},
		{"start,duration\na,1,2026-03-01 09:00,1800", "2026-03-01T09:00:00Z", "2026-03-01T09:30:00Z", 0.5},
	} {
		file := mustRequests(t, savedTable(t, "id,capacity,"+c.rows), RequestOptions{})
		q := file.Requests[0]
		if start, finish := file.Clock.Format(q.Start), file.Clock.Format(q.Finish); start != c.start || finish != c.finish || q.Weight != c.weight {
			t.Errorf("%q: from %s to %s, weight %g", c.rows, start, finish, q.Weight)
		}
	}
}

func TestRequestTermsAndPrices(t *testing.T) {
	path := savedTable(t, "id,start,duration,cpu,memory,type,weight,max_delay,booked,promised,host\n"+
		"own,100,2h,2,4,,7,5m,40,yes,\ntyped,0,2h,2,4,GPU,,,,,h1\nsized,0,2h,2,4,,,,,no,\nrest,0,30m,4,512MiB,,,,,,\n")
	file := mustRequests(t, path, RequestOptions{
		Prices: map[string]float64{"cpu": 3, "memory": 2}, Per: time.Hour,
		PriceFile: savedTable(t, "type,cpu,memory,price\ngpu,,,50\n,2,4,10\n"),
	})
	for i, want := range []float64{7, 100, 20, 6.5} {
		if q := file.Requests[i]; q.Weight != want || q.Promised != (i < 2) {
			t.Errorf("got %+v, want weight %g", q, want)
		}
	}
	if q := file.Requests[0]; q.MaxDelay != 5*time.Minute || q.Booked() != 40*time.Second || file.Priced != 3 || file.Requests[1].Host != "h1" {
		t.Errorf("got %+v", file)
	}
	if _, _, err := Requests(path, RequestOptions{PriceFile: savedTable(t, "type,price\ngpu,1\n")}); err == nil || !strings.Contains(err.Error(), "no price for 2 cores with 4 GiB") {
		t.Errorf("an unlisted size gave %v", err)
	}
}

var badRequests = map[string]string{
	"id,start,finish,cpu\na,5,3,1":                     "not after the start",
	"id,start,finish,cpu\na,1,3,-1":                    "negative",
	"id,start,finish,cpu\na,1,3,1\na,1,3,1":            "also on line 2",
	"id,start,finish,cpu,weight\na,1,3,1,NaN":          "not a number",
	"id,start,finish,cpu,weight\na,1,3,1,-1":           "not from 0",
	"id,start,finish,cpu\na,1,1e16,1":                  "beyond the limit",
	"id,start,finish,cpu\na,1.5,2,1\nb,1,1e13,1":       "bare whole number",
	"id,start,finish,cpu\nb,1,1e13,1\na,1.5,2,1":       "not a whole number",
	"id,start,finish,cpu\na,1,2026-01-01,1":            "only one is a date",
	"id,start,finish,duration,cpu\na,1,3,5,1":          "not the time from start to finish",
	"id,start,duration,cpu\na,1,-2,1":                  "negative",
	"id,start,duration,cpu\na,2199-01-01,9000w,1":      "after 2262",
	"id,start,finish,capacity\na,1,3,1/0":              "not a share",
	"id,start,finish,capacity,cpu\na,1,3,1,1":          "keep one kind",
	"id,start,finish,cpu,booked\na,1,3,1,2":            "after the start",
	"id,start,finish,cpu,promised\na,1,3,1,maybe":      "neither yes nor no",
	"id,start,finish,cpu,promised,host\na,1,3,1,no,h0": "only a promised request",
}

func TestBadRequests(t *testing.T) {
	for text, want := range badRequests {
		if _, _, err := Requests(savedTable(t, text), RequestOptions{}); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestPublicRequests(t *testing.T) {
	for path, want := range map[string][2]int64{ // rows, and cores or for the log core seconds
		"data/vm-requests/Huawei-East-1-lt.csv.gz":       {116313, 230982},
		"data/vm-requests/azure2017-vmtable-head.csv.gz": {10, 38},
		"data/swf/lublin_256.swf.gz":                     {10000, 2092781168},
	} {
		file := mustRequests(t, testenv.Shared(t, path), RequestOptions{})
		var cores, memory, seconds, weight int64
		for _, q := range file.Requests {
			cores, memory = cores+q.Size[cluster.CPU]/cluster.Core, memory+q.Size[cluster.Memory]/cluster.GiB
			seconds, weight = seconds+int64(q.Duration().Seconds()), weight+int64(q.Weight)
		}
		if strings.Contains(path, "swf") {
			cores = weight
		}
		if got := [2]int64{int64(len(file.Requests)), cores}; got != want || strings.Contains(path, "Huawei") && (memory != 484351 || seconds != 1999651933) {
			t.Errorf("%s: got %v, %d GiB and %d s", path, got, memory, seconds)
		}
	}
}

func TestHosts(t *testing.T) {
	hosts, _, err := Hosts(savedTable(t, "ID;Cores;Memory (MiB);Storage\na;0,5;512;unlimited\nb;8;1024;0\n"))
	if err != nil || hosts[0].Size != (cluster.Resources{cluster.Core / 2, 512 * cluster.MiB}) || hosts[1].Capacity()[cluster.Storage] >= cluster.KiB {
		t.Errorf("got %+v, %v", hosts, err)
	}
	for rows, want := range map[string]string{"": "no hosts", "a,0,1": "some CPU", "a,1,1\na,1,1": "also on line 2", "a,1e6,1": "above the limit"} {
		if _, _, err := Hosts(savedTable(t, "id,cpu,memory\n"+rows)); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", rows, err, want)
		}
	}
}

func FuzzRequestsAndHosts(f *testing.F) {
	for text := range badRequests {
		f.Add(text)
	}
	f.Add("id,start,duration,cpu,memory,max_delay,booked\na,2026-01-01,1h,1,2,5m,2025-01-01\n")
	f.Add(strings.Repeat(strings.Repeat("a", 20)+",", 3) + "0,300,1,1,1,x,1,1.75\n")
	f.Add("id,start,finish,cpu,memory,gpu,gpu_models,resources.licence,where.rack,labels.app\na,0,8,2,16,0.5,T4|A100,1,r1,db\n")
	f.Add("id,cpu,memory,gpus,gpu_model,resources.licence,labels.rack,maintenance\nh,8,32,2,T4,1,r1,yes\n")
	f.Add("name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time\np,4000,8192,1,460,T4|V100,0,60\n")
	f.Add("sn,cpu_milli,memory_mib,gpu,model\nn,64000,262144,2,P100\n")
	f.Fuzz(func(t *testing.T, text string) {
		path := savedTable(t, text)
		file, _, err := Requests(path, RequestOptions{})
		if err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		}
		for _, q := range file.Requests {
			if q.Duration() <= 0 || q.Finish+q.MaxDelay <= q.Start || q.Lead < 0 || !(q.Weight >= 0) || !(cluster.Resources{}).Within(q.Size) || file.Clock.Format(q.Start) == "" {
				t.Fatalf("accepted %+v", q)
			}
		}
		if hosts, _, err := Hosts(path); err == nil {
			if err := (&cluster.Snapshot{Hosts: hosts}).Validate(); err != nil {
				t.Fatal(err)
			}
		}
	})
}
