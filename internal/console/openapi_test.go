package console_test

import (
	"errors"
	"fmt"
	"maps"
	"mime"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/console"
	"github.com/tonnage/tonnage/internal/live/audit"
)

// A place is a value of openapi.yaml, with its JSON pointer.
type place struct {
	value   any
	pointer string
}

type description struct {
	root     place
	mutex    sync.Mutex
	compiler *jsonschema.Compiler
}

var described = sync.OnceValue(func() *description {
	d := &description{compiler: jsonschema.NewCompiler()}
	text, err := os.ReadFile("openapi.yaml")
	err = errors.Join(err, yaml.Unmarshal(text, &d.root.value))
	forbidUnknown(d.root.value)
	d.compiler.AssertFormat()
	if err = errors.Join(err, d.compiler.AddResource("openapi.json", d.root.value)); err != nil {
		panic(err)
	}
	return d
})

func forbidUnknown(value any) {
	object, _ := value.(map[string]any)
	for _, part := range object {
		forbidUnknown(part)
	}
	if object["properties"] != nil {
		object["additionalProperties"] = false
	}
}

// at follows keys, and any reference that they lead to.
func (d *description) at(p place, keys ...string) place {
	for _, key := range keys {
		p.pointer += "/" + strings.ReplaceAll(key, "/", "~1")
		if list, isList := p.value.([]any); isList {
			n, _ := strconv.Atoi(key)
			p.value = list[n]
		} else {
			object, _ := p.value.(map[string]any)
			p.value = object[key]
		}
		if object, _ := p.value.(map[string]any); object["$ref"] != nil {
			p = d.at(d.root, strings.Split(object["$ref"].(string), "/")[1:]...)
		}
	}
	return p
}

// names returns the keys of an object, or the indices of a list.
func (p place) names() []string {
	object, _ := p.value.(map[string]any)
	names := slices.Sorted(maps.Keys(object))
	list, _ := p.value.([]any)
	for i := range list {
		names = append(names, strconv.Itoa(i))
	}
	return names
}

func (d *description) operation(call string) place {
	method, path, _ := strings.Cut(call, " ")
	return d.at(d.root, "paths", path, strings.ToLower(method))
}

// check passes over what is no call of the API.
func (d *description) check(a answer) error {
	responses := d.at(d.operation(a.Request.Method+" "+a.Request.URL.Path), "responses")
	if responses.value == nil {
		return nil
	}
	response := d.at(responses, strconv.Itoa(a.StatusCode))
	if response.value == nil {
		if response = d.at(responses, "default"); !strings.Contains(d.at(response, "description").value.(string), fmt.Sprintf("- %d:", a.StatusCode)) {
			return fmt.Errorf("the status %d is not described", a.StatusCode)
		}
	}
	kind, _, _ := mime.ParseMediaType(a.Header.Get("Content-Type"))
	if d.at(response, "content", kind).value == nil {
		return fmt.Errorf("the type %q is not described", kind)
	} else if kind != "application/json" {
		return nil
	}
	d.mutex.Lock()
	schema, err := d.compiler.Compile("openapi.json#" + d.at(response, "content", kind, "schema").pointer)
	d.mutex.Unlock()
	value, notJSON := jsonschema.UnmarshalJSON(strings.NewReader(a.body))
	if err != nil || notJSON != nil {
		return errors.Join(err, notJSON)
	}
	return schema.Validate(value)
}

func TestOpenAPIHasTheServersCalls(t *testing.T) {
	d, have, want := described(), map[string][]string{}, map[string][]string{}
	for _, path := range d.at(d.root, "paths").names() {
		for _, method := range d.at(d.root, "paths", path).names() {
			call := strings.ToUpper(method) + " " + path
			names := d.at(d.operation(call), "requestBody", "content", "application/json", "schema", "properties").names()
			for _, i := range d.at(d.operation(call), "parameters").names() {
				names = append(names, d.at(d.operation(call), "parameters", i, "name").value.(string))
			}
			have[call] = slices.Sorted(slices.Values(names))
		}
	}
	routes := console.Routes()
	for call, takes := range routes {
		if _, isPage := routes[strings.Replace(call, " ", " "+api, 1)]; isPage || call == "GET /{$}" {
			continue
		} else if strings.HasPrefix(call, "POST") {
			takes = append([]string{"why"}, takes...)
		}
		want[call] = slices.Sorted(slices.Values(takes))
	}
	if !maps.EqualFunc(have, want, slices.Equal) {
		t.Errorf("openapi.yaml has\n%v\nand the server\n%v", have, want)
	}
}

// An answer shows only the fields that its state fills, so the types themselves are compared too.
func TestOpenAPIHasTheAnswersFields(t *testing.T) {
	d := described()
	types := map[string]any{
		"/status": app.Status{}, "/cluster": inspect.Overview{}, "/hosts": inspect.List[inspect.Host]{}, "/vms": inspect.List[inspect.VM]{},
		"/search": inspect.Found{}, "/host": inspect.HostDetail{}, "/vm": inspect.VMDetail{}, "/plan": app.Plans{}, "/what-if": app.Answer{},
		"/maintenance": app.Waves{}, "/savings": app.Savings{}, "/log": audit.Page{},
	}
	for _, call := range calls("GET " + api) {
		if schema := d.at(d.operation(call), "responses", "200", "content", "application/json", "schema"); schema.value != nil {
			d.compare(t, schema, reflect.TypeOf(types[strings.TrimPrefix(call, "GET "+api)]))
		}
	}
}

func (d *description) compare(t *testing.T, schema place, kind reflect.Type) {
	switch {
	case kind == nil:
		t.Errorf("no type is listed for %s", schema.pointer)
	case d.at(schema, "anyOf").value != nil:
		d.compare(t, d.at(schema, "anyOf", "0"), kind)
	case kind.Kind() == reflect.Pointer:
		d.compare(t, schema, kind.Elem())
	case kind.Kind() == reflect.Slice:
		d.compare(t, d.at(schema, "items"), kind.Elem())
	case kind.Kind() == reflect.Struct && kind != reflect.TypeFor[time.Time]():
		var fields []string
		required, _ := d.at(schema, "required").value.([]any)
		for _, f := range reflect.VisibleFields(kind) {
			if name, options, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
				fields = append(fields, name)
				d.compare(t, d.at(schema, "properties", name), f.Type)
				if slices.Contains(required, any(name)) == strings.Contains(options, "omit") {
					t.Errorf("%s: %s must be required unless it can be left out", schema.pointer, name)
				}
			}
		}
		if slices.Sort(fields); !slices.Equal(fields, d.at(schema, "properties").names()) {
			t.Errorf("%s has %q, and %s has %q", schema.pointer, d.at(schema, "properties").names(), kind, fields)
		}
	}
}

// readsWell expects every page and call to succeed.
func (c client) readsWell(host, vm string) {
	c.t.Helper()
	for call, a := range c.readAll(host, vm) {
		if a.StatusCode != 200 {
			c.t.Errorf("%s: status %d\n%.2000s", call, a.StatusCode, a.body)
		}
	}
}

func TestAnswersForASnapshot(t *testing.T) {
	t.Parallel()
	c := start(t, snapshot)
	c.readsWell("node-1", "db-1")
	if s := c.status(); s.Kind != "snapshot" || s.Faults == 0 || s.Waiting == 0 || s.Acts {
		t.Errorf("status: %+v", s)
	}
	if file, _ := os.ReadFile("openapi.yaml"); c.want(200, "GET "+api+"/openapi.yaml", "").body != string(file) {
		t.Error("another openapi.yaml is served")
	}
	for path, status := range map[string]int{
		"/what-if": 200, "/what-if?drain=node-1": 200, "/what-if?lose=all": 200, "/what-if?vms=99&vm=cpu=1,memory=64": 200, "/maintenance?hosts=all": 200,
		"/hosts?sort=-memory&page=9": 200, "/vms?q=nothing": 200, "/log?since=7d&until=2030-01-01": 200, "/what-if?lose=node-3&lose=node-4": 200,
		"/host": 400, "/host?id=node-1&id=node-2": 400, "/hosts?sort=size": 400, "/hosts?page=x": 400, "/hosts?limit=1": 400, "/vms?q=%zz": 400,
		"/what-if?vms=20001&vm=cpu=1,memory=1": 400, "/what-if?vms=1": 400, "/what-if?lose=rack=none": 400, "/log?since=soon": 400, "/log?since=1d&since=2d": 400,
		"/maintenance?hosts=x": 400, "/host?id=x": 404, "/vm?id=x": 404, "/nothing": 404, "/pause": 404,
	} {
		c.want(status, "GET "+api+path, "")
		if a := c.want(status, "GET "+path, ""); !strings.Contains(a.body, "<main") {
			t.Errorf("%s is no page: %s", path, a.body)
		}
	}
	c.want(400, "GET "+api+"/log.csv?since=soon", "")
	for path, body := range bodies(c.proposal().ID, "node-2") {
		if a := c.send("POST "+api+path, body); a.StatusCode != 409 && a.StatusCode != 400 {
			t.Errorf("%s on a snapshot: %d %s", path, a.StatusCode, a.body)
		}
	}
}

// bodies has one that is well formed for each command.
func bodies(plan, host string) map[string]string {
	values, all := map[string]string{"id": strconv.Quote(plan), "steps": "[1]", "host": strconv.Quote(host), "speed": "60"}, map[string]string{}
	values["drain"], values["hosts"] = "["+values["host"]+"]", "["+values["host"]+"]"
	for _, call := range calls("POST " + api) {
		body := `{"why": "a test"`
		for _, field := range console.Routes()[call] {
			body += fmt.Sprintf(", %q: %s", field, values[field])
		}
		all[strings.TrimPrefix(call, "POST "+api)] = body + "}"
	}
	return all
}

func TestAnswersThroughAPlanAndAMaintenance(t *testing.T) {
	t.Parallel()
	c := simulate(t, "--apply")
	o := c.proposal()
	id, host, vm := fmt.Sprintf(`{"id": %q}`, o.ID), o.Steps[0].From, o.Steps[0].VM
	c.readsWell(host, vm)

	c.post(200, "/pause", "")
	c.post(200, "/plan/approve", id)
	c.post(409, "/plan/approve", id)
	if s := c.status(); s.Pause == nil || s.Work == nil || s.Work.Running || s.Work.Of != len(o.Steps) {
		t.Errorf("paused and approved: %+v, %+v", s, s.Work)
	}
	c.readsWell(host, vm)

	c.post(200, "/resume", "{}")
	await(t, "the plan to run", func() bool { return c.plans().Running != nil })
	c.readsWell(host, vm)
	c.post(200, "/speed", `{"speed": 3600}`)
	if last := c.ended(o.ID); last.Outcome != audit.Done || last.Done != len(o.Steps) {
		t.Errorf("it ended as %+v", last)
	}
	await(t, "savings", func() bool { return get[app.Savings](c, "/savings").Total.Saved.KWh > 0 })
	if d := get[inspect.VMDetail](c, "/vm?id="+vm); d.VM.Host != o.Steps[0].Host || !strings.Contains(d.Why[0], "moved it here from "+host) {
		t.Errorf("%s is on %s: %q", vm, d.VM.Host, d.Why)
	}

	c.post(200, "/speed", `{"speed": 1}`)
	host = o.Steps[0].Host
	c.post(200, "/maintenance/start", fmt.Sprintf(`{"hosts": [%q]}`, host))
	await(t, "the maintenance to begin", func() bool { return len(get[app.Waves](c, "/maintenance").Progress) > 0 })
	c.readsWell(host, vm)
	c.post(200, "/speed", `{"speed": 3600}`)
	if last := c.ended(get[app.Waves](c, "/maintenance").Order.ID); last.Outcome != audit.Done {
		t.Errorf("the maintenance ended as %+v", last)
	}
	c.readsWell(host, vm)
}

func TestAnswersAfterASimulationsEnd(t *testing.T) {
	t.Parallel()
	c := start(t, scenario(t, "2h"), "--apply", "--approve", "all", "--speed", "86400")
	await(t, "the end", func() bool { return c.status().Ended })
	c.readsWell("a-0", "vm-01")
	c.post(409, "/plan/approve", `{"id": "0"}`)
}
