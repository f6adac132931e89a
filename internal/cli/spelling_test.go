package cli

import (
	"os"
	"strings"
	"testing"
)

func TestWorkThatNoHostCanTakeIsNotPassedOffAsAResult(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"hosts.csv":    "id,cpu,memory,labels.rack,resources.licence\nh,4,8,r1,1\n",
		"requests.csv": "id,start,finish,cpu,memory,WHERE.RACK\na,0,1,1,1,r1\n",
		"jobs.csv":     "id,submit,runtime,cpu,memory,resources.Licence\na,0,1,1,1,1\n",
		"huge.csv":     "id,submit,runtime,cpu,memory\na,0,1,99,1\n",
	} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for line, want := range map[string]string{
		"admit requests.csv": "hosts.csv has the label rack, but the work asks for the label RACK",
		"place requests.csv": "the label RACK",
		"schedule jobs.csv":  "the resource Licence",
	} {
		var said strings.Builder
		if code := Run(t.Context(), strings.Fields(line+" --hosts hosts.csv"), &said, &said); code != 2 || !strings.Contains(said.String(), want) {
			t.Errorf("%s: exit code %d\n%s", line, code, &said)
		}
	}
	for range 2 { // The second replaces the first.
		if got := printed(t, "schedule", "huge.csv", "--hosts", "hosts.csv", "--json", "--out", "results"); !strings.Contains(got, `"mean_slowdown": null`) {
			t.Error(got)
		}
	}
}
