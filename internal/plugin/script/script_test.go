package script

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/fault"
)

func load(t *testing.T, text string, seed uint64) (*interpreted, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mine.star")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	p, err := Load(path, seed, f)
	if err != nil {
		return nil, err
	}
	p.runner.(*interpreted).steps = 1000
	return p.runner.(*interpreted), nil
}

var f = Interface{Function: "f", Parameters: []string{"x"}}

func TestErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"def f(x):\n  return (]\n":                         "mine.star:2: ",
		"def f(x):\n  open('a')\n":                         "mine.star:2: undefined: open",
		"\nload('a.star', 'a')\ndef f(x): pass":            "mine.star:2: cannot load",
		"def f(x): x.load":                                 "load is a reserved word",
		"def g(x): pass\n":                                 "needs def f(x)",
		"\ndef f(): pass\n":                                "mine.star:2: it must be def f(x)",
		"def g():\n  return 1 // 0\ndef f(x):\n  g()\n":    "mine.star:2: floored division by zero",
		"def f(x):\n  while True: x = str(1)\n":            "mine.star:2: one call took more than 1000 steps",
		"def f(x):\n  f(x)\n":                              "more than 1000 steps",
		"def f(x):\n  x.usge\n":                            "mine.star:2: a host has no field usge (did you mean .usage?)",
		"def f(x):\n  sum(3)\n":                            "mine.star:2: sum: got int",
		"k = []\ndef f(x):\n  k.append(x)\n  k[0].usage\n": "mine.star:4: this host is from an earlier call",
	} {
		kind := Kind{Name: "host", Fields: Fields{"usage": Whole}}
		p, err := load(t, text, 1)
		for i := 0; i < 2 && err == nil; i++ {
			kind.Reset(1)
			_, err = p.call([]Value{kind.At(0)})
		}
		if !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestSeedMemoryAndStepsPerCall(t *testing.T) {
	last := func(seed uint64) (text string) {
		p, err := load(t, "seen = []\ndef f(x):\n  seen.append(1)\n  return (sum(seen), math.sqrt(4), random())\n", seed)
		for i := 0; i < 500 && err == nil; i++ {
			var v any
			if v, err = p.call([]Value{{}}); err == nil {
				text = textOf(v)
			}
		}
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	if a, b, c := last(1), last(1), last(2); a != b || a == c || !strings.HasPrefix(a, "(500, 2.0, 0.") {
		t.Error(a, b, c)
	}
}

func TestACallThatHoardsMemoryIsStopped(t *testing.T) {
	p, err := load(t, "def f(x):\n  x = []\n  while True: x.append('a' * 100000)\n", 1)
	if err != nil {
		t.Fatal(err)
	}
	// The steps would allow 2 GB.
	p.steps, p.memory.limit = 200_000, 8<<20
	if _, err := p.call([]Value{{}}); !fault.IsInput(err) || !strings.Contains(err.Error(), "mine.star:3: one call took more than 8 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestSettingsTakeTheTypeOfTheirDefault(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mine.star")
	text := "all = [setting('High', 0.8), setting('tries', 3), setting('by', 'cpu'), setting('wake', True)]\ndef f(x): return all"
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	for settings, want := range map[string]string{
		"": `[0.8, 3, "cpu", True]`, ": HIGH = 90%:tries=5:by=7:wake=false": `[0.9, 5, "7", False]`,
		":tries=1.5": "mine.star:1: setting: tries: ", ":hihg=1": `"hihg"`, ":high=1:high=2": "set twice", ":high": "NAME=VALUE",
	} {
		var got any
		p, err := Load(path+settings, 1, f)
		if err == nil {
			got, err = p.call([]Value{{}})
		}
		if err == nil && textOf(got) != want || err != nil && (!fault.IsInput(err) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, %v, want %s", settings, got, err, want)
		}
	}
}
