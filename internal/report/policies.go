package report

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/tonnage/tonnage/internal/plugin/registry"
)

// Decider is one kind of decision, and the policies that can make it.
type Decider struct {
	Name     string                 `json:"name"`
	Commands []string               `json:"commands"`
	Policies []registry.Description `json:"policies"`
}

// Catalogue lists policies by decider.
type Catalogue struct {
	Deciders []Decider `json:"deciders"`
}

// Write prints each policy with its source and settings.
func (c Catalogue) Write(w io.Writer) error {
	var text strings.Builder
	for _, d := range c.Deciders {
		fmt.Fprintf(&text, "%s: for --policy of %s\n\n", d.Name, strings.Join(d.Commands, ", "))
		for _, p := range d.Policies {
			fmt.Fprintf(&text, "  %-12s %s\n", p.Name, p.Summary)
			if p.Source != "" {
				fmt.Fprintf(&text, "%15sSource: %s\n", "", p.Source)
			}
			for _, s := range p.Settings {
				fmt.Fprintf(&text, "%15s%s=%s  %s%s\n", "", s.Name, cmp.Or(s.Default, "FILE"), s.Help, settingRange(s))
			}
		}
		text.WriteString("\n")
	}
	text.WriteString("Settings are shown with their defaults. Change them after colons, as in thr-mmt:threshold=90%.\n")
	_, err := io.WriteString(w, text.String())
	return err
}

func settingRange(s registry.Setting) string {
	switch s.Kind {
	case registry.Path:
		return ""
	case registry.Choice:
		return " (" + strings.Join(s.Choices, " or ") + ")"
	case registry.Share:
		return fmt.Sprintf(" (%.6g%% to %.6g%%)", 100*s.Min, 100*s.Max)
	case registry.Duration:
		return fmt.Sprintf(" (%.10gs to %.10gs)", s.Min, s.Max)
	default:
		return fmt.Sprintf(" (%.10g to %.10g)", s.Min, s.Max)
	}
}
