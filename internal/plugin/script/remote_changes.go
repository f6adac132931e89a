package script

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// mirror is what another process holds of one kind.
type mirror struct {
	objects []*copied
	// watched lists the fields that it is sent.
	watched []string
	// touched lists the objects that have changed during a call.
	touched []int
}

// copied is one object there. Its ref is never used for another.
type copied struct {
	kind       *Kind
	id         Value
	ref, index int
	// sent follows the watched fields.
	sent []sent
}

// sent is the last value of a field: a number as it is, a list of them as a copy, and anything else as JSON.
type sent struct {
	value  Value
	series series
	json   []byte
}

// forget starts afresh, for a new process.
func (c *copies) forget() {
	c.byRef = map[int]*copied{}
	for _, k := range c.Kinds {
		if k.mirror = new(mirror); k.Fields["id"] != nil {
			k.mirror.watched = []string{"id"}
		}
	}
}

// writeObjects tells of a kind's objects, if any has come, gone or moved.
func (c *copies) writeObjects(k *Kind) {
	m, id := k.mirror, k.Fields["id"]
	if id == nil {
		id = Whole
	}
	same := len(m.objects) == len(k.objects)
	for i := 0; same && i < len(m.objects); i++ {
		same = m.objects[i].id == id(i)
	}
	if same {
		return
	}
	before, byID := m.objects, make(map[Value]*copied, len(m.objects))
	for _, o := range before {
		byID[o.id], o.index = o, -1
	}
	m.objects = make([]*copied, len(k.objects))
	c.line = fmt.Appendf(c.line, `{"kind":%q,"all":[`, k.Name)
	for i := range m.objects {
		o := byID[id(i)]
		if o == nil || o.index >= 0 {
			c.lastRef++
			o = &copied{kind: k, id: id(i), ref: c.lastRef}
			c.byRef[o.ref] = o
		}
		m.objects[i], o.index = o, i
		c.line = appendItem(c.line, o.ref)
	}
	c.line = append(closeList(c.line), `,"gone":[`...)
	for _, o := range before {
		if o.index < 0 {
			delete(c.byRef, o.ref)
			c.line = appendItem(c.line, o.ref)
		}
	}
	c.line = append(closeList(c.line), "},"...)
}

func (c *copies) writeFields(k *Kind, indices []int) {
	for field := range k.mirror.watched {
		c.writeField(k, field, indices)
	}
	k.mirror.touched = nil
}

// writeField tells of one watched field, for those of some objects on which it has changed.
func (c *copies) writeField(k *Kind, field int, indices []int) {
	name, start := k.mirror.watched[field], len(c.line)
	get := k.Fields[name]
	var refs []byte
	c.line = fmt.Appendf(c.line, `{"kind":%q,"field":%q,"values":[`, k.Name, name)
	for _, i := range indices {
		o := k.mirror.objects[i]
		isNew := len(o.sent) == field
		if isNew {
			o.sent = append(o.sent, sent{})
		}
		if line := o.sent[field].appendChange(c.line, get(i), isNew); len(line) > len(c.line) {
			c.line, refs = append(line, ','), appendItem(refs, o.ref)
		}
	}
	if refs == nil {
		c.line = c.line[:start]
		return
	}
	c.line = append(closeList(append(append(closeList(c.line), `,"refs":[`...), refs...)), "},"...)
}

// appendChange appends a value, or what is new in a series, or nothing if it is the one last sent.
func (s *sent) appendChange(line []byte, v Value, isNew bool) []byte {
	last := *s
	switch now := v.other.(type) {
	case nil, string:
		if *s = (sent{value: v}); !isNew && last.json == nil && last.series == nil && last.value == v {
			return line
		}
	case series:
		if *s = (sent{series: append(series{}, now...)}); last.series == nil {
			break
		} else if slices.Equal(last.series, now) {
			return line
		}
		for drop := max(len(last.series)-len(now), 0); drop < len(last.series); drop++ {
			if kept := len(last.series) - drop; slices.Equal(last.series[drop:], now[:kept]) {
				return append(appendSeries(fmt.Appendf(line, `{"drop":%d,"add":`, drop), now[kept:]), '}')
			}
		}
	default:
		longer := appendValue(line, v)
		if bytes.Equal(last.json, longer[len(line):]) {
			return line
		}
		*s = sent{json: slices.Clone(longer[len(line):])}
		return longer
	}
	return appendValue(line, v)
}

func appendValue(line []byte, v Value) []byte {
	switch v.sort {
	case none:
		return append(line, "null"...)
	case number:
		return appendNumber(line, v.number)
	case whole:
		return strconv.AppendInt(line, int64(v.number), 10)
	case truth:
		return strconv.AppendBool(line, v.number != 0)
	}
	switch x := v.other.(type) {
	case *object:
		return fmt.Appendf(line, `{"ref":%d}`, x.kind.mirror.objects[x.index].ref)
	case objects:
		line = append(line, `{"refs":[`...)
		for _, i := range x.indices {
			line = appendItem(line, x.kind.mirror.objects[i].ref)
		}
		return append(closeList(line), '}')
	case series:
		return appendSeries(line, x)
	case []string:
		return appendJSON(line, x, "[]")
	case string:
		return appendJSON(line, x, "")
	case map[string]float64:
		line = append(line, `{"map":{`...)
		for _, name := range names(x) {
			line = append(appendNumber(append(appendJSON(line, name, ""), ':'), x[name]), ',')
		}
		return append(bytes.TrimSuffix(line, []byte(",")), "}}"...)
	}
	return append(appendJSON(append(line, `{"map":`...), v.other, "{}"), '}')
}

// appendJSON appends strings, alone or in a list or map. If that is nil it appends empty.
func appendJSON(line []byte, value any, empty string) []byte {
	text, _ := json.Marshal(value) // Strings cannot fail.
	if string(text) == "null" {
		return append(line, empty...)
	}
	return append(line, text...)
}

// appendNumber always writes a point or an exponent, so that no language reads an integer.
func appendNumber(line []byte, x float64) []byte {
	if math.IsNaN(x) || math.IsInf(x, 0) {
		return fmt.Appendf(line, `{"number":"%v"}`, x)
	}
	longer := strconv.AppendFloat(line, x, 'g', -1, 64)
	if !bytes.ContainsAny(longer[len(line):], ".e") {
		longer = append(longer, ".0"...)
	}
	return longer
}

func appendSeries(line []byte, numbers series) []byte {
	line = append(line, '[')
	for _, x := range numbers {
		line = append(appendNumber(line, x), ',')
	}
	return closeList(line)
}

func appendItem(line []byte, ref int) []byte {
	return append(strconv.AppendInt(line, int64(ref), 10), ',')
}

// closeList ends a list in which a comma follows each item.
func closeList(line []byte) []byte { return append(bytes.TrimSuffix(line, []byte(",")), ']') }
