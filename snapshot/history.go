package snapshot

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/internal/units"
)

// A month of history is a hundred million numbers, far too many to be YAML nodes.
// So each list of samples in brackets is read straight from the text, and a
// marker with its number takes its place.
const (
	marker = "lifted_"
	// maxPadded is the largest text in which blanks keep all else at its line and column.
	maxPadded = 8 << 20
)

// sample is an item of a history: a share, or the marker of a lifted list.
type sample struct {
	share float32
	list  int // from 1
}

func (s *sample) UnmarshalText(text []byte) (err error) {
	if number, ok := strings.CutPrefix(string(text), marker); ok {
		if s.list, err = strconv.Atoi(number); err == nil && s.list > 0 {
			return nil
		}
	}
	s.share, err = parseSample(string(text))
	return err
}

func parseSample(text string) (float32, error) {
	switch text {
	case "null", "~", "gap":
		return float32(math.NaN()), nil
	}
	share, err := units.Number(text) // Several times faster than Share.
	if err != nil || share < 0 {
		share, err = units.Share(text)
	}
	switch {
	case err != nil:
		return 0, err
	case math.IsInf(float64(float32(share)), 0):
		return 0, errors.New("it is too large for a share of the VM's size")
	case share > 0 && share < 1e-20 && !strings.HasSuffix(text, "%"):
		// Down here, rounding twice can miss the nearest float32.
		share, err = strconv.ParseFloat(text, 32)
	}
	return float32(share), err
}

// lifted holds the lists taken out of a text, by their number.
type lifted struct {
	lists map[int][]float32
	taken map[int]bool
}

// lift returns text with markers for its lists of samples: all of them, or only
// those with the given numbers.
func lift(text string, only map[int]bool) (string, *lifted) {
	l := &lifted{lists: map[int][]float32{}, taken: map[int]bool{}}
	var out strings.Builder
	copied, number := 0, 0
	for at := 0; ; {
		length := strings.IndexByte(text[at:], ']')
		if length < 0 {
			break
		}
		start, end := at+strings.LastIndexByte(text[at:at+length], '[')+1, at+length
		opened := start > at
		if at = end + 1; !opened || !endsInSeriesKey(text[:start-1]) {
			continue
		}
		if number++; only != nil && !only[number] {
			continue
		}
		if series := parseSeries(text[start:end]); series != nil {
			l.lists[number] = series
			out.WriteString(text[copied:start])
			writeMarker(&out, number, text[start:end], len(text) <= maxPadded)
			copied = end
		}
	}
	out.WriteString(text[copied:])
	return out.String(), l
}

func endsInSeriesKey(text string) bool {
	key, ok := strings.CutSuffix(strings.TrimRight(text, " \t\r\n"), ":")
	key = strings.TrimRight(key, ` "'`)
	return ok && (strings.HasSuffix(key, "cpu") || strings.HasSuffix(key, "memory"))
}

// parseSeries returns nil for a list that is better left to the YAML reader: one
// with a fault, which that reader words, or one too short to hold a marker.
func parseSeries(list string) []float32 {
	if len(list) < 2*len(marker) && !strings.ContainsAny(list, "n~") {
		return nil
	}
	series := make([]float32, 0, strings.Count(list, ",")+1)
	for start, i := 0, 0; i <= len(list); i++ {
		if i < len(list) && list[i] != ',' {
			continue
		}
		share, err := parseSample(strings.TrimSpace(list[start:i]))
		if err != nil {
			return nil
		}
		series, start = append(series, share), i+1
	}
	return series
}

func writeMarker(out *strings.Builder, number int, list string, pad bool) {
	width, _ := fmt.Fprint(out, marker, number)
	if !pad {
		return
	}
	if last := strings.LastIndexByte(list, '\n'); last >= 0 {
		out.WriteString(strings.Repeat("\n", strings.Count(list, "\n")))
		list, width = list[last+1:], 0
	}
	out.WriteString(strings.Repeat(" ", max(len(list)-width, 0)))
}

// series returns the samples of a history, and false for a marker that lift did not write.
func (l *lifted) series(samples []sample) (series []float32, ok bool) {
	for _, s := range samples {
		if s.list > 0 {
			series = l.lists[s.list]
			if series != nil {
				l.taken[s.list] = true
			}
			return series, series != nil && len(samples) == 1
		}
		series = append(series, s.share)
	}
	return series, true
}
