package spec

import (
	"strings"
	"testing"
)

func TestSplit(t *testing.T) {
	for text, want := range map[string]string{
		" Mine.PY : a=1":        "py|Mine.PY| a=1",
		`C:\x\mine.star:a=b.py`: `star|C:\x\mine.star|a=b.py`,
		"runs/k=2/mine.py":      "py|runs/k=2/mine.py|",
		"exec:./mine.star:a=1":  "exec|./mine.star|a=1",
		`exec:C:\mine.exe`:      `exec|C:\mine.exe|`,
		"agent:file=mine.py":    "||",
		"thr-mmt":               "||",
	} {
		if language, path, settings := Split(text); strings.Join([]string{string(language), path, settings}, "|") != want {
			t.Errorf("%q: got %s|%s|%s, want %s", text, language, path, settings, want)
		}
	}
}

// A built-in policy trims a setting, and may hand it on as a spec.
func FuzzNoProgramEscapesConsent(f *testing.F) {
	for _, text := range []string{"mine.py", " EXEC :./x", "a.py\u00a0", "a.Py\v", "a.star:b=c.py"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if file, err := Parse(text); err == nil && file.Language != Starlark && !RunsProgram(text) {
			t.Errorf("%q runs without consent", text)
		}
		if file, _ := Parse(strings.TrimSpace(text)); file.Language == Python && !RunsProgram("agent:file="+text) {
			t.Errorf("%q runs without consent as a setting", text)
		}
	})
}
