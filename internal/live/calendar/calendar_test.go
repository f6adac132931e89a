package calendar

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestHours(t *testing.T) {
	for text, want := range map[string]string{
		"22:00-06:00": "[0 5 22 23]", "6:00 - 22:00": "[6 21]", "22:00-24:00": "[22 23]", "00:00-24:00": "[0 5 6 21 22 23]",
		"22-06": "", "06:00-06:00": "", "22:00": "", "25:00-01:00": "",
	} {
		hours, err := ParseHours(text)
		inside := slices.DeleteFunc([]int{0, 5, 6, 21, 22, 23}, func(h int) bool { return !hours.Contain(time.Date(2026, 1, 1, h, 0, 0, 0, time.UTC)) })
		if (err != nil) != (want == "") || err == nil && fmt.Sprint(inside) != want {
			t.Errorf("%s: %v, %v", text, inside, err)
		}
	}
}
