package page_test

import (
	"bytes"
	"encoding/xml"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/report/page"
)

func filesOf(t *testing.T, p page.Page) map[string]string {
	all := map[string]string{}
	for _, f := range p.Files(page.ColumnWidth) {
		var text bytes.Buffer
		must(t, f.Write(&text))
		all[f.Name] = text.String()
	}
	return all
}

func TestFiguresAreAColumnWideAndTheSameEachTime(t *testing.T) {
	p := everyChart("../a\x00\xff<\uffff😀語%", 5, 1)
	files, again := filesOf(t, p), filesOf(t, p)
	for name, text := range files {
		if text != again[name] || !strings.Contains(text, page.Signature) || !regexp.MustCompile(`^(a(-\d)?\.(pdf|svg)|table\.tex)$`).MatchString(name) {
			t.Errorf("%s changes, is unsigned or is misnamed", name)
		}
		for _, part := range map[string][]string{"pdf": {"/MediaBox [0 0 239.76 ", "/FontFile2"}, "svg": {`width="239.76pt"`, "@font-face"}, "tex": {`\toprule`, `\%`}}[name[len(name)-3:]] {
			if !strings.Contains(text, part) {
				t.Errorf("%s lacks %s", name, part)
			}
		}
	}
	if must(t, xml.Unmarshal([]byte(files["a.svg"]), new(struct{}))); len(files) != 13 {
		t.Errorf("%d files", len(files))
	}
}

func TestLongNamesStayWhole(t *testing.T) {
	names := []string{"a-policy-with-a-very-long-name:threshold=0.75:horizon=40m", "anotherpolicywithoutanyplacetobreakitatall:window=12"}
	var chart struct {
		Text []string `xml:"text"`
	}
	bars, spots := page.Bars{Title: "b"}, page.Scatter{Title: "s"}
	for _, name := range names {
		bars.Bars, spots.Spots = append(bars.Bars, page.Bar{Name: name, Value: 1}), append(spots.Spots, page.Spot{Name: name, X: 1, Y: 1})
	}
	files := filesOf(t, page.Page{Charts: []page.Chart{bars, spots}})
	for _, file := range []string{"b.svg", "s.svg"} {
		chart.Text = nil
		must(t, xml.Unmarshal([]byte(files[file]), &chart))
		if all := strings.Join(chart.Text, ""); !strings.Contains(all, names[0]) || !strings.Contains(all, names[1]) {
			t.Errorf("%s has %q", file, chart.Text)
		}
	}
}

func TestShortenKeepsWhatTellsNamesApart(t *testing.T) {
	for _, c := range [][2]string{
		{"best|/home/me/study/mine.py:low=0.2", "best|mine.py:low=0.2"},
		{"../data/planetlab/20110303|../data/planetlab/20110306", "20110303|20110306"},
		{"/home/someone/a-study/old/mine.py|/home/someone/a-study/new/mine.py", "old|new"},
		{"bnb-cf:move=5:horizon=40m:charge=1|bnb-cf:move=5:horizon=40m:charge=2", "charge=1|charge=2"},
		{"10Gbit/s|shop/web-1", "10Gbit/s|shop/web-1"},
	} {
		if got := page.Shorten(strings.Split(c[0], "|")); !slices.Equal(got, strings.Split(c[1], "|")) {
			t.Errorf("%s became %q", c[0], got)
		}
	}
}

func FuzzShorten(f *testing.F) {
	f.Add("/a/very/long/path/to/some/file.py", "/b/very/long/path/to/some/file.py")
	f.Fuzz(func(t *testing.T, a, b string) {
		if short := page.Shorten([]string{a, b}); a != b && short[0] == short[1] {
			t.Errorf("%q and %q became %q", a, b, short[0])
		}
	})
}
