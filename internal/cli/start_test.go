package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/examples"
	"github.com/tonnage/tonnage/internal/report"
)

// exits runs a command line, requires one of the exit codes, and returns all that it printed.
func exits(t *testing.T, args []string, codes ...int) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if code := Run(t.Context(), args, &stdout, &stderr); !slices.Contains(codes, code) {
		t.Fatalf("tonnage %s: exit code %d\n%s", strings.Join(args, " "), code, &stderr)
	}
	return stdout.String() + stderr.String()
}

func printed(t *testing.T, args ...string) string {
	t.Helper()
	return exits(t, args, 0)
}

func TestInitNeverOverwrites(t *testing.T) {
	t.Chdir(t.TempDir())
	printed(t, "init", "my study")
	if out := printed(t, "init", "my study"); !strings.Contains(out, "tonnage compare 'my study") {
		t.Errorf("no next command in:\n%s", out)
	}
	if err := os.WriteFile("scenario.schema.json", []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	exits(t, []string{"init"}, exitInput)
	exits(t, []string{"init", "scenario.schema.json"}, exitInput)
	text, _ := os.ReadFile("scenario.schema.json")
	if _, err := os.Stat("scenario.yaml"); err == nil || string(text) != "mine" {
		t.Error("a refused init changed the folder")
	}
}

func TestEveryExampleIsEmbedded(t *testing.T) {
	err := fs.WalkDir(os.DirFS("../../examples"), ".", func(name string, _ fs.DirEntry, err error) error {
		if err == nil && filepath.Ext(name) != ".go" {
			_, err = fs.Stat(examples.Files(), name)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func TestEveryHelpShowsAnExample(t *testing.T) {
	root := newRoot()
	addBuiltIns(root)
	for _, cmd := range allCommands(root) {
		help := printed(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		if !strings.Contains(help, "Examples:\n") || !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}

func TestHelpExamplesWorkAfterInit(t *testing.T) {
	t.Chdir(t.TempDir())
	printed(t, "init", "--examples")
	// Commands come in the order of the help, so plan writes what check reads.
	for _, cmd := range allCommands(newRoot()) {
		for line := range strings.Lines(cmd.Example) {
			hasFiles := strings.Contains(line, " examples/") || strings.Contains(line, " usage.csv")
			if !hasFiles || strings.Contains(line, "--on slurm") {
				continue
			}
			args := strings.Fields(line)[1:]
			if cmd.Flag("time") != nil && !slices.Contains(args, "--effort") {
				args = append(args, "--time", "200ms")
			}
			if err := os.RemoveAll("results"); err != nil { // a sweep needs a folder of its own
				t.Fatal(err)
			}
			t.Run(cmd.Name(), func(t *testing.T) {
				if cmd.Name() == "serve" {
					serves(t, args)
				} else {
					exits(t, args, 0, exitFindings)
				}
			})
		}
	}
}

// serves expects a console to print its address, and then stops it.
func serves(t *testing.T, args []string) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	said, stdout := io.Pipe()
	var stderr strings.Builder
	go func() {
		Run(ctx, append(args, "--listen", "127.0.0.1:0", "--state", t.TempDir()), stdout, &stderr)
		_ = stdout.Close()
	}()
	address, _ := bufio.NewReader(said).ReadString('\n')
	stop()
	if _, _ = io.Copy(io.Discard, said); !strings.HasPrefix(address, "http://127.0.0.1:") {
		t.Errorf("it printed %q\n%s", address, &stderr)
	}
}

func TestPoliciesHaveSourcesAndHelp(t *testing.T) {
	var catalogue report.Catalogue
	if err := json.Unmarshal([]byte(printed(t, "policies", "--json")), &catalogue); err != nil || len(catalogue.Deciders) != 4 {
		t.Fatalf("%d deciders, %v", len(catalogue.Deciders), err)
	}
	for _, d := range catalogue.Deciders {
		text := printed(t, "policies", d.Name)
		for _, p := range d.Policies {
			if p.Source == "" || !strings.Contains(text, p.Source) {
				t.Errorf("%s %s shows no source", d.Name, p.Name)
			}
			for _, s := range p.Settings {
				if s.Help == "" || !strings.Contains(text, s.Name+"="+s.Default) {
					t.Errorf("%s %s does not explain %s", d.Name, p.Name, s.Name)
				}
			}
		}
	}
	exits(t, []string{"policies", "admitt"}, exitInput)
}

func TestCompletion(t *testing.T) {
	for typed, want := range map[string]string{
		"compare --policy none,lr-mm":       "none,lr-mmt\n:0",
		"simulate --policy thr-mmt:":        "thr-mmt:threshold=\n:6",
		"admit --policy sa":                 "sawis\n:0",
		"plan --goal e":                     "energy\n:4",
		"generate tasks --distribution uni": "uniform\n:4",
		"schema sn":                         "snapshot\n:4",
		"sweep --out r":                     ":16",
	} {
		if got := printed(t, strings.Fields("__completeNoDesc "+typed)...); !strings.HasPrefix(got, want+"\n") {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
	if !strings.Contains(printed(t, "completion", "bash"), "__start_tonnage") {
		t.Error("no script for bash")
	}
	exits(t, []string{"completion", "bsh"}, exitInput)
	for key := range flagChoices() {
		name, flag, _ := strings.Cut(key, " --")
		found := false
		for _, cmd := range allCommands(newRoot()) {
			found = found || cmd.Name() == name && cmd.Flag(flag) != nil
		}
		if !found {
			t.Errorf("there is no %s to complete", key)
		}
	}
}
