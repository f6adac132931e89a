// Package study holds the published experiments that tonnage rebuilds, each as the files and
// commands that run it.
package study

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/consolidate"
	"github.com/tonnage/tonnage/examples"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/plugin/registry"
	"github.com/tonnage/tonnage/place"
	"github.com/tonnage/tonnage/schedule"
)

// Study is one experiment.
type Study struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Paper   string `json:"paper"`
	// Trace says what data the user must bring, if any.
	Trace string `json:"trace,omitempty"`
	// Commands run it, from its folder.
	Commands []string `json:"commands"`
	// Departures says where it is not as in the paper.
	Departures []string `json:"departures"`

	// write is given the path of the trace, and that of the folder which the files are for.
	write func(trace, folder string) (files []source.File, warnings []string, err error)
}

// All returns every study.
func All() []Study {
	return []Study{{
		Name: "planetlab", Summary: "consolidation of 800 hosts under PlanetLab's load",
		Paper: paperOf(consolidate.Policies(), "lr-mmt"), write: planetLab,
		Trace:    "CloudSim's folder workload/planetlab, or one day of it",
		Commands: []string{"tonnage sweep sweep.yaml --out results --figures figures"},
		Departures: []string{
			"Idle VMs stay, where CloudSim deletes about half of them, so every policy uses more energy than published.",
			"SLATAH counts demand above capacity only, where CloudSim also counts each move's target. SLAV and ESV follow it.",
			"SLATAH and PDM are shares of all host time and all work, as in CloudSim, where the paper takes means over hosts and VMs.",
			"Moves share links, and a policy sees a sample once it has ended. none stands for the paper's DVFS.",
			"It runs five of the paper's policies at its best settings. tonnage policies lists the others.",
		},
	}, {
		Name: "bnb", Summary: "consolidation on forecasts, by branch and bound",
		Paper: paperOf(consolidate.Policies(), "bnb"), write: copies("web.yaml", "web-swapped.yaml", "studies/bnb/sweep.yaml"),
		Commands: []string{
			"tonnage rate web.yaml --seed 9 --set usage.generate.duration=3d --out ratings.json",
			"tonnage sweep sweep.yaml --out results --figures figures",
		},
		Departures: []string{
			"The web load is generated, and the size of a VM is assumed.",
			"The choice of VMs and hosts, the ratings and the similarity are tonnage's own formulas.",
			"Effort is counted in search nodes, energy leaves out the cost of moves, and none stands for the paper's further baseline.",
			"The paper's savings are not reproduced. web-swapped.yaml exchanges its costs of a host and of a move.",
		},
	}, {
		Name: "drltc", Summary: "a learnt scheduler for jobs with deadlines",
		Paper: paperOf(schedule.Policies(), "drltc"), write: drltc,
		Commands: []string{
			"tonnage train train.csv --policy drltc --out model.json --figures training",
			"tonnage schedule test.csv --model model.json --policy drltc,sjf,tetris,packer,ljf,random --figures figures",
		},
		Departures: []string{
			"The jobs are generated as for DeepRM, at mixed loads: 8,000 to train on and 2,000 others to test.",
			"The network's layers are tonnage's own, sized to train on a CPU.",
			"The policy sees only the jobs that have arrived. With --offline it knows them all, as in the paper.",
		},
	}, {
		Name: "isaps", Summary: "balanced placement of 400 VMs on 100 hosts",
		Paper: paperOf(place.Policies(), "isaps"), write: isaps,
		Trace:    "a job log in SWF, such as the Parallel Workloads Archive's LLNL Thunder",
		Commands: []string{"tonnage place vms.csv --hosts hosts.csv --policy isaps,random,round-robin,list,fcfs,lpt,best --figures figures"},
		Departures: []string{
			"It is one run of one case, the log's first 400 jobs of over 10 minutes. The paper has means of six runs, and more cases.",
			"Preference and priority are added, where the paper prints a product. The choice of host follows its stated aims.",
			"All policies get the same hosts, so no measure is rescaled. The paper's lowest imbalance is not reproduced.",
		},
	}, {
		Name: "sawis", Summary: "the heaviest set of reservations that fits",
		Paper: paperOf(admit.Policies(), "sawis"), write: copies("bookings-shares.csv", "bookings-counter.csv"),
		Commands: []string{
			"tonnage admit bookings-shares.csv --machines 2 --policy fcfs,sawis,best --figures figures",
			"tonnage admit bookings-counter.csv --machines 1 --policy sawis,best",
		},
		Departures: []string{
			"The requests are generated, and intervals that touch do not conflict.",
			"The paper's claim that SAWIS is optimal does not hold: the second command is a counterexample.",
		},
	}, {
		Name: "fgd", Summary: "packing pods that share GPUs",
		Paper: paperOf(place.Policies(), "fgd"), write: fgd,
		Trace:    "the folder csv of Alibaba's cluster-trace-gpu-v2023, or one pod list in it",
		Commands: []string{"tonnage place pods.csv --hosts nodes.csv --online --policy random,dot-product,gpu-clustering,gpu-packing,best-fit,fgd,best --figures figures"},
		Departures: []string{
			"It is one random order of arrival, where the paper has the mean of ten.",
			"It gives the share allocated at the end, when pods have asked for 130 % of the GPUs, and not the curve up to there.",
		},
	}, {
		Name: "wait-awhile", Summary: "shifting nightly jobs to hours of less carbon",
		Paper: paperOf(schedule.Policies(), "lowest-window"), write: waitAwhile,
		Trace:    "a table of a grid's carbon intensity over 2020, such as those in the paper's repository",
		Commands: []string{"tonnage sweep sweep.yaml --out results --figures figures"},
		Departures: []string{
			"It is the paper's scenario I only, with windows in steps of two hours, and tonnage's policy best chooses the starts.",
			"As in the paper's code, the first night's job is left out where it could start before the year.",
		},
	}}
}

func paperOf(policies []registry.Description, name string) string {
	return policies[slices.IndexFunc(policies, func(d registry.Description) bool { return d.Name == name })].Source
}

// Find returns the study of a name.
func Find(name string) (Study, error) {
	var names []string
	for _, s := range All() {
		if names = append(names, s.Name); strings.EqualFold(s.Name, name) {
			return s, nil
		}
	}
	return Study{}, suggest.Unknown("study", name, names)
}

// Files returns the study's files for a folder, the first of them the one to begin with.
func (s Study) Files(trace, folder string) (files []source.File, warnings []string, err error) {
	if s.Trace != "" && trace == "" {
		return nil, nil, fault.Inputf("the study %s needs data that does not come with tonnage; give --trace %s", s.Name, s.Trace)
	} else if s.Trace == "" && trace != "" {
		return nil, nil, fault.Inputf("the study %s takes no --trace", s.Name)
	}
	if files, warnings, err = s.write(trace, folder); err != nil {
		return nil, nil, fault.Input(err)
	}
	text := s.Paper + "\n\nRun, in this folder:\n\n    " + strings.Join(s.Commands, "\n    ") + "\n\nWhere this departs from the paper:\n\n- " + strings.Join(s.Departures, "\n- ") + "\n"
	return append(files, source.File{Name: "STUDY.md", Text: text}), warnings, nil
}

func copies(names ...string) func(_, _ string) ([]source.File, []string, error) {
	return func(_, _ string) ([]source.File, []string, error) { return example(names...), nil, nil }
}

func example(names ...string) (files []source.File) {
	for _, name := range names {
		text, err := fs.ReadFile(examples.Files(), name)
		if err != nil {
			panic(err) // The files are built in.
		}
		files = append(files, source.File{Name: path.Base(name), Text: string(text)})
	}
	return files
}
