package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestBareListIsSpreadOverADay(t *testing.T) {
	s, err := load(t, map[string]string{"price": "[0.1, 0.3, 0.2]"})
	if err != nil {
		t.Fatal(err)
	}
	price := s.config.Tariff.Price
	if price.Period != 24*time.Hour || !slices.Equal(price.Times, []time.Duration{0, 8 * time.Hour, 16 * time.Hour}) ||
		!slices.Equal(price.Values, []float64{0.1, 0.3, 0.2}) {
		t.Errorf("got %+v", price)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	for key, value := range map[string]string{
		"hosts.h.count": "1000000000", "hosts.h.power": "[1, 1e308]", "price": "[" + strings.Repeat("1,", 2_000_001) + "1]",
	} {
		if _, err := load(t, map[string]string{key: value}); err == nil || !strings.Contains(err.Error(), "the limit of") {
			t.Errorf("%s: got %.200v", key, err)
		}
	}
}

func TestDoubtfulPowerCurves(t *testing.T) {
	for curve, want := range map[string]string{
		"[250, 100]": "less at full load", "{idle: 2, full: 1}": "less at full load", "[100, 99, 250]": "the watts fall", "[100, 100, 250]": "",
	} {
		s, err := load(t, map[string]string{"hosts.h.power": curve})
		got := fmt.Sprint(err)
		if err == nil {
			got = strings.Join(s.Warnings, "\n")
		}
		if !strings.Contains(got, want) || want == "" && got != "" || (err != nil) != (want == "less at full load") {
			t.Errorf("%s: got %q", curve, got)
		}
	}
}
