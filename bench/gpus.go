package main

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// gpuLists holds, for each of Alibaba's lists, the per cent allocated at 100 % and at the end: as
// published for FGD, and the target for best.
var gpuLists = []struct {
	name      string
	fgd, best [2]float64
}{
	{"default", [2]float64{95.23, 95.39}, [2]float64{96.0, 96.1}},
	{"gpuspec33", [2]float64{87.84, 94.55}, [2]float64{95.0, 95.6}},
	{"multigpu20", [2]float64{95.53, 95.65}, [2]float64{96.3, 96.4}},
	{"cpu100", [2]float64{95.21, 95.35}, [2]float64{96.0, 96.05}},
	{"gpushare40", [2]float64{93.96, 94.15}, [2]float64{94.6, 94.7}},
}

const (
	gpuNodes = "data/gpu/openb_node_list_gpu_node.csv.gz"
	// fleetGPUs is the thousandths of a GPU on those nodes.
	fleetGPUs = 6_212_000
)

// gpus follows the protocol of the FGD paper, and then tries pods that leave and a mix of other shapes.
func gpus(b *bench) {
	const seeds = 3
	for _, list := range gpuLists {
		var files []string
		for seed := range seeds {
			files = append(files, b.generate("gen_gpu_arrivals.py", fmt.Sprint(b.sharedFile("data/gpu/openb_pod_list_"+list.name+".csv.gz"), " ", b.sharedFile(gpuNodes), " --seed ", 42+seed)))
		}
		for _, policy := range []string{"random", "dot-product", "gpu-clustering", "gpu-packing", "best-fit", "fgd", "best"} {
			var mean [2]float64
			var cpu float64
			for _, file := range files {
				run := b.packGPUs(file, policy)
				mean[0], mean[1], cpu = mean[0]+run.atFull/seeds, mean[1]+run.placed/seeds, cpu+run.cpu/seeds
			}
			b.note(list.name+" "+policy, "%.2f / %.2f, %.1f CPU s", mean[0], mean[1], cpu)
			switch policy {
			case "fgd":
				b.atMost("  from the published", max(math.Abs(mean[0]-list.fgd[0]), math.Abs(mean[1]-list.fgd[1])), 0.3)
			case "best":
				b.atLeast("  at 100 %", mean[0], list.best[0])
				b.atLeast("  at the end", mean[1], list.best[1])
				b.atMost("  CPU s", cpu, 2)
			}
		}
		if list.name == "default" {
			b.bestAgainstFGD("default, with pods that leave: % of the demand placed", b.withStays(files[0]))
		}
	}
	b.bestAgainstFGD("another mix: % of the demand placed", b.otherMix())
}

func (b *bench) bestAgainstFGD(what, file string) {
	share := func(policy string) float64 {
		run := b.packGPUs(file, policy)
		return 100 * run.placed / run.asked
	}
	b.note(what+", best-fit", "%.2f", share("best-fit"))
	b.atLeast("  best, against fgd", share("best"), math.Round(100*share("fgd"))/100)
}

// packedGPUs is in per cent of the fleet's GPUs.
type packedGPUs struct{ asked, placed, atFull, cpu float64 }

func (b *bench) podRows(file string) [][]string {
	text, err := os.ReadFile(file)
	b.must(err)
	rows, err := csv.NewReader(strings.NewReader(string(text))).ReadAll()
	b.must(err)
	return rows[1:]
}

func (b *bench) packGPUs(file, policy string) (run packedGPUs) {
	var result struct{ Placed []struct{ ID string } }
	run.cpu = b.run(1, &result, "place", file, "--hosts", b.sharedFile(gpuNodes), "--online", "--policy", policy).cpu
	placed, atFull := map[string]bool{}, 0.0
	for _, pod := range result.Placed {
		placed[pod.ID] = true
	}
	for _, row := range b.podRows(file) {
		devices, _ := strconv.Atoi(row[3]) // tonnage has read them.
		each, _ := strconv.Atoi(row[4])
		share := 100 * float64(devices*each) / fleetGPUs
		if run.asked += share; placed[row[0]] {
			run.placed += share
		}
		if math.Round(run.asked) == 100 {
			run.atFull, atFull = run.atFull+run.placed, atFull+1
		}
	}
	run.atFull /= atFull
	return run
}

func (b *bench) writePods(name, rows string) string {
	path := filepath.Join(b.scratch, name)
	b.must(os.WriteFile(path, []byte("name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,creation_time,deletion_time\n"+rows), 0o600))
	return path
}

// withStays draws 60,000 of a list's pods, one a second, that stay so long that they ask for 105 % of the fleet.
func (b *bench) withStays(file string) string {
	pods, random := b.podRows(file), rand.New(rand.NewPCG(1, 1))
	var rows strings.Builder
	for at := range 60_000 {
		stay := 1 + int(random.ExpFloat64()*float64(len(pods))*1.05/1.3)
		fmt.Fprintf(&rows, "p%d,%s,%d,%d\n", at, strings.Join(pods[random.IntN(len(pods))][1:], ","), at, at+stay)
	}
	return b.writePods("stays.csv", rows.String())
}

// otherMix has shares in twentieths and CPU at random, up to 130 % of the fleet.
func (b *bench) otherMix() string {
	random := rand.New(rand.NewPCG(2, 1))
	var rows strings.Builder
	for n, asked := 0, 0; asked < 1.3*fleetGPUs; n++ {
		devices, each := 1, 150+50*random.IntN(16)
		if random.IntN(3) == 0 {
			devices, each = 1<<max(random.IntN(8)-4, 0), 1000
		}
		cores := max(devices*each*(2+random.IntN(6))*3/1000, 1)
		fmt.Fprintf(&rows, "p%d,%d,%d,%d,%d,%s,0,\n", n, 1000*min(cores, 90), 4096*min(cores, 90), devices, each, []string{"", "", "", "", "", "T4|P100"}[random.IntN(6)*(2/(devices+1))])
		asked += devices * each
	}
	return b.writePods("other.csv", rows.String())
}
