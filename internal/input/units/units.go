// Package units parses the quantities that people type. Sizes use exact decimal
// arithmetic and round down, so parts that add up to a whole on paper fit in it.
// Errors name the value and the fix; callers add where it stood.
package units

import (
	"fmt"
	"strings"
)

const (
	aNumber    = "a number: write it like 12, 0.5 or 6.7e7"
	aWhole     = "a whole number: write it like 4"
	someCores  = "a number of cores: write it like 4 or 0.5"
	aSize      = "a size: write it like 8 (GiB), 512MiB or 2TB"
	aBandwidth = "a bandwidth: write it with a unit, like 1Gbit/s, 100Mbps or 125MB/s"
	aShare     = "a share: write it like 50% or 0.5"
	aPower     = "a power: write it like 100, 100W or 1.2kW"
	anEnergy   = "an energy: write it like 10 (kWh), 500Wh or 2MWh"
	aDuration  = "a duration: write it like 90 (seconds), 5m, 1h30m, 2d or 01:30:00"
)

func errNot(s, kind string) error { return fmt.Errorf("%.60q is not %s", s, kind) }
func errTooLarge(s string) error  { return fmt.Errorf("%.60q is too large: check its unit", s) }
func errNegative(s string) error  { return fmt.Errorf("%.60q is negative: it must be 0 or more", s) }

// Number parses a finite decimal number, which may be negative.
func Number(s string) (float64, error) {
	if number, ok := PlainNumber(s); ok {
		return number, nil
	}
	d, rest, ok := cut(s)
	if !ok || rest != "" {
		return 0, errNot(s, aNumber)
	}
	value, ok := d.float(0)
	if !ok {
		return 0, errTooLarge(s)
	}
	return value, nil
}

// Int parses a whole number, which may be negative or written like "4.0".
func Int(s string) (int64, error) {
	d, rest, ok := cut(s)
	if !ok || rest != "" {
		return 0, errNot(s, aWhole)
	}
	value, lost, ok := d.times(1)
	switch {
	case !ok:
		return 0, errTooLarge(s)
	case lost != nothing:
		return 0, errNot(s, aWhole)
	case d.negative():
		return -value, nil
	}
	return value, nil
}

// Cores parses "4", "0.5" or "4 cores" into millionths of a core.
func Cores(s string) (int64, error) {
	if millionths, ok := PlainTimes(s, 6); ok {
		return millionths, nil
	}
	return amount(s, someCores, func(unit string) int64 {
		switch strings.ToLower(unit) {
		case "", "core", "cores", "cpu", "cpus", "vcpu", "vcpus":
			return 1e6
		}
		return 0
	})
}

var sizes = map[string]int64{
	"b": 1, "byte": 1, "bytes": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "pb": 1e15,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40, "pib": 1 << 50,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40, "pi": 1 << 50,
}

// Bytes parses a size. A bare number is GiB; KiB and Ki are binary, kB is decimal.
func Bytes(s string) (int64, error) { return amount(s, aSize, bytesIn) }

// Memory is [Bytes] for memory, whose kB, MB and GB are binary, as on its modules.
func Memory(s string) (int64, error) {
	return amount(s, aSize, func(unit string) int64 {
		if len(unit) == 2 && (unit[1] == 'B' || unit[1] == 'b') {
			unit = unit[:1] + "i"
		}
		return bytesIn(unit)
	})
}

func bytesIn(unit string) int64 {
	if unit == "" {
		return 1 << 30
	}
	return sizes[strings.ToLower(unit)]
}

// Bandwidth parses a rate into bits a second. Only zero may lack a unit.
func Bandwidth(s string) (int64, error) {
	if d, unit, ok := cut(s); ok && unit == "" && d.short && d.digits == 0 {
		return 0, nil
	}
	return amount(s, aBandwidth, bitsPerSecond)
}

// rates gives the bits in each unit. Letter case alone tells b from B.
var rates = map[string]int64{"b": 1, "B": 8, "bit": 1, "bits": 1, "byte": 8, "bytes": 8}

func bitsPerSecond(unit string) int64 {
	unit, perSecond := strings.CutSuffix(unit, "ps")
	if !perSecond {
		unit, perSecond = strings.CutSuffix(strings.ReplaceAll(unit, "/S", "/s"), "/s")
	}
	at := strings.IndexAny(unit, "bB")
	if at < 0 {
		return 0
	}
	prefix, base := strings.ToLower(unit[:at]), unit[at:]
	if len(base) > 1 {
		base = strings.ToLower(base)
	}
	if !perSecond && base != "bit" {
		return 0
	}
	return sizes[prefix+"b"] * rates[base]
}

// amount parses a number and a unit, whose worth is 0 if it is unknown.
func amount(s, kind string, worth func(unit string) int64) (int64, error) {
	d, unit, ok := cut(s)
	factor := worth(unit)
	if !ok || factor == 0 {
		return 0, errNot(s, kind)
	}
	if d.negative() {
		return 0, errNegative(s)
	}
	value, _, ok := d.times(factor)
	if !ok {
		return 0, errTooLarge(s)
	}
	return value, nil
}

var (
	shareShifts  = map[string]int{"": 0, "%": -2}
	powerShifts  = map[string]int{"": 0, "w": 0, "watt": 0, "watts": 0, "kw": 3}
	energyShifts = map[string]int{"": 0, "wh": -3, "kwh": 0, "mwh": 3}
)

// Share parses "50%" or "0.5". It may be above 1.
func Share(s string) (float64, error) { return measure(s, aShare, shareShifts) }

// Watts parses "100", "100W" or "1.2kW".
func Watts(s string) (float64, error) { return measure(s, aPower, powerShifts) }

// Energy parses "10", "10kWh", "500Wh" or "2MWh" into kWh.
func Energy(s string) (float64, error) { return measure(s, anEnergy, energyShifts) }

// measure parses a number and a unit that stands for a power of ten.
func measure(s, kind string, shifts map[string]int) (float64, error) {
	d, unit, ok := cut(s)
	shift, known := shifts[strings.ToLower(unit)]
	if !ok || !known {
		return 0, errNot(s, kind)
	}
	if d.negative() {
		return 0, errNegative(s)
	}
	value, ok := d.float(shift)
	if !ok {
		return 0, errTooLarge(s)
	}
	return value, nil
}
