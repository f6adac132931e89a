package page

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
)

// Lengths of text, in characters.
const (
	maxLabel    = 26
	maxTip      = 120
	maxSentence = 1000
)

// maxNotes keeps a flood of warnings from pushing the charts off the screen.
const maxNotes = 30

// clip cuts text to a length, and makes a space of what XML or one line cannot hold.
func clip(text string, length int) string {
	var kept []rune
	for _, r := range text {
		if len(kept) == length {
			kept[length-1] = '…'
			break
		}
		if unicode.IsControl(r) || r == 0xfffe || r == 0xffff {
			r = ' '
		}
		kept = append(kept, r)
	}
	return string(kept)
}

func escape(text string) string { return html.EscapeString(clip(text, maxTip)) }

// textWidth estimates the pixels that a label takes in a wide font.
func textWidth(text string) (width float64) {
	for _, r := range text {
		switch {
		case r >= 0x2e80 || strings.ContainsRune("mwMW%@…", r):
			width += 13
		case unicode.IsUpper(r):
			width += 10
		case strings.ContainsRune("fijlrt-.,:() ", r):
			width += 5
		default:
			width += 8.3
		}
	}
	return width
}

func someNotes(notes []string) []string {
	var kept []string
	for _, note := range notes[:min(len(notes), maxNotes)] {
		kept = append(kept, clip(note, maxSentence))
	}
	if len(notes) > maxNotes {
		kept = append(kept, firstOf(maxNotes, len(notes), "notes"))
	}
	return kept
}

func firstOf(shown, all int, things string) string {
	return fmt.Sprintf("Only the first %s of %s %s are shown.", humanize.Comma(int64(shown)), humanize.Comma(int64(all)), things)
}

// number writes x to so many significant digits, keeping all before the point.
func number(x float64, digits int) string {
	size := math.Abs(x)
	if size == 0 {
		return "0"
	}
	if size < 1e-4 || size >= 1e9 {
		return strconv.FormatFloat(x, 'g', digits, 64)
	}
	scale := math.Pow10(max(0, digits-1-int(math.Floor(math.Log10(size)))))
	return humanize.Commaf(math.Round(x*scale) / scale)
}

func finite(values ...float64) bool {
	for _, x := range values {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			return false
		}
	}
	return true
}
