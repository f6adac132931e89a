package units

import (
	"math"
	"math/big"
	"strings"
	"testing"
	"time"
)

func FuzzAmountsAndDates(f *testing.F) {
	for _, s := range []string{"1.5 vCPUs", "125MB/s", "1.2kW", "45%", "4.0e2", "1h30m0.5s", "2-01:30:00", "2026-03-01T13:00:00+01:00"} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		for _, parse := range []func(string) (int64, error){Cores, Bytes, Bandwidth} {
			if n, _ := parse(s); n < 0 {
				t.Errorf("an amount of %d", n)
			}
		}
		for _, parse := range []func(string) (float64, error){Share, Watts} {
			if x, _ := parse(s); !(x >= 0) || math.IsInf(x, 0) {
				t.Errorf("a measure of %v", x)
			}
		}
		if n, err := Int(s); err == nil {
			if want, ok := new(big.Rat).SetString(strings.TrimSpace(s)); !ok || want.Cmp(big.NewRat(n, 1)) != 0 {
				t.Errorf("Int = %d, want %v", n, want)
			}
		}
		// Each rounds every term in its own way.
		got, err := Duration(s)
		if want, wantErr := time.ParseDuration(s); err == nil && wantErr == nil && (got-want).Abs() > time.Duration(len(s)) {
			t.Errorf("Duration = %v, want %v", got, want)
		}
		if want, err := time.Parse(time.RFC3339, s); err == nil {
			if got, zoned := Date(s); !zoned || !got.Equal(want) {
				t.Errorf("Date = %v, want %v", got, want)
			}
		}
	})
}
