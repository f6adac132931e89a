package units

import (
	"regexp"
	"testing"
)

func agrees[T any](t *testing.T, pattern string, parse func(string) (T, error)) {
	t.Helper()
	matcher := regexp.MustCompile(pattern)
	for _, number := range []string{"4", "0.5", "1e2 ", ""} {
		for _, unit := range []string{
			"", "cores", "vCPU", "GiB", "mb", "Gi", "GiG", "Gbit/s", "Mbps", "MB/s", "Gbit", "%", "kW", "kWh", "watts",
			"m", "h 30m", " Days", "fortnights", "lots",
		} {
			if _, err := parse(number + unit); matcher.MatchString(number+unit) != (err == nil) {
				t.Errorf("%q: the parser says %v, unlike %s", number+unit, err, pattern)
			}
		}
	}
}

func TestPatternsAgreeWithParsers(t *testing.T) {
	agrees(t, NumberPattern(), Number)
	agrees(t, CoresPattern(), Cores)
	agrees(t, BytesPattern(), Bytes)
	agrees(t, BandwidthPattern(), Bandwidth)
	agrees(t, SharePattern(), Share)
	agrees(t, WattsPattern(), Watts)
	agrees(t, EnergyPattern(), Energy)
	agrees(t, DurationPattern(), Duration)
}
