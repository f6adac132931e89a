package yamlfile

import "testing"

func TestJSONSurrogatePairs(t *testing.T) {
	doc, err := Parse("f", `{"name": "\ud83d\uDE00 \\ud83d\\ude00"}`)
	if err != nil {
		t.Fatal(err)
	}
	if got := child(doc.root, "name").Value; got != `😀 \ud83d\ude00` {
		t.Errorf("got %q", got)
	}
}
