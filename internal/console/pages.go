package console

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/live/users"
)

//go:embed pages static openapi.yaml
var files embed.FS

func serveStatic(w http.ResponseWriter, r *http.Request) {
	body, err := files.ReadFile("static/" + r.PathValue("name"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(body)))
	http.ServeContent(w, r, r.PathValue("name"), time.Time{}, bytes.NewReader(body))
}

func serveOpenAPI(w http.ResponseWriter, r *http.Request, _ users.User) {
	w.Header().Set("Content-Type", "application/yaml")
	http.ServeFileFS(w, r, files, "openapi.yaml")
}

// pages holds a template for each file of pages/, joined with the layout and the shared parts.
type pages map[string]*template.Template

func newPages(simulated bool) pages {
	shared := template.Must(template.New("layout.html").Funcs(functions(simulated)).ParseFS(files, "pages/layout.html", "pages/parts.html"))
	all := pages{}
	names, _ := fs.Glob(files, "pages/*.html")
	for _, name := range names {
		all[strings.TrimSuffix(strings.TrimPrefix(name, "pages/"), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return all
}

func (p pages) write(w http.ResponseWriter, status int, name string, v view) {
	var body bytes.Buffer
	if err := p[name].Execute(&body, v); err != nil {
		writeError(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w)
}

// view is what a template is given.
type view struct {
	Title  string
	Status app.Status
	User   users.User
	URL    *url.URL
	Query  url.Values
	// Data is the API's answer. Cluster, which may be nil, gives forms their suggestions.
	Data    any
	Cluster *inspect.Cluster
	// Error is what went wrong, and Back the page to return to.
	Error, Back string
	// Still keeps the page from being refreshed, but for its bar.
	Still bool
}

// On returns the view with other data, for a shared part.
func (v view) On(data any) view {
	v.Data = data
	return v
}

// Approves reports whether the user's approvals would be carried out.
func (v view) Approves() bool {
	return v.User.Role == users.Approver && v.Status.Acts && !v.Status.Ended
}

// Here is the page's own address.
func (v view) Here() string { return local(v.URL.RequestURI()) }

// In reports whether the page is at one of some paths.
func (v view) In(paths ...string) bool {
	return slices.Contains(paths, v.URL.Path)
}

// At returns a path with the page's parameters, of which some are changed. Those that are empty are left out.
func (v view) At(path string, changes ...any) string {
	query := maps.Clone(v.Query)
	for i := 0; i+1 < len(changes); i += 2 {
		query.Set(fmt.Sprint(changes[i]), fmt.Sprint(changes[i+1]))
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return strings.Join(values, "") == "" })
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

// heading is that of a column by which a list can be sorted.
type heading struct{ Label, Link, Order string }

// Heading returns that of a column, which sorts the lowest first, or the highest if it begins with a minus.
func (v view) Heading(list, column, label string) heading {
	if v.In("/host") {
		list = "/host"
	}
	h, now := heading{Label: label}, v.Query.Get("sort")
	if name := strings.TrimPrefix(column, "-"); now == name {
		h.Order, column = "ascending", "-"+name
	} else if now == "-"+name {
		h.Order, column = "descending", name
	}
	h.Link = v.At(list, "sort", column, "page", "")
	return h
}
