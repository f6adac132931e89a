package yamlfile

import (
	"strings"
	"testing"
)

func TestUnseenCharactersAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n\t- 1\n":       "line 2 is indented with a tab",
		"a:\u00a01\nb: 2\n": "line 1 has a no-break space",
	} {
		if _, err := Parse("f", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
