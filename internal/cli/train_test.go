package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/schedule"
)

func TestInterruptedTrainingSavesItsModel(t *testing.T) {
	for _, policy := range []string{"best", "drltc"} {
		var stdout, stderr strings.Builder
		out := filepath.Join(t.TempDir(), "model.json")
		code := runInterrupted(t, []string{"train", "../../examples/jobs.csv", "--policy", policy, "--time", "1h", "--out", out}, &stdout, &stderr)
		model, err := schedule.ReadModel(out)
		if code != 1 || err != nil || model.Policy != policy || !strings.Contains(stdout.String(), "held-back") {
			t.Errorf("%s: exit code %d, %v\n%s%s", policy, code, err, &stdout, &stderr)
		}
	}
}
