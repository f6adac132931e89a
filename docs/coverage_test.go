package docs_test

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/cli"
)

var (
	link       = regexp.MustCompile(`\]\(([^)#\s]*)(?:#([^)]+))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInSlug  = regexp.MustCompile(`[^\pL\pN _-]`)
	subcommand = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	flag       = regexp.MustCompile(`(?m)^ {6}(--[a-z-]+)`)
	property   = regexp.MustCompile(`"([a-z_]+)": \{`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	pages, linked := manual(t), map[string]bool{}
	for path, text := range pages {
		for _, l := range link.FindAllStringSubmatch(block.ReplaceAllString(text, ""), -1) {
			if strings.Contains(l[1], "://") {
				continue
			}
			target := path
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(path), l[1])
				linked[target] = true
			}
			if _, err := os.Stat(target); err != nil || l[2] != "" && !slices.Contains(anchors(pages[target]), l[2]) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(path), l[0][1:])
			}
		}
	}
	for path := range pages {
		if !linked[path] && filepath.Base(path) != "README.md" {
			t.Errorf("no page links to %s", filepath.Base(path))
		}
	}
}

func anchors(page string) (slugs []string) {
	for _, h := range heading.FindAllStringSubmatch(block.ReplaceAllString(page, ""), -1) {
		slugs = append(slugs, strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-"))
	}
	return slugs
}

func printed(t *testing.T, args ...string) string {
	var stdout, stderr strings.Builder
	if code := cli.Run(t.Context(), args, &stdout, &stderr); code != 0 {
		t.Fatalf("%v: exit code %d\n%s", args, code, &stderr)
	}
	return stdout.String()
}

// names returns a check that the manual has a word.
func names(t *testing.T) func(word, of string) {
	words := map[string]bool{}
	text := strings.Join(slices.Collect(maps.Values(manual(t))), "\n")
	for _, word := range regexp.MustCompile(`[\w-]+(\+\+)?`).FindAllString(text, -1) {
		words[word] = true
	}
	return func(word, of string) {
		if !words[word] {
			t.Errorf("the manual never names %s, of %s", word, of)
		}
	}
}

func TestEveryCommandAndFlagIsNamed(t *testing.T) {
	named := names(t)
	for queue := [][]string{{}}; len(queue) > 0; queue = queue[1:] {
		help := printed(t, append(slices.Clone(queue[0]), "--help")...)
		for _, f := range flag.FindAllStringSubmatch(help, -1) {
			named(f[1], "tonnage "+strings.Join(queue[0], " "))
		}
		for _, c := range subcommand.FindAllStringSubmatch(help, -1) {
			if named(c[1], "the commands"); c[1] != "completion" {
				queue = append(queue, append(slices.Clone(queue[0]), c[1]))
			}
		}
	}
}

func TestEveryKeyIsNamed(t *testing.T) {
	named := names(t)
	for _, kind := range []string{"scenario", "snapshot", "site", "sweep"} {
		for _, key := range property.FindAllStringSubmatch(printed(t, "schema", kind), -1) {
			if key[1] != "properties" && key[1] != "items" { // JSON Schema's own
				named(key[1], "the "+kind+" file")
			}
		}
	}
}

func TestEveryPolicyAndSettingIsNamed(t *testing.T) {
	var catalogue struct {
		Deciders []struct {
			Name     string
			Policies []struct {
				Name     string
				Settings []struct{ Name string }
			}
		}
	}
	must(t, json.Unmarshal([]byte(printed(t, "policies", "--json")), &catalogue))
	named := names(t)
	for _, decider := range catalogue.Deciders {
		for _, policy := range decider.Policies {
			parts := []string{policy.Name}
			if decider.Name == "consolidate" && policy.Name != "bnb-cf" { // The baselines are documented as detectors and selectors.
				parts = strings.Split(policy.Name, "-")
			}
			for _, setting := range policy.Settings {
				parts = append(parts, setting.Name)
			}
			for _, part := range parts {
				named(part, decider.Name+"'s policy "+policy.Name)
			}
		}
	}
}
