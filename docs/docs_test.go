package docs_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/cli"
	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/sweep"
	"github.com/tonnage/tonnage/internal/testkit/kubetest"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/snapshot"
)

var (
	block   = regexp.MustCompile("(?ms)^ *```(\\w*)([^\n]*)\n(.*?)^ *```")
	command = regexp.MustCompile(`(?m)^\s*(?:\$ )?(?:(?:\./)?tonnage|go run \./cmd/tonnage)\b(.*)$`)
	word    = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	quoted  = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	shared  = regexp.MustCompile(`\.\./shared/(\S+)`)
)

// publicFiles finds the real files that pages name, and that do not come with tonnage.
var publicFiles = strings.NewReplacer(
	" inventory.xlsx", " ../shared/data/inventory/rvtools-migration-planner-example1.xlsx",
	" worldcup98-", " ../shared/data/web/worldcup98-",
	" topology_surfsara_", " ../shared/data/opendc/topology_surfsara_",
	" surf_week", " ../shared/data/opendc/surf_week",
	" carbon_NL_", " ../shared/data/opendc/carbon_NL_",
)

// manual returns the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	root := testenv.Root(t)
	paths, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	grouped, _ := filepath.Glob(filepath.Join(root, "docs", "*", "*.md"))
	top, _ := filepath.Glob(filepath.Join(root, "*.md"))
	pages := map[string]string{}
	for _, path := range slices.Concat(top, paths, grouped) {
		text, err := os.ReadFile(path)
		must(t, err)
		pages[path] = string(text)
	}
	return pages
}

// TestPages goes through each page's fenced blocks in order, beside a copy of examples/.
//
//   - "sh": its tonnage commands must succeed. Under "sh cluster" they reach a stand-in for Proxmox,
//     and under "sh kubernetes" a control plane of the test's own. A console is visited, and then stopped.
//   - "LANGUAGE KIND [NAME]", such as "yaml scenario small.yaml": it is saved for later
//     commands, and a scenario, snapshot, site or sweep must load.
func TestPages(t *testing.T) {
	examples := os.DirFS(filepath.Join(testenv.Root(t), "examples"))
	for path, text := range manual(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			work := t.TempDir()
			t.Setenv("XDG_STATE_HOME", t.TempDir())
			must(t, os.CopyFS(filepath.Join(work, "examples"), examples))
			if strings.Contains(text, "```sh cluster") || strings.Contains(text, "```yaml site") {
				text = withCluster(t, work, text)
			}
			if kubetest.Use(t, filepath.Join(work, "no-kubeconfig")); strings.Contains(text, "```sh kubernetes") {
				withKubernetes(t, work)
			}
			skipped := false
			for i, b := range block.FindAllStringSubmatch(text, -1) {
				language, marks, body := b[1], strings.Fields(b[2]), b[3]
				t.Run(fmt.Sprint(language, i+1), func(t *testing.T) {
					if skipped {
						t.Skip("an earlier block, which may write a file that this one reads, was skipped")
					}
					defer func() { skipped = t.Skipped() }()
					body := shared.ReplaceAllStringFunc(publicFiles.Replace(body), func(path string) string {
						return "'" + testenv.Shared(t, strings.TrimPrefix(path, "../shared/")) + "'"
					})
					t.Chdir(work)
					if language == "sh" {
						if _, err := exec.LookPath("python3"); err != nil && strings.Contains(body, ".py") {
							testenv.Missing(t, "needs python3")
						}
						runCommands(t, body)
					} else if len(marks) > 0 {
						name := cmp.Or(strings.Join(marks[1:], " "), "unnamed.yaml")
						must(t, os.WriteFile(name, []byte(body), 0o600))
						must(t, load(t, marks[0], name))
					}
				})
			}
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, kind, path string) (err error) {
	switch kind {
	case "scenario":
		_, err = scenario.Load(t.Context(), path, scenario.Options{Seed: 1})
	case "snapshot":
		_, _, err = snapshot.Read(path)
	case "sweep":
		_, err = sweep.Load(t.Context(), path, "test")
	case "site":
		var s *site.Site
		if s, err = site.Open(t.Context(), path, site.Options{}); err == nil { // It connects to nothing.
			err = s.Close()
		}
	case "program":
		err = os.Chmod(path, 0o700)
	case "policy", "plan", "tasks", "jobs", "hosts": // The page's commands read these.
	default:
		err = fmt.Errorf("%q is no kind of file", kind)
	}
	return err
}

// runCommands knows quotes, comments, continued lines and "> FILE". A command ends at a pipe.
func runCommands(t *testing.T, script string) {
	for _, line := range command.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", " "), -1) {
		var args []string
		words := word.FindAllString(line[1], -1)
		for ; len(words) > 0 && !strings.ContainsAny(words[0][:1], "#|>"); words = words[1:] {
			args = append(args, quoted.ReplaceAllString(words[0], "$1$2"))
		}
		if slices.ContainsFunc(args, func(arg string) bool {
			return strings.Contains(arg, "://") && arg != "kubernetes://"+kubetest.Context && !strings.Contains(arg, "://127.0.0.1:")
		}) {
			t.Fatalf("%s\nnames a server other than the stand-in", line[0])
		}
		if args[0] == "watch" {
			args = append(args, "--once")
		} else if args[0] == "serve" {
			visit(t, args)
			continue
		}
		// A cluster may have findings before its plan, but not after.
		const findings = 3
		mayFind := args[0] == "check" && len(args) == 2
		var stdout, stderr strings.Builder
		if code := cli.Run(t.Context(), args, &stdout, &stderr); code != 0 && (code != findings || !mayFind) {
			t.Fatalf("%s\nexit code %d\n%s%s", line[0], code, &stdout, &stderr)
		}
		if len(words) > 1 && words[0] == ">" {
			must(t, os.WriteFile(words[1], []byte(stdout.String()), 0o600))
		}
	}
}
