package yamlfile

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/tonnage/tonnage/internal/fault"
)

func TestJSONSurrogatePairs(t *testing.T) {
	doc, err := Parse("f", `{"name": "\ud83d\uDE00 \\ud83d\\ude00"}`)
	if err != nil {
		t.Fatal(err)
	}
	if got := child(doc.root, "name").Value; got != `😀 \ud83d\ude00` {
		t.Errorf("got %q", got)
	}
}

const longList = "[0.125, 0.25, null,\n  50%, gap, 1e-3, 0.75]"

func TestLargeFilesNameThePlace(t *testing.T) {
	padding := strings.Repeat(" ", maxBytes)
	for _, c := range []struct{ text, want string }{
		{`{"racks": [{"name": "é"},` + padding + "\n" + `{"name": "é", "cuont": 2}]}`, `f:2:15: racks.1: unknown key "cuont"`},
		{`{"racks": [{"name": "a",` + "\n" + `"name": "b"}]}`, `f:2:1: racks.0: the key "name" is repeated; it is also on line 1`},
		{`{"racks": [` + padding + "\n{}\n{}]}", "f:3:1: invalid character '{' after array element"},
		{`{"racks": [` + padding + "\n{},", "f:2:3: unexpected end"},
		{`{"load": [1,` + "\n" + ` -1]}`, `f:2:2: load.1: "-1" is negative`},
		{`{"load": [[1]]}`, "f:1:11: load.0: expected a number"},
		{"{\n\"racks\": \"\xe9\"}", "f:2: this is not UTF-8"},
		{`{"racks": ` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + "}", "nested deeper"},
		{`{"racks": [` + strings.Repeat("0,", maxItems) + "0]}", "f:1:11: racks: more than the limit"},
		{`{"racks": [` + strings.Repeat("{},", maxItems) + "{}]}", "f:1:11: more than the limit"},
		{"{load: " + longList + ", rakcs: []}", `f:2:26: unknown key "rakcs"`},
		{"load: " + longList + "\nracks: [a]]", "f:3:11: "},
		{"load: &a [" + strings.Repeat("0,", maxAliased) + "0]\nracks: *a", "f:2:8: aliases expand past"},
		{"load: &a " + strings.Repeat("a", 1<<20) + "\nracks: [" + strings.Repeat("*a, ", 100) + "]", "aliases expand past"},
		{strings.Repeat("-\n", maxItems+1), "write it as JSON"},
	} {
		var room struct {
			Racks []rack  `yaml:"racks"`
			Load  Samples `yaml:"load"`
		}
		doc, err := ParseLarge("f", c.text)
		if err == nil {
			err = doc.Decode(&room, nil)
		}
		if !fault.IsInput(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.text, err, c.want)
		}
	}
}

// outline lists every value of a tree with its place.
func outline(node *yaml.Node, places bool) string {
	text := fmt.Sprint(node.Kind, isAbsent(node))
	if node.Kind == yaml.ScalarNode {
		text += fmt.Sprintf(" %q", node.Value)
		if places && node.Value != "" {
			text += fmt.Sprint(node.Line, node.Column)
		}
	}
	for _, item := range content(node) {
		text += "(" + outline(item, places) + ")"
	}
	return text
}

// FuzzDeferredAgainstTheYAMLParser checks that deferring changes no value and no place.
func FuzzDeferredAgainstTheYAMLParser(f *testing.F) {
	f.Add("{\"é\": [1, null,\n -2.5e3], \"b\": [{\"c\": \"\\\"]\\u00e9\"}, [[], true]], \"d\": {}}")
	f.Add("a: &x " + longList + "\nb: {c: " + longList + ", d: *x}\n")
	f.Add("a: '" + longList + "'\nb: |\n  " + longList + "\nc: " + longList + " # [0.125, 0.125, 0.125, 0.125, 0.125]\n")
	for _, form := range []string{"[L]", "[L, L]", "- L\n- !x L", "? L\n: L", "a: xL", "a: \"L\"", "<<: L", "{\"a\": L, \"b\": \"L\"}", "# c\n{a: L}\n...\n", "é: [L,é]"} {
		f.Add(strings.ReplaceAll(form, "L", longList))
		f.Add(strings.ReplaceAll(form, "L", "[0.125,0.125,0.125,0.125,0.125,1]"))
	}
	f.Add(" {a: " + longList + ", b: 1}")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseLarge("f", text)
		if err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		}
		want, wantErr := parseYAML("f", &shortened{file: text, text: text})
		switch {
		case wantErr != nil || want == nil:
		case err != nil && strings.IndexAny(strings.TrimSpace(text), "[{") == 0: // A map as a key, or a block after one, is no file of ours.
		case err != nil:
			t.Fatalf("only the deferring parser refuses it: %v", err)
		case isJSON(text, sampleLists(text)) && strings.ContainsAny(text, "\u0085\u2028\u2029"): // YAML takes these for line breaks.
		default:
			places := !strings.ContainsAny(text, "\r\u0085\u2028\u2029\ufeff")
			if got, want := outline(got, places), outline(want, places); got != want {
				t.Fatalf("got  %s\nwant %s", got, want)
			}
		}
	})
}
