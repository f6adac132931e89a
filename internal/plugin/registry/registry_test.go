package registry

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/fault"
)

func describe(v Values, seed uint64) (string, error) {
	return fmt.Sprintf("%v %v %v %v %s %q %d", v.Float("risk"), v.Float("gain"), v.Int("depth"), v.Duration("wait"),
		v.Text("order"), v.Text("model"), seed), nil
}

func sample() *Registry[string] {
	r := new(Registry[string])
	r.Add(Description{Name: "none"}, func(Values, uint64) (string, error) { return "none", nil })
	r.Add(Description{Name: "best", Settings: []Setting{
		{Name: "risk", Kind: Share, Default: "5%", Max: 0.5},
		{Name: "gain", Kind: Number, Default: "1.5", Min: -2, Max: 2},
		{Name: "depth", Kind: Integer, Default: "3", Min: 1, Max: 9},
		{Name: "wait", Kind: Duration, Default: "5m", Max: 3600},
		{Name: "order", Kind: Choice, Default: "size", Choices: []string{"size", "age"}},
		{Name: "model", Kind: Path},
	}}, describe)
	return r
}

func TestSpecs(t *testing.T) {
	for spec, want := range map[string]string{
		"None":                                `none`,
		"best":                                `0.05 1.5 3 5m0s size "" 7`,
		" BEST : Risk = 1% :gain=-2:":         `0.01 -2 3 5m0s size "" 7`,
		"best:depth=9:wait=1h:order=AGE":      `0.05 1.5 9 1h0m0s age "" 7`,
		`best:model=C:\My\Model.json:risk=.5`: `0.5 1.5 3 5m0s size "C:\\My\\Model.json" 7`,
		"best:model=runs/seed=1.json":         `0.05 1.5 3 5m0s size "runs/seed=1.json" 7`,
	} {
		if got, err := sample().New(spec, 7); got != want || err != nil {
			t.Errorf("%q gave %s, %v; want %s", spec, got, err, want)
		}
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for spec, want := range map[string]string{
		"bext":                 `did you mean "best"`,
		"risk=1%":              "after a colon",
		"./mine":               "exec:./mine",
		"":                     "choose from none, best",
		"best:rist=1%":         `policy best: unknown setting "rist"; did you mean "risk"`,
		"none:risk=1%":         "there are none",
		"best:risk":            "NAME=VALUE",
		"best:risk=":           "risk: ",
		"best:risk=1%:RISK=2%": "risk is set twice",
		"best:risk=60%":        "60% is not from 0% to 50%",
		"best:gain=NaN":        "gain: ",
		"best:depth=2.5":       "depth: ",
		"best:depth=0":         "0 is not from 1 to 9",
		"best:wait=2h":         "2h is not from 0s to 3600s",
		"best:order=sise":      `did you mean "size"`,
	} {
		if _, err := sample().New(spec, 0); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want an input error with %q", spec, err, want)
		}
	}
}

func TestAddRefusesBadEntries(t *testing.T) {
	for _, d := range []Description{
		{Name: "BEST"}, {Name: ""}, {Name: "a,b"}, {Name: "a:b"},
		{Name: "new", Settings: []Setting{{Name: "x", Kind: Number, Default: "2", Max: 1}}},
	} {
		t.Run(d.Name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("it was accepted")
				}
			}()
			sample().Add(d, describe)
		})
	}
}

func TestListKeepsOrder(t *testing.T) {
	if list := sample().List(); len(list) != 2 || list[0].Name != "none" || list[1].Settings[0].Default != "5%" {
		t.Errorf("listed %+v", list)
	}
}

func FuzzSpec(f *testing.F) {
	f.Add(`best:risk=1%:model=C:\a:wait=1h:depth=2`)
	r := sample()
	f.Fuzz(func(t *testing.T, spec string) {
		if _, err := r.New(spec, 0); err != nil && !fault.IsInput(err) {
			t.Errorf("%q gave %v, which is no input error", spec, err)
		}
	})
}
