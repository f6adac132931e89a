package cli

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestInterruptedAdmitStillAnswers(t *testing.T) {
	var stdout, stderr strings.Builder
	code := runInterrupted(t, []string{"admit", "../../examples/bookings-shares.csv", "--machines", "2", "--policy", "sawis", "--json"}, &stdout, &stderr)
	var answer struct {
		Interrupted        bool
		Accepted, Rejected []struct{ ID string }
	}
	err := json.Unmarshal([]byte(stdout.String()), &answer)
	if err != nil || code != 1 || !answer.Interrupted || len(answer.Accepted)+len(answer.Rejected) != 80 {
		t.Errorf("exit code %d, %v\n%s%s", code, err, &stdout, &stderr)
	}
}
