package site

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A container may have no zones of its own.

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/internal/live/calendar"
	"github.com/tonnage/tonnage/internal/live/watch"
	"github.com/tonnage/tonnage/internal/live/webhook"
)

// These hold the webhook's secrets where the site file names no file for them.
const (
	webhookURLVariable   = "TONNAGE_WEBHOOK_URL"
	webhookTokenVariable = "TONNAGE_WEBHOOK_TOKEN"
)

// changesKeys says when the controller may change the cluster, and what needs no person's approval.
type changesKeys struct {
	Timezone string       `yaml:"timezone"`
	Windows  []windowKeys `yaml:"windows"`
	Freezes  []freezeKeys `yaml:"freezes"`
	Approve  *words       `yaml:"approve"`

	calendar calendar.Calendar
	kinds    []watch.Kind
}

// words is a list, or one text with commas between.
type words struct {
	Text string   `yaml:"text,shorthand"`
	List []string `yaml:"list,shorthand"`
}

func (w words) text() string { return w.Text + strings.Join(w.List, ",") }

type windowKeys struct {
	Days  *words `yaml:"days"`
	Hours string `yaml:"hours,shorthand"`
}

type freezeKeys struct {
	From string `yaml:"from,shorthand"`
	To   string `yaml:"to"`
	Why  string `yaml:"why"`
}

type webhookKeys struct {
	URL       string `yaml:"url,shorthand"`
	URLFile   string `yaml:"url_file"`
	TokenFile string `yaml:"token_file"`
}

// check also parses the keys.
func (k *changesKeys) check(doc *yamlfile.Document) {
	note := func(path string, err error) {
		if err != nil {
			doc.Errorf(path, "%w", err)
		}
	}
	zone, err := time.LoadLocation(cmp.Or(k.Timezone, "Local"))
	if err != nil {
		doc.Errorf("changes.timezone", "%.40q is not a time zone: write it like Europe/Berlin or UTC", k.Timezone)
		return
	}
	k.calendar.Zone = zone
	for i, keys := range k.Windows {
		var w calendar.Window
		path := form.Item("changes.windows", i)
		if keys.Days != nil {
			w.Days, err = calendar.ParseDays(keys.Days.text())
			note(path+".days", err)
		} else if keys.Hours == "" {
			doc.Errorf(path, "a window needs days, hours or both")
		}
		if keys.Hours != "" {
			w.Hours, err = calendar.ParseHours(keys.Hours)
			note(path+".hours", err)
		}
		k.calendar.Windows = append(k.calendar.Windows, w)
	}
	if len(k.Windows) == 0 && hasChangesKey(doc, "windows") {
		doc.Errorf("changes.windows", "an empty list could mean never or always: for always, leave it out")
	}
	for i, keys := range k.Freezes {
		f, path := calendar.Freeze{Why: keys.Why}, form.Item("changes.freezes", i)
		if f.From, f.To, err = calendar.ParseSpan(keys.From, zone); err != nil {
			note(path+".from", err)
			continue
		} else if keys.To != "" {
			_, f.To, err = calendar.ParseSpan(keys.To, zone)
			note(path+".to", err)
		}
		if err == nil && !f.To.After(f.From) {
			doc.Errorf(path+".to", "a freeze must end after it begins")
		}
		k.calendar.Freezes = append(k.calendar.Freezes, f)
	}
	if k.Approve != nil {
		k.kinds, err = watch.ParseKinds(k.Approve.text())
		note("changes.approve", err)
	} else if hasChangesKey(doc, "approve") {
		k.kinds = []watch.Kind{}
	}
}

// hasChangesKey also finds one that is empty. That is absent elsewhere, but here absence allows the most.
func hasChangesKey(doc *yamlfile.Document, key string) bool {
	sections, _ := doc.Root().Entries()
	return slices.ContainsFunc(sections, func(section yamlfile.Entry) bool {
		keys, _ := section.Value.Entries()
		return section.Key == "changes" && slices.ContainsFunc(keys, func(e yamlfile.Entry) bool { return e.Key == key })
	})
}

func (s *Site) readWebhook() (err error) {
	keys := cmp.Or(s.file.Webhook, new(webhookKeys))
	if keys.URL != "" && keys.URLFile != "" {
		return fault.Inputf("%s: the webhook takes url or url_file, not both", s.text.Name)
	}
	if s.webhook.URL = keys.URL; keys.URL == "" {
		s.webhook.URL, err = readToken(keys.URLFile, webhookURLVariable)
	}
	if err != nil || s.file.Webhook == nil && (s.webhook.URL == "" || s.Simulation() != nil) {
		s.webhook = webhook.Target{}
		return err
	}
	if err := s.webhook.Validate(); err != nil {
		return fault.Inputf("%s: the webhook: %w", s.text.Name, err)
	}
	s.webhook.Token, err = readToken(keys.TokenFile, webhookTokenVariable)
	return err
}

// Terms returns what the site file says of changes. Its calendar is the one on disk now, since a
// freeze must also stop a plan that has been running for hours.
func (s *Site) Terms() watch.Terms {
	terms := watch.Terms{Calendar: s.file.Changes.calendar, Approve: s.file.Changes.kinds, Webhook: s.webhook}
	if info, err := os.Stat(s.path); s.path == "" || s.path == source.Stdin || err == nil && !info.Mode().IsRegular() {
		return terms
	} else if now, err := source.Read(s.path); err == nil && now.Text == s.text.Text {
		return terms
	}
	var edited Site
	terms.Unreadable = edited.read(s.path)
	terms.Calendar = edited.file.Changes.calendar
	return terms
}
