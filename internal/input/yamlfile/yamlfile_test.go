package yamlfile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
)

type rack struct {
	Name   string `yaml:"name,required"`
	Count  int    `yaml:"count" default:"1"`
	Memory Bytes  `yaml:"memory"`
	Kind   string `yaml:"kind" enum:"blade,tower"`
	Boot   struct {
		Time  Duration `yaml:"time,shorthand"`
		Watts Watts    `yaml:"watts"`
	} `yaml:"boot"`
}

func read(text string, overrides map[string]string) ([]rack, error) {
	var room struct {
		Racks []rack `yaml:"racks"`
	}
	doc, err := Parse("f", text)
	if err == nil {
		err = doc.Decode(&room, overrides)
	}
	return room.Racks, err
}

func TestMergesAndOverrides(t *testing.T) {
	racks, err := read("racks:\n- &a {name: a, count: 010, memory: 2, kind: Blade, boot: 2m}\n- {<<: *a, name: b}\n- {name: c}",
		map[string]string{"racks.a.count": "3", "racks.1.boot.watts": "1kW"})
	if err != nil {
		t.Fatal(err)
	}
	a, b, c := racks[0], racks[1], racks[2]
	if a.Count != 3 || b.Count != 10 || c.Count != 1 || b.Memory != 2<<30 || b.Kind != "blade" ||
		a.Boot.Watts != 0 || b.Boot.Watts != 1000 || b.Boot.Time != Duration(2*time.Minute) {
		t.Errorf("got %+v", racks)
	}
}

func TestErrors(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for _, c := range []struct{ text, set, want string }{
		{"racks:\n- name: a\n  cuont: 2", "", `f:3:3: racks.0: unknown key "cuont"; did you mean "count"?`},
		{"racks:\n- name: a\n  name: b", "", `f:3:3: racks.0: the key "name" is repeated; it is also on line 2`},
		{"racks: [{name: a, count: 2.5}, {}]", "", "f:1:26: racks.0.count: "},
		{"racks: [{name: a, count: 2.5}, {}]", "", `f:1:32: racks.1: the key "name" is missing`},
		{"racks: [{name: a, kind: towr}]", "", `did you mean "tower"?`},
		{"racks: [{name: a, memory: .nan}]", "", "f:1:27: racks.0.memory: "},
		{"racks: [{name: a, count: 1.000}]", "", "may have a thousands separator"},
		{"racks: 3", "", `expected a list, found "3"`},
		{"racks: [\n", "", "f:2:1: "},
		{"# nothing", "", "the file is empty"},
		{"racks: []\n---\nracks: []", "", "f:3:1: a second document"},
		{strings.Repeat("[", 100) + strings.Repeat("]", 100), "", "nested deeper"},
		{"racks: &a [*a]", "", "f:1:"},
		{bomb, "", "aliases expand past"},
		{"racks: [{name: a}]", "racks.b.count", `override racks.b.count=x: the list has no item "b"`},
		{"racks: [{name: a}]", "racks.a.count", "f: override racks.a.count=x: "},
		{"racks: [{name: a}]", "racks.a.name.first", `a single value has no part "first"`},
	} {
		overrides := map[string]string{c.set: "x"}
		delete(overrides, "")
		if _, err := read(c.text, overrides); !fault.IsInput(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("racks:\n- &a {name: a, boot: 2m}\n- {<<: [*a], name: b}", "racks.b.boot.watts", "[1]")
	f.Add(`{"racks": [{"name": "a", "kind": "Tower", "memory": "1MiB", "boot": 5}]}`, "racks.a.boot.watts", "1kW")
	f.Fuzz(func(t *testing.T, text, path, value string) {
		racks, err := read(text, map[string]string{path: value})
		if err != nil && (!fault.IsInput(err) || !strings.HasPrefix(err.Error(), "f:")) {
			t.Errorf("not marked as this file's fault: %v", err)
		}
		for _, r := range racks {
			if err == nil && (r.Memory < 0 || r.Boot.Time < 0 || !(r.Boot.Watts >= 0) || r.Kind != "" && r.Kind != "blade" && r.Kind != "tower") {
				t.Errorf("accepted %+v", r)
			}
		}
	})
}
