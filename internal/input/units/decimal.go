package units

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"
)

// maxDigits and maxExponent keep exact arithmetic cheap. Any float64 is within both.
const (
	maxDigits   = 400
	maxExponent = 999
)

var powersOfTen = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// decimal is a number as it was written. If it is short, its size is
// digits / 10^places; otherwise only the text holds it.
type decimal struct {
	text   string
	digits uint64
	places int
	short  bool
}

// cut splits s into a leading number and the rest, without the spaces around either.
func cut(s string) (d decimal, rest string, ok bool) {
	s = strings.TrimSpace(s)
	end, count, point := signLength(s), 0, -1
	var digits uint64
	for ; end < len(s); end++ {
		if digit := s[end] - '0'; digit <= 9 {
			digits = digits*10 + uint64(digit)
			count++
		} else if s[end] == '.' && point < 0 {
			point = count
		} else {
			break
		}
	}
	if point < 0 {
		point = count
	}
	short := count < len(powersOfTen)
	if end < len(s) {
		length := exponentLength(s[end:])
		end, short = end+length, short && length == 0
		rest = strings.TrimSpace(s[end:])
	}
	return decimal{s[:end], digits, count - point, short}, rest, count > 0 && count <= maxDigits
}

// plain reads the digits and point that most cells hold; with cut alone, a month of history
// takes half as long again to read. With at most 15 characters, the digits are exact as a float64.
func plain(s string) (digits uint64, places int, ok bool) {
	if len(s) > 15 || s == "" || s[len(s)-1] == '.' {
		return 0, 0, false
	}
	for i := range len(s) {
		if digit := s[i] - '0'; digit <= 9 {
			digits = digits*10 + uint64(digit)
		} else if s[i] == '.' && places == 0 {
			places = len(s) - 1 - i
		} else {
			return 0, 0, false
		}
	}
	return digits, places, true
}

// PlainNumber is [Number] for a few digits and a point. It is not ok for anything else.
func PlainNumber(s string) (float64, bool) {
	digits, places, ok := plain(s)
	if places == 0 {
		return float64(int64(digits)), ok
	}
	return float64(int64(digits)) / float64(int64(powersOfTen[places])), ok
}

// PlainTimes returns a plain number x 10^power. It is ok if that is whole and fits.
func PlainTimes(s string, power int) (int64, bool) {
	digits, places, ok := plain(s)
	if !ok || places > power {
		return 0, false
	}
	high, low := bits.Mul64(digits, powersOfTen[power-places])
	return int64(low), high == 0 && low <= math.MaxInt64
}

func signLength(s string) int {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return 1
	}
	return 0
}

// exponentLength returns how much of the start of s is an exponent such as "E+07".
func exponentLength(s string) int {
	if s[0] != 'e' && s[0] != 'E' {
		return 0
	}
	end := len(s) - len(strings.TrimLeft(s[1+signLength(s[1:]):], "0123456789"))
	if n, err := strconv.Atoi(s[1:end]); err != nil || n > maxExponent || n < -maxExponent {
		return 0
	}
	return end
}

func (d decimal) negative() bool {
	// The digits of a long number may have wrapped round to zero.
	return d.text[0] == '-' && (d.digits != 0 || !d.short && strings.IndexAny(strings.TrimLeft(d.text, "-0."), "123456789") == 0)
}

// remainder says how much was lost in rounding down.
type remainder int

const (
	nothing remainder = iota
	underHalf
	halfOrMore
)

// times returns |d| x unit, rounded down. It is not ok if that overflows.
func (d decimal) times(unit int64) (product int64, lost remainder, ok bool) {
	if !d.short {
		return d.timesSlowly(unit)
	}
	divisor := powersOfTen[d.places]
	high, low := bits.Mul64(d.digits, uint64(unit))
	if high >= divisor {
		return 0, nothing, false
	}
	var left uint64
	if divisor > 1 {
		low, left = bits.Div64(high, low, divisor)
	}
	return int64(low), remainderOf(left != 0, 2*left >= divisor), low <= math.MaxInt64
}

func (d decimal) timesSlowly(unit int64) (product int64, lost remainder, ok bool) {
	exact, ok := new(big.Rat).SetString(d.text)
	if !ok {
		return 0, nothing, false
	}
	exact.Abs(exact).Mul(exact, big.NewRat(unit, 1))
	whole, left := new(big.Int).QuoRem(exact.Num(), exact.Denom(), new(big.Int))
	return whole.Int64(), remainderOf(left.Sign() != 0, left.Lsh(left, 1).Cmp(exact.Denom()) >= 0), whole.IsInt64()
}

func remainderOf(some, half bool) remainder {
	switch {
	case half:
		return halfOrMore
	case some:
		return underHalf
	}
	return nothing
}

// float returns the float64 nearest to d x 10^shift. It is not ok if that overflows.
func (d decimal) float(shift int) (float64, bool) {
	places := d.places - shift
	if d.short && d.digits < 1<<53 && places >= 0 && places < len(powersOfTen) {
		// Both operands are exact, so the one division rounds correctly.
		value := float64(d.digits) / float64(powersOfTen[places])
		if d.negative() {
			value = -value
		}
		return value, true
	}
	digits, exponent, _ := strings.Cut(strings.ToLower(d.text), "e")
	power, _ := strconv.Atoi(exponent) // 0 if there is none
	value, err := strconv.ParseFloat(digits+"e"+strconv.Itoa(power+shift), 64)
	return value, err == nil
}
