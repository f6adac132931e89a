package units

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// The patterns below tell editors what the parsers take. They check spelling and not
// range, and keep to the syntax that Go and JavaScript share.

const unsigned = `\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*`

// NumberPattern matches what [Number] takes.
func NumberPattern() string { return whole("-?" + unsigned) }

// CoresPattern matches what [Cores] takes.
func CoresPattern() string {
	return whole(unsigned + anyCase("core", "cpu", "vcpu") + "?[sS]?")
}

// BytesPattern matches what [Bytes] takes.
func BytesPattern() string { return whole(unsigned + anyKey(sizes) + "?") }

// BandwidthPattern matches what [Bandwidth] takes.
func BandwidthPattern() string {
	return whole("0|" + unsigned + "([kKmMgGtTpP][iI]?)?(" + anyKey(rates) + "(ps|/[sS])|" + anyCase("bit") + ")")
}

// SharePattern matches what [Share] takes.
func SharePattern() string { return whole(unsigned + anyKey(shareShifts)) }

// WattsPattern matches what [Watts] takes.
func WattsPattern() string { return whole(unsigned + anyKey(powerShifts)) }

// EnergyPattern matches what [Energy] takes.
func EnergyPattern() string { return whole(unsigned + anyKey(energyShifts)) }

// DurationPattern matches what [Duration] takes.
func DurationPattern() string {
	return whole(unsigned + "|(" + unsigned + anyKey(spans) + `\s*)+|` + clock.String())
}

// WordsPattern matches any of the words, in any letter case.
func WordsPattern(words ...string) string { return whole(anyCase(words...)) }

func whole(pattern string) string { return `^\s*(` + pattern + `)\s*$` }

func anyKey[V any](units map[string]V) string { return anyCase(slices.Sorted(maps.Keys(units))...) }

// anyCase spells out both cases, as JSON Schema has no flag for them.
func anyCase(words ...string) string {
	var pattern strings.Builder
	for _, r := range strings.Join(words, "|") {
		if upper := unicode.ToUpper(r); upper != r {
			pattern.WriteString("[" + string(r) + string(upper) + "]")
		} else {
			pattern.WriteRune(r)
		}
	}
	return "(" + pattern.String() + ")"
}
