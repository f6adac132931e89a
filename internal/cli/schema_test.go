package cli

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/tonnage/tonnage/examples"
)

// validator returns a check of YAML text against what "tonnage schema KIND" prints.
func validator(t *testing.T, kind string) func(text string) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(printed(t, "schema", kind)))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", document); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	return func(text string) error {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(value)
	}
}

func TestExamplesFitTheirSchemas(t *testing.T) {
	top, _ := fs.Glob(examples.Files(), "*.yaml")
	nested, _ := fs.Glob(examples.Files(), "*/*.yaml")
	for _, name := range append(top, nested...) {
		if strings.HasPrefix(name, "kubernetes/") || strings.HasPrefix(name, "prometheus/") {
			continue // These are for kubectl and Prometheus.
		}
		kind, ok := map[string]string{"cluster.yaml": "snapshot", "history.yaml": "snapshot", "sweep.yaml": "sweep", "failures-sweep.yaml": "sweep"}[name]
		if !ok {
			kind = "scenario"
		}
		validate := validator(t, kind)
		text, _ := fs.ReadFile(examples.Files(), name)
		if err := validate(string(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if validate(strings.Replace(string(text), "version:", "edition:", 1)) == nil {
			t.Errorf("%s passes with a misspelt key", name)
		}
	}
}

func TestSchemasTellRightFromWrong(t *testing.T) {
	for _, c := range []struct{ kind, text, right, wrong string }{
		{"scenario", "hosts: [{name: a, cpu: 4, memory: 8, ?: 5}]", "count", "cuont"},
		{"scenario", "hosts: [{name: a, cpu: 4, memory: ?}]", "512 mib", "8GiG"},
		{"scenario", "hosts: [{name: a, cpu: 4, ?: 8}]", "memory", "storage"},
		{"scenario", "hosts: [{name: a, cpu: 4, memory: 8, bandwidth: ?}]", "10Gbit/s", "10"},
		{"scenario", "hosts: [{name: a, cpu: 4, memory: 8, power: ?}]", "[100, 0.3kW]", "[100, much]"},
		{"scenario", "migration: ?", "Instant", "quick"},
		{"scenario", "migration: {?: live}", "model", "mode"},
		{"scenario", "interval: ?", "null", "soon"},
		{"scenario", "interval: '?'", "01:30:00", "1:30"},
		{"scenario", "overcommit: {cpu: ?}", "unlimited", "-1"},
		{"snapshot", "hosts: [{id: 1, cpu: 4, memory: 8, state: ?}]", "shutting-down", "asleep"},
		{"site", "libvirt: [first, {?: second}]", "uri", "url"},
		{"site", "all_hosts: {may_sleep: ?}", "no", "never"},
		{"sweep", "{scenario: a.yaml, policies: ?}", "[best]", "best"},
	} {
		validate := validator(t, c.kind)
		if err := validate(strings.Replace(c.text, "?", c.right, 1)); err != nil {
			t.Errorf("%s with %s: %v", c.text, c.right, err)
		}
		if validate(strings.Replace(c.text, "?", c.wrong, 1)) == nil {
			t.Errorf("%s passes with %s", c.text, c.wrong)
		}
	}
}
