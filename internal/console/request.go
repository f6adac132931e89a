package console

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/suggest"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/live/audit"
)

// mostText bounds a search, and what an approver writes for the audit log, in bytes.
const mostText = 1000

// query reads a question's parameters, and keeps the first fault in them.
type query struct {
	url.Values
	now time.Time
	err error
}

func newQuery(r *http.Request, known []string, now time.Time) *query {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if len(values.Get("q")) > mostText {
		err = errors.New("the search is too long")
	}
	return &query{values, now, cmp.Or(fault.Input(err), onlyKnown("parameter", slices.Sorted(maps.Keys(values)), known))}
}

func onlyKnown(kind string, given, known []string) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			return suggest.Unknown(kind, name, known)
		}
	}
	return nil
}

func (q *query) note(name string, err error) {
	if err != nil && q.err == nil {
		q.err = fault.Inputf("%s: %w", name, err)
	}
}

// Get is for a parameter that is no list, of which a second would be dropped.
func (q *query) Get(name string) string {
	if len(q.Values[name]) > 1 {
		q.note(name, errors.New("it is given more than once"))
	}
	return q.Values.Get(name)
}

func (q *query) required(name string) string {
	if q.Get(name) == "" {
		q.note(name, errors.New("it is missing"))
	}
	return q.Get(name)
}

func (q *query) count(name string) int {
	n, err := units.Int(cmp.Or(q.Get(name), "0"))
	q.note(name, err)
	return int(n)
}

func (q *query) list() inspect.Query {
	return inspect.Query{Text: q.Get("q"), Sort: q.Get("sort"), Page: q.count("page")}
}

func (q *query) filter() audit.Filter {
	f := audit.Filter{Host: q.Get("host"), VM: q.Get("vm"), Text: q.Get("q")}
	err := f.SetSpan(q.Get("since"), q.Get("until"), q.now)
	q.err = cmp.Or(q.err, err)
	return f
}

// names drops the lists of hosts that a form has left empty.
func names(lists []string) (all []string) {
	for _, list := range lists {
		if strings.Trim(list, ", \t") != "" {
			all = append(all, list)
		}
	}
	return all
}

// request is the body of a command, as JSON or as a form.
type request struct {
	ID     string   `json:"id"`
	Steps  []int    `json:"steps"`
	Drain  []string `json:"drain"`
	Hosts  []string `json:"hosts"`
	Host   string   `json:"host"`
	Speed  float64  `json:"speed"`
	Resume bool     `json:"resume"`
	Why    string   `json:"why"`
}

// indices is nil where no steps are given, which means all.
func (r request) indices() []int {
	indices := slices.Clone(r.Steps)
	for i := range indices {
		indices[i]--
	}
	return indices
}

// readRequest refuses whatever it would not read: "steps" that are misspelt, or in the address, would otherwise approve them all.
func readRequest(r *http.Request, fields []string) (out request, err error) {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	switch fields = append([]string{"why"}, fields...); {
	case r.URL.RawQuery != "":
		err = errors.New("a change takes its fields in the body, and none in the address")
	case isAPI(r):
		err = out.fromJSON(r.Body, fields)
	case r.ContentLength != 0 && kind != "application/x-www-form-urlencoded":
		err = errors.New("this path takes a page's form; JSON goes to " + api + r.URL.Path)
	default:
		if err = r.ParseForm(); err == nil {
			err = out.fromForm(r.PostForm, append(fields, "next"))
		}
	}
	if err == nil && len(out.Why) > mostText {
		err = fmt.Errorf("why may have at most %d bytes", mostText)
	} else if err == nil && out.ID == "" && slices.Contains(fields, "id") {
		err = errors.New("the id of the plan is missing")
	}
	return out, fault.Input(err)
}

func (out *request) fromJSON(body io.Reader, fields []string) error {
	text, err := io.ReadAll(body)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return err
	}
	var given map[string]jsontext.Value
	if err := json.Unmarshal(text, &given); err != nil || given == nil {
		return errors.New("the body must be one JSON object, with each field once")
	} else if err := onlyKnown("field", slices.Sorted(maps.Keys(given)), fields); err != nil {
		return err
	} else if given["steps"].Kind() == 'n' {
		return errors.New("steps must be a list; leave it out for all")
	}
	err = json.Unmarshal(text, out)
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("%s has the wrong type; see %s/openapi.yaml", strings.TrimPrefix(string(wrong.JSONPointer), "/"), api)
	}
	return err
}

// fromForm approves only the steps that are ticked, even if none is.
func (out *request) fromForm(form url.Values, fields []string) (err error) {
	*out = request{ID: form.Get("id"), Steps: []int{}, Drain: names(form["drain"]), Hosts: names(form["hosts"]), Host: form.Get("host"), Why: strings.TrimSpace(form.Get("why"))}
	out.Resume = form.Get("resume") == "true"
	for _, text := range form["steps"] {
		number, notWhole := strconv.Atoi(text)
		out.Steps, err = append(out.Steps, number), cmp.Or(err, notWhole)
	}
	if err == nil && form.Has("speed") {
		out.Speed, err = units.Number(form.Get("speed"))
	}
	return cmp.Or(onlyKnown("field", slices.Sorted(maps.Keys(form)), fields), err)
}
