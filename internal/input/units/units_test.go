package units

import (
	"fmt"
	"math/big"
	"strconv"
	"testing"
	"time"
)

// check compares printed results; "" stands for an error.
func check[T any](t *testing.T, parse func(string) (T, error), cases map[string]string) {
	t.Helper()
	for _, bad := range []string{"", "NaN", "Inf", "0x10", "1_000", "1e999", "1,5"} {
		cases[bad] = ""
	}
	for text, want := range cases {
		if got, err := parse(text); (err != nil) != (want == "") || err == nil && fmt.Sprint(got) != want {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestParsers(t *testing.T) {
	check(t, Int, map[string]string{"4.0": "4", "-6.7E7": "-67000000", "4.5": "", "9223372036854775808": ""})
	check(t, Cores, map[string]string{"4 cores": "4000000", "0.0000019": "1", "-1": ""})
	check(t, Bytes, map[string]string{"0.1": "107374182", "512 mib": "536870912", "2GB": "2000000000", "1Ki": "1024", "8G": ""})
	check(t, Memory, map[string]string{"16GB": "17179869184", "8192 mb": "8589934592", "1kB": "1024", "2": "2147483648", "5B": "5", "1XB": ""})
	check(t, Bandwidth, map[string]string{"1Gbit/s": "1000000000", "100Mbps": "100000000", "125MB/s": "1000000000", "0": "0", "5": "", "1GB": ""})
	check(t, Duration, map[string]string{"0.1": "100ms", "1h 30m": "1h30m0s", "5 min": "5m0s", "1w": "168h0m0s", "1-02:03:04": "26h3m4s", "1:30": "", "1h30": "", "-1s": ""})
	check(t, Share, map[string]string{"50%": "0.5", "0.7 %": "0.007", "-1": ""})
	check(t, Watts, map[string]string{"1.2kW": "1200", "100": "100"})
}

func FuzzAgainstStandardLibrary(f *testing.F) {
	f.Add("0.7", int64(1500))
	f.Add("-12345678901234567890.5e-12", int64(-1))
	f.Fuzz(func(t *testing.T, s string, n int64) {
		if got, err := Number(s); err == nil {
			d, _, _ := cut(s)
			if want, _ := strconv.ParseFloat(d.text, 64); got != want {
				t.Errorf("Number = %v, want %v", got, want)
			}
			exact, _ := new(big.Rat).SetString(d.text)
			want := new(big.Int).Div(new(big.Int).Lsh(exact.Num(), 30), exact.Denom())
			if size, err := Bytes(s); (err == nil) != (want.IsInt64() && want.Sign() >= 0) || err == nil && size != want.Int64() {
				t.Errorf("Bytes = %v, %v; want %v", size, err, want)
			}
		}
		if d, _ := Duration(s); d < 0 {
			t.Errorf("Duration = %v", d)
		}
		if got, err := time.ParseDuration(Seconds(time.Duration(n)) + "s"); err != nil || int64(got) != n {
			t.Errorf("Seconds(%d) reads back as %d, %v", n, got, err)
		}
	})
}
