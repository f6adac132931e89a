package report

import (
	"strings"
	"testing"

	"github.com/tonnage/tonnage/apply"
)

func TestAppliedPageLeadsWithTheAnswerAndKeepsCausesAsText(t *testing.T) {
	var html strings.Builder
	p := Applied{Steps: []apply.Step{{Status: "failed", Cause: "<b>no room</b>"}}}.Page()
	if err := p.Write(&html); err != nil {
		t.Fatal(err)
	}
	if got := html.String(); !strings.Contains(got, "Steps: 1 failed. Nothing was changed") || !strings.Contains(got, "&lt;b&gt;no room") {
		t.Errorf("got %s", got)
	}
}
