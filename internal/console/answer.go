package console

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"strings"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/live/users"
	"github.com/tonnage/tonnage/internal/live/watch"
)

var (
	errViewer     = errors.New("a viewer cannot change anything; that takes an approver")
	errTooOften   = errors.New("too many requests; wait a moment")
	errNoSuchPath = errors.New("there is nothing at this path, for this method")
)

func statusOf(err error) int {
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case tooLarge:
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, errViewer):
		return http.StatusForbidden
	case errors.Is(err, errTooOften):
		return http.StatusTooManyRequests
	case errors.Is(err, errNoSuchPath), errors.Is(err, inspect.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, watch.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, app.ErrNotReady), errors.Is(err, app.ErrBusy):
		return http.StatusServiceUnavailable
	case fault.IsInput(err):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// isAPI reports whether a request is a program's, which gets no page.
func isAPI(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, "/api/") || r.URL.Path == "/metrics" || r.URL.Path == "/healthz"
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		writeError(w, http.StatusInternalServerError, err.Error())
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(body, '\n'))
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, map[string]string{"error": message})
}

func (s *Server) view(r *http.Request, u users.User, title string) view {
	return view{Title: title, Status: s.console.Status(), User: u, URL: r.URL, Query: r.URL.Query()}
}

func (s *Server) fail(w http.ResponseWriter, r *http.Request, u users.User, err error) {
	status := statusOf(err)
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	if isAPI(r) {
		writeError(w, status, err.Error())
		return
	}
	v := s.view(r, u, http.StatusText(status))
	if v.Error, v.Still = err.Error(), !errors.Is(err, app.ErrNotReady); r.Method == http.MethodPost {
		v.Title, v.Back = "That was not done", local(r.PostFormValue("next"))
	} else if !v.Still {
		v.Title = "One moment"
	}
	s.pages.write(w, status, "error", v)
}

func (s *Server) ask(q question) func(http.ResponseWriter, *http.Request, users.User) {
	page := q.path[1:]
	// These have a form, beside which a mistake is best shown.
	hasForm := page == "what-if" || page == "maintenance" || page == "log"
	return func(w http.ResponseWriter, r *http.Request, u users.User) {
		parameters := newQuery(r, q.parameters, s.console.Clock.Now())
		var answer any
		err := parameters.err
		if err == nil {
			answer, err = q.answer(r.Context(), s.console, parameters)
		}
		switch err = cmp.Or(parameters.err, err); {
		case err != nil && (isAPI(r) || !hasForm || !fault.IsInput(err)):
			s.fail(w, r, u, err)
		case isAPI(r):
			writeJSON(w, http.StatusOK, answer)
		case err != nil:
			v := s.view(r, u, q.title)
			v.Error, v.Still = err.Error(), true
			s.pages.write(w, http.StatusBadRequest, page, v)
		default:
			v := s.view(r, u, q.title)
			v.Data, v.Still = answer, page == "what-if"
			if v.Cluster, _ = s.console.Cluster(); parameters.Has("id") {
				v.Title = parameters.Get("id")
			}
			s.pages.write(w, http.StatusOK, page, v)
		}
	}
}

func (s *Server) obey(c command) func(http.ResponseWriter, *http.Request, users.User) {
	return func(w http.ResponseWriter, r *http.Request, u users.User) {
		body, err := readRequest(r, c.fields)
		if err == nil {
			err = c.do(r.Context(), s.console, u.Name, body)
		}
		switch {
		case err != nil:
			s.fail(w, r, u, err)
		case isAPI(r):
			writeJSON(w, http.StatusOK, s.console.Status())
		default:
			http.Redirect(w, r, local(cmp.Or(c.next, r.PostFormValue("next"))), http.StatusSeeOther)
		}
	}
}

// export sends the audit log as a file. A failure midway breaks the connection, so that no part passes for the whole.
func (s *Server) export(w http.ResponseWriter, r *http.Request, u users.User) {
	parameters := newQuery(r, logParameters, s.console.Clock.Now())
	filter, write, kind := parameters.filter(), audit.WriteJSON, "application/jsonl"
	if parameters.err != nil {
		s.fail(w, r, u, parameters.err)
		return
	} else if path.Ext(r.URL.Path) == ".csv" {
		write, kind = audit.WriteCSV, "text/csv; charset=utf-8"
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Content-Disposition", `attachment; filename="audit`+path.Ext(r.URL.Path)+`"`)
	if err := write(r.Context(), w, string(s.console.Folder), filter); err != nil {
		s.Log.Warn("the export of the audit log failed", "cause", err.Error())
		panic(http.ErrAbortHandler)
	}
}
