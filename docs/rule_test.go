package docs_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

const usesNewRule = `package main

import (
	"context"
	"fmt"
	"os"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/plan"
	"github.com/tonnage/tonnage/snapshot"
)

func main() {
	s, _, err := snapshot.Read(os.Args[1])
	if err != nil {
		panic(err)
	}
	o := plan.DefaultOptions()
	o.Goal = plan.Energy
	r, err := plan.Make(context.Background(), s, o)
	if err != nil {
		panic(err)
	}
	after, err := cluster.Apply(s, r.Plan)
	fmt.Println(cluster.Findings(s)[0].Kind, len(r.Moves), len(r.PowerOff), cluster.Findings(after), err)
}
`

const threeOnOneHost = `
hosts: [{id: a, cpu: 8, memory: 64}, {id: b, cpu: 8, memory: 64}, {id: c, cpu: 8, memory: 64}]
vms: [{id: x, host: a, cpu: 1, memory: 1}, {id: y, host: a, cpu: 1, memory: 1}, {id: z, host: a, cpu: 1, memory: 1}]
rules: [in_pairs: [x, y, z]]
`

// TestANewRuleIsOneFile builds tonnage with the page's file added, and nothing else changed.
func TestANewRuleIsOneFile(t *testing.T) {
	root, folder := testenv.Root(t), t.TempDir()
	save := func(name, text string) string {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
		return filepath.Join(folder, name)
	}
	page := manual(t)[filepath.Join(root, "docs", "contributing", "new-rule.md")]
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {
		filepath.Join(root, "cluster", "rule_in_pairs.go"): save("rule.go", block.FindStringSubmatch(page)[3]),
	}})
	must(t, err)
	run := exec.CommandContext(t.Context(), "go", "run", "-overlay", save("overlay.json", string(overlay)), save("main.go", usesNewRule), save("s.yaml", threeOnOneHost))
	if out, err := run.CombinedOutput(); err != nil || string(out) != "broken-rule 1 1 [] <nil>\n" {
		t.Errorf("%v: %s", err, out)
	}
}
