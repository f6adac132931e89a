package suggest

import "testing"

func TestNearest(t *testing.T) {
	names := []string{"cpu", "count", "memory", "memory_shares", "Bandwidth", "mu", "mc"}
	for word, want := range map[string]string{
		"memroy": "memory", "MEMORY": "memory", "cpus": "cpu", "cont": "count", "memory_share": "memory_shares",
		"band": "Bandwidth", "memory_in_gigabytes": "memory", "mx": "mu", "m": "", "": "", "disk": "", "память": "",
	} {
		if got := Nearest(word, names); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestSlips(t *testing.T) {
	for pair, want := range map[[2]string]int{
		{"", ""}: 0, {"", "abc"}: 3, {"ab", "ba"}: 1, {"kitten", "sitting"}: 3, {"abcd", "badc"}: 2,
	} {
		if there, back := Slips(pair[0], pair[1]), Slips(pair[1], pair[0]); there != want || back != want {
			t.Errorf("%q: %d slips one way and %d the other, want %d", pair, there, back, want)
		}
	}
}
