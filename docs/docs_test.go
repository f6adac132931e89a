package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/cli"
	"github.com/tonnage/tonnage/internal/testenv"
	"github.com/tonnage/tonnage/scenario"
)

var (
	block   = regexp.MustCompile("(?ms)^ *```(sh|yaml|python)\\b([^\n]*)\n(.*?)^ *```")
	command = regexp.MustCompile(`(?m)^\s*(?:\$ )?(?:(?:\./)?tonnage|go run \./cmd/tonnage)\b(.*)$`)
	word    = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	quoted  = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
	shared  = regexp.MustCompile(`\.\./shared/(\S+)`)
)

// TestPages runs the tonnage commands of each page's sh blocks, in order, beside
// a copy of examples/. A block fenced as "yaml scenario" must load; one fenced as
// "yaml scenario NAME" is also saved under that name for later commands, as is
// one fenced as "python policy NAME".
func TestPages(t *testing.T) {
	root := testenv.Root(t)
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	top, _ := filepath.Glob(filepath.Join(root, "README.md"))
	for _, page := range append(top, pages...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			must(t, err)
			work := t.TempDir()
			must(t, os.CopyFS(filepath.Join(work, "examples"), os.DirFS(filepath.Join(root, "examples"))))
			for i, b := range block.FindAllStringSubmatch(string(text), -1) {
				language, marks, body := b[1], strings.Fields(b[2]), b[3]
				t.Run(fmt.Sprint(language, i+1), func(t *testing.T) {
					body := shared.ReplaceAllStringFunc(body, func(path string) string {
						return "'" + testenv.Shared(t, strings.TrimPrefix(path, "../shared/")) + "'"
					})
					t.Chdir(work)
					if language == "sh" {
						runCommands(t, body)
					} else if len(marks) > 0 && marks[0] == "scenario" {
						loadScenario(t, append(marks, "scenario.yaml")[1], body)
					} else if len(marks) == 2 && marks[0] == "policy" {
						must(t, os.WriteFile(marks[1], []byte(body), 0o600))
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

func loadScenario(t *testing.T, name, text string) {
	must(t, os.WriteFile(name, []byte(text), 0o600))
	_, err := scenario.Load(t.Context(), name, scenario.Options{Seed: 1})
	must(t, err)
}

// runCommands knows quotes, comments, continued lines and "> FILE". A command ends at a pipe.
func runCommands(t *testing.T, script string) {
	for _, line := range command.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", " "), -1) {
		var args []string
		words := word.FindAllString(line[1], -1)
		for ; len(words) > 0 && !strings.ContainsAny(words[0][:1], "#|>"); words = words[1:] {
			args = append(args, quoted.ReplaceAllString(words[0], "$1$2"))
		}
		var stdout, stderr strings.Builder
		if code := cli.Run(t.Context(), args, &stdout, &stderr); code != 0 {
			t.Fatalf("%s\nexit code %d\n%s", line[0], code, &stderr)
		}
		if len(words) > 1 && words[0] == ">" {
			must(t, os.WriteFile(words[1], []byte(stdout.String()), 0o600))
		}
	}
}
