package site

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
)

func openWith(t *testing.T, keys string) (*Site, error) {
	t.Setenv(webhookURLVariable, "")
	path := filepath.Join(t.TempDir(), "site.yaml")
	if err := os.WriteFile(path, []byte("version: 1\nrvtools: none.xlsx\n"+keys+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return Open(t.Context(), path, Options{})
}

func TestChanges(t *testing.T) {
	s, err := openWith(t, `changes:
  timezone: Asia/Tokyo
  approve: Power-On, repair
  windows: [{days: [sat, sun]}, "22:00-06:00"]
  freezes: [2027-01-09, {from: 2027-01-16, to: 2027-01-17, why: stocktaking}]`)
	if err != nil || fmt.Sprint(s.Terms().Approve) != "[power_on repair]" {
		t.Fatal(err)
	}
	for when, want := range map[string]string{
		"08 12:00": "outside", "08 23:59": "", "09 00:00": "frozen", "10 00:00": "", "10 12:00": "", "17 23:59": "stocktaking", "18 00:00": "",
	} {
		now, _ := time.Parse("2006-01-02 15:04Z07", "2027-01-"+when+"+09")
		if got := s.Terms().Calendar.Closed(now.UTC()); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: %q", when, got)
		}
	}
	for keys, approvesAll := range map[string]bool{"": true, "changes: {approve: []}": false, "changes: {approve: none}": false, "changes:\n  approve:\n  # - repair": false} {
		if s, err := openWith(t, keys); err != nil || (s.Terms().Approve == nil) != approvesAll {
			t.Errorf("%q: %v", keys, err)
		}
	}
}

func TestBadChanges(t *testing.T) {
	for keys, want := range map[string]string{
		"changes: {timezone: Berlin}":                               "site.yaml:3",
		"changes: {approve: [moves]}":                               `"move"`,
		"changes: {windows: []}":                                    "never or always",
		"changes:\n  windows:":                                      "never or always",
		"changes: {windows: [{}]}":                                  "days, hours or both",
		"changes: {windows: [{days: weekend}]}":                     "not a day",
		"changes: {windows: [sat]}":                                 "not a span of hours",
		"changes: {freezes: [24.12.2027]}":                          "not a date",
		"changes: {freezes: [{to: 2027-12-24}]}":                    "not a date",
		"changes: {freezes: [2027-12-24 18:00]}":                    "must end after",
		"changes: {freezes: [{from: 2027-12-24, to: 2027-01-02}]}":  "must end after",
		"webhook: http://chat.example.org/secret":                   "only for loopback",
		"webhook: {url: https://a.example.org/secret, url_file: b}": "not both",
	} {
		if _, err := openWith(t, keys); !fault.IsInput(err) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", keys, err)
		}
	}
}

func TestTheCalendarIsTheOneOnDisk(t *testing.T) {
	s, err := openWith(t, "")
	if err != nil {
		t.Fatal(err)
	}
	for edit, broken := range map[string]bool{"changes: {freezes: [{from: 2000-01-01, to: 2100-01-01}]}": false, "webhook: {url:https://example.org/SECRET}": true} {
		if err := os.WriteFile(s.path, []byte("rvtools: none.xlsx\n"+edit), 0o600); err != nil {
			t.Fatal(err)
		}
		terms := s.Terms()
		if (terms.Unreadable != nil) != broken || !broken && terms.Calendar.Closed(time.Now()) == "" || strings.Contains(fmt.Sprint(terms.Unreadable), "SECRET") {
			t.Errorf("%s: %+v", edit, terms)
		}
	}
}
