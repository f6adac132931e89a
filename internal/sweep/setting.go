package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// settingPrefix starts the key of an axis that varies a setting of the policies.
const settingPrefix = "policy."

var (
	settingName = regexp.MustCompile(`^[\w-]+$`)
	// A policy in another process can only say in words that it lacks a setting.
	lacksSetting = regexp.MustCompile(`unknown setting|has no settings`)
)

// plain returns an axis's value without YAML's quotes, or "" if it is a list or a map.
func plain(value string) string {
	doc, err := yamlfile.Parse("", value)
	if err != nil {
		return ""
	}
	return doc.Root().Text()
}

func checkSetting(doc *yamlfile.Document, axis Axis) {
	name, ok := strings.CutPrefix(axis.Key, settingPrefix)
	if ok && (!settingName.MatchString(name) || slices.ContainsFunc(axis.Values, func(v string) bool { return plain(v) == "" || strings.Contains(plain(v), ":") })) {
		doc.Errorf("axes."+axis.Key, "expected the name of one setting, and plain values without a colon")
	}
}

func withSetting(spec, key, value string) string {
	return spec + ":" + strings.TrimPrefix(key, settingPrefix) + "=" + plain(value)
}

// giveSettings adds to each run's policy the settings that axes vary. A policy that lacks one,
// or sets it itself, runs unchanged at each value. Try builds a policy.
func (s *Sweep) giveSettings(doc *yamlfile.Document, try func(spec string) error) {
	for _, axis := range s.design.Axes {
		name, ok := strings.CutPrefix(axis.Key, settingPrefix)
		if !ok {
			continue
		}
		var unchanged []string
		var why error
		for _, policy := range s.design.Policies {
			if regexp.MustCompile(`(?i):\s*` + name + `\s*=`).MatchString(policy) {
				unchanged = append(unchanged, policy)
			} else if err := try(withSetting(policy, axis.Key, axis.Values[0])); err != nil && lacksSetting.MatchString(err.Error()) {
				unchanged, why = append(unchanged, policy), err
			}
		}
		if len(unchanged) == len(s.design.Policies) {
			doc.Errorf("axes."+axis.Key, "no policy takes it: %w", cmp.Or(why, errors.New("each sets it itself")))
		} else if len(unchanged) > 0 {
			s.notes = append(s.notes, fmt.Sprintf("%s does not change %s.", axis.Key, strings.Join(unchanged, ", ")))
		}
		for i, r := range s.runs {
			if !slices.Contains(unchanged, r.Policy) {
				s.runs[i].Spec = withSetting(r.spec(), axis.Key, r.Set[axis.Key])
			}
		}
	}
}
