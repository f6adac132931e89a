package console

import (
	"context"
	"net/http"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/live/users"
)

// api leads the paths of the JSON calls. Without it, each is a page or a page's form.
const api = "/api/v1"

// logPage is how many entries of the audit log make a page.
const logPage = 100

// A question reads, by its parameters.
type question struct {
	path, title string
	parameters  []string
	answer      func(ctx context.Context, c *app.Console, q *query) (any, error)
}

var (
	listParameters = []string{"q", "sort", "page"}
	logParameters  = []string{"q", "host", "vm", "since", "until"}
)

// about answers from the cluster as it was last seen.
func about[T any](answer func(*inspect.Cluster, *query) (T, error)) func(context.Context, *app.Console, *query) (any, error) {
	return func(_ context.Context, c *app.Console, q *query) (any, error) {
		now, err := c.Cluster()
		if err != nil {
			return nil, err
		}
		return answer(now, q)
	}
}

var questions = []question{
	{"/status", "Status", nil, func(_ context.Context, c *app.Console, _ *query) (any, error) { return c.Status(), nil }},
	{"/cluster", "Cluster", nil, about(func(c *inspect.Cluster, _ *query) (inspect.Overview, error) { return c.Overview(), nil })},
	{"/hosts", "Hosts", listParameters, about(func(c *inspect.Cluster, q *query) (inspect.List[inspect.Host], error) { return c.ListHosts(q.list()) })},
	{"/vms", "VMs", listParameters, about(func(c *inspect.Cluster, q *query) (inspect.List[inspect.VM], error) { return c.ListVMs(q.list()) })},
	{"/search", "Search", []string{"q"}, about(func(c *inspect.Cluster, q *query) (inspect.Found, error) { return c.Search(q.Get("q")), nil })},
	{"/host", "Host", []string{"id", "sort", "page"}, func(ctx context.Context, c *app.Console, q *query) (any, error) {
		return c.Host(ctx, q.required("id"), q.list())
	}},
	{"/vm", "VM", []string{"id"}, func(ctx context.Context, c *app.Console, q *query) (any, error) { return c.VM(ctx, q.required("id")) }},
	{"/plan", "Plan", nil, func(_ context.Context, c *app.Console, _ *query) (any, error) { return c.Plans(), nil }},
	{"/what-if", "What if", []string{"lose", "drain", "vms", "vm", "hosts", "host"}, func(ctx context.Context, c *app.Console, q *query) (any, error) {
		return c.WhatIf(ctx, app.Question{
			Lose: names(q.Values["lose"]), Drain: names(q.Values["drain"]), VMs: q.count("vms"), VM: q.Get("vm"), Hosts: q.count("hosts"), Host: q.Get("host"),
		})
	}},
	{"/maintenance", "Maintenance", []string{"hosts"}, func(ctx context.Context, c *app.Console, q *query) (any, error) {
		return c.Waves(ctx, names(q.Values["hosts"]))
	}},
	{"/savings", "Savings", nil, func(_ context.Context, c *app.Console, _ *query) (any, error) { return c.Savings() }},
	{"/log", "Audit log", append([]string{"before"}, logParameters...), func(ctx context.Context, c *app.Console, q *query) (any, error) {
		return c.Log(ctx, q.filter(), int64(q.count("before")), logPage)
	}},
}

// titles has each page's, by its path.
var titles = func() map[string]string {
	all := map[string]string{"/": "Cluster"}
	for _, q := range questions {
		all[q.path] = q.title
	}
	return all
}()

// A command changes something, by some fields of a [request] and its Why. Its form leads to a page.
type command struct {
	path, next string
	fields     []string
	do         func(ctx context.Context, c *app.Console, who string, r request) error
}

var commands = []command{
	{"/plan/approve", "/plan", []string{"id", "steps"}, func(ctx context.Context, c *app.Console, who string, r request) error {
		return c.Approve(ctx, who, r.Why, r.ID, r.indices())
	}},
	{"/plan/reject", "/plan", []string{"id"}, func(_ context.Context, c *app.Console, who string, r request) error {
		return c.Reject(who, r.Why, r.ID)
	}},
	{"/plan/propose", "/plan", []string{"drain"}, func(ctx context.Context, c *app.Console, who string, r request) error {
		return c.ProposeDrain(ctx, who, r.Why, r.Drain)
	}},
	{"/maintenance/start", "/maintenance", []string{"hosts", "resume"}, func(_ context.Context, c *app.Console, who string, r request) error {
		return c.StartWaves(who, r.Why, r.Hosts, r.Resume)
	}},
	{"/uncordon", "", []string{"host"}, func(_ context.Context, c *app.Console, who string, r request) error {
		return c.Release(who, r.Why, r.Host)
	}},
	{"/pause", "", nil, func(_ context.Context, c *app.Console, who string, r request) error {
		return c.SetPause(who, r.Why, true)
	}},
	{"/resume", "", nil, func(_ context.Context, c *app.Console, who string, r request) error {
		return c.SetPause(who, r.Why, false)
	}},
	{"/stop", "", nil, func(_ context.Context, c *app.Console, who string, r request) error { return c.Stop(who, r.Why) }},
	{"/speed", "", []string{"speed"}, func(_ context.Context, c *app.Console, _ string, r request) error { return c.SetSpeed(r.Speed) }},
}

// A route needs a login, and takes some parameters or fields.
type route struct {
	pattern string
	takes   []string
	handle  func(http.ResponseWriter, *http.Request, users.User)
}

func (s *Server) routes(metrics http.Handler) []route {
	passOn := func(w http.ResponseWriter, r *http.Request, _ users.User) { metrics.ServeHTTP(w, r) }
	all := []route{
		{"GET " + api + "/log.csv", logParameters, s.export},
		{"GET " + api + "/log.jsonl", logParameters, s.export},
		{"GET " + api + "/openapi.yaml", nil, serveOpenAPI},
		{"GET /metrics", nil, passOn},
		{"GET /healthz", nil, passOn},
	}
	for _, q := range questions {
		all = append(all, route{"GET " + q.path, q.parameters, s.ask(q)}, route{"GET " + api + q.path, q.parameters, s.ask(q)})
		if q.path == "/cluster" {
			all = append(all, route{"GET /{$}", q.parameters, s.ask(q)})
		}
	}
	for _, c := range commands {
		all = append(all, route{"POST " + c.path, c.fields, s.obey(c)}, route{"POST " + api + c.path, c.fields, s.obey(c)})
	}
	return all
}

func (s *Server) mux(metrics http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	for _, r := range s.routes(metrics) {
		mux.Handle(r.pattern, s.private(r.handle))
	}
	mux.Handle("/", s.private(func(w http.ResponseWriter, r *http.Request, u users.User) { s.fail(w, r, u, errNoSuchPath) }))
	// These few tell nothing of the cluster, and so need no login.
	mux.HandleFunc("GET /static/{name}", serveStatic)
	mux.HandleFunc("POST /login", s.logIn)
	mux.HandleFunc("POST /logout", s.logOut)
	return mux
}
