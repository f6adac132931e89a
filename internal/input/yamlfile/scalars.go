package yamlfile

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/units"
)

// The amounts that files hold. None can be negative.
type (
	// Cores is in millionths of a core.
	Cores int64
	// Amount is in millionths of a GPU, or of a unit of a named resource.
	Amount int64
	// Bytes is a size; a bare number is GiB.
	Bytes int64
	// Memory is a size whose MB and GB are binary.
	Memory int64
	// Bandwidth is in bits a second.
	Bandwidth int64
	// Duration is a time; a bare number is seconds.
	Duration time.Duration
	// Share is a part of a whole, from 0 to 1.
	Share float64
	// Watts is a draw of power.
	Watts float64
	// Energy is in kWh.
	Energy float64
	// Ratio is a number above zero, or "unlimited".
	Ratio float64
)

func setAmount[T, U ~int64 | ~float64](out *T, parse func(string) (U, error), text []byte) error {
	amount, err := parse(string(text))
	if err == nil && amount < 0 {
		return errors.New("it cannot be negative")
	}
	*out = T(amount)
	return err
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Cores) UnmarshalText(text []byte) error { return setAmount(c, units.Cores, text) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (a *Amount) UnmarshalText(text []byte) error {
	x, err := units.Number(string(text))
	millionths := math.Round(x * float64(cluster.Whole))
	if *a = Amount(millionths); err == nil && x != 0 && !(millionths >= 1 && x <= 1e9) {
		return errors.New("it must be 0, or from a millionth to a billion")
	}
	return err
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Bytes) UnmarshalText(text []byte) error { return setAmount(b, units.Bytes, text) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Memory) UnmarshalText(text []byte) error { return setAmount(m, units.Memory, text) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Bandwidth) UnmarshalText(text []byte) error { return setAmount(b, units.Bandwidth, text) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error { return setAmount(d, units.Duration, text) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (w *Watts) UnmarshalText(text []byte) error {
	if err := setAmount(w, units.Watts, text); err != nil || *w <= 1e9 {
		return err
	}
	return errors.New("it is above the limit of a billion watts: check its unit")
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (e *Energy) UnmarshalText(text []byte) error { return setAmount(e, units.Energy, text) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Share) UnmarshalText(text []byte) error {
	if err := setAmount(s, units.Share, text); err != nil || *s <= 1 {
		return err
	}
	return errors.New("a share must be from 0 to 1, or from 0% to 100%")
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Ratio) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "unlimited") {
		*r = Ratio(cluster.Unlimited())
		return nil
	}
	if err := setAmount(r, units.Number, text); err != nil || *r == 0 {
		return errors.New(`expected a number above 0, or "unlimited"`)
	}
	return nil
}
