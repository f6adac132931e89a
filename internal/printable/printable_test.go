package printable

import (
	"strings"
	"testing"
)

func TestControlsAreEscapedWhereverAWriteEnds(t *testing.T) {
	const text, want = "é\x1b[2J\r\u009b\u202e\x9b\x7f日本\t\n", `é\u001b[2J\u000d\u009b\u202e\x9b\u007f日本`
	for cut := range len(text) {
		var out strings.Builder
		w := &Writer{To: &out}
		for _, part := range []string{text[:cut], text[cut:]} {
			if n, err := w.Write([]byte(part)); n != len(part) || err != nil {
				t.Fatal(n, err)
			}
		}
		if out.String() != want+"\t\n" {
			t.Errorf("cut at %d: got %q", cut, &out)
		}
	}
	if got := Line(text); got != want+`\u0009\u000a` {
		t.Errorf("got %q", got)
	}
}
