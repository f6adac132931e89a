package cli

import (
	"encoding/json"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestResearchFilesOfVersion1Open(t *testing.T) {
	enterVersion1(t)
	for _, c := range []struct {
		line, want string
		code       int
	}{
		{"simulate research/scenario.yaml --json", `"flows_finished": 1`, 0},
		{"sweep research/sweep.json --out again", "Carbon (kg)", 0},
		{"check research/snapshot.yaml", "has 1 finding.\n\nunreachable  d", 3},
	} {
		var stdout, stderr strings.Builder
		if code := Run(t.Context(), strings.Fields(c.line), &stdout, &stderr); code != c.code || !strings.Contains(stdout.String(), c.want) {
			t.Errorf("%s: exit code %d, want %q\n%s%s", c.line, code, c.want, &stdout, &stderr)
		}
	}
}

// A program that gives the frozen answers must be told all that it was told then.
func TestProtocolOfVersion1IsSpoken(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the program is a shell script")
	}
	enterVersion1(t)
	t.Chdir("research")
	transcript, err := os.ReadFile("protocol.txt")
	if err != nil {
		t.Fatal(err)
	}
	program, frozen := "#!/bin/sh\n", []string{}
	for line := range strings.Lines(string(transcript)) {
		if text := strings.TrimSpace(line[1:]); line[0] == '>' {
			program, frozen = program+"read -r line; printf '%s\\n' \"$line\" >> told\n", append(frozen, text)
		} else {
			program += "echo '" + text + "'\n"
		}
	}
	if err := os.WriteFile("replay", []byte(program+"read -r line || true\n"), 0o700); err != nil { //nolint:gosec // It must be executable.
		t.Fatal(err)
	}
	printed(t, "place", "vms.csv", "--hosts", "hosts.csv", "--policy", "exec:./replay:floor=0.2")
	text, err := os.ReadFile("told")
	told := slices.Collect(strings.Lines(string(text)))
	if err != nil || len(told) != len(frozen) {
		t.Fatalf("it was told %q: %v", told, err)
	}
	for i := range frozen {
		var was, is any
		if json.Unmarshal([]byte(frozen[i]), &was) != nil || json.Unmarshal([]byte(told[i]), &is) != nil || !holdsAll(is, was) {
			t.Errorf("it was told\n%s\nand is now told\n%s", frozen[i], told[i])
		}
	}
}

// holdsAll allows JSON to gain keys and items.
func holdsAll(is, was any) bool {
	switch was := was.(type) {
	case map[string]any:
		entries, ok := is.(map[string]any)
		for key, value := range was {
			now, has := entries[key]
			ok = ok && has && holdsAll(now, value)
		}
		return ok
	case []any:
		items, ok := is.([]any)
		for _, value := range was {
			at := slices.IndexFunc(items, func(now any) bool { return holdsAll(now, value) })
			ok, items = ok && at >= 0, items[at+1:]
		}
		return ok
	}
	return is == was
}
