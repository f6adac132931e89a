package console

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
)

// All steps are approved only by a JSON object that says nothing but id and why, as another JSON reader sees it.
func FuzzRequest(f *testing.F) {
	for _, seed := range []string{`{"id":"a"}`, `{"id":"a","steps":[1,2],"why":"é"}`, `{"id":"a","steps":null}`, `{"id":"a","st\u0065ps":[]}`, "id=a&steps=1&steps=2", "id=a", "speed=1e9;%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, prefix := range []string{"", api} {
			for _, c := range commands {
				r := httptest.NewRequest(http.MethodPost, prefix+c.path, strings.NewReader(body))
				r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
				got, err := readRequest(r, c.fields)
				if err != nil && !fault.IsInput(err) || err == nil && len(got.Why) > mostText {
					t.Fatalf("%s: %+v, %v", r.URL, got, err)
				} else if err != nil || c.path != "/plan/approve" || got.indices() != nil {
					continue
				}
				var given map[string]string
				err = json.Unmarshal([]byte(body), &given)
				if delete(given, "why"); err != nil || prefix == "" || len(given) != 1 || given["id"] != got.ID {
					t.Fatalf("%s approves all", r.URL)
				}
			}
		}
	})
}

func FuzzQuery(f *testing.F) {
	for _, seed := range []string{"q=a+b&sort=-cpu&page=2", "since=7d&until=2026-01-01", "page=1e400&page=", "%;&=", "id="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		q := newQuery(&http.Request{URL: &url.URL{RawQuery: raw}}, append([]string{"sort", "page"}, logParameters...), time.Unix(0, 0))
		list, filter := q.list(), q.filter()
		if q.err != nil && !fault.IsInput(q.err) || q.err == nil && (len(list.Text) > mostText || filter.Text != list.Text) {
			t.Fatalf("%+v, %+v, %v", list, filter, q.err)
		}
	})
}

func FuzzNextPage(f *testing.F) {
	for _, seed := range []string{"/plan", "/hosts?q=//a", "//example.org", "/?/../..//example.org", "/\\a", "/?\r\nA: b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, next string) {
		w := httptest.NewRecorder()
		http.Redirect(w, httptest.NewRequest(http.MethodPost, "/login", nil), local(next), http.StatusSeeOther)
		if to, _, _ := strings.Cut(w.Header().Get("Location"), "?"); path.Dir(to) != "/" || strings.Count(to, "/") != 1 || strings.ContainsAny(to, "\\\t\r\n") {
			t.Fatalf("it leads to %q", to)
		}
	})
}

func TestSessionsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, _ := newLogins("", nil)
		a := l.byToken(l.firstToken)
		idle, busy := l.begin(a), l.begin(a)
		for age := time.Hour; age <= sessionLife+time.Hour; age += time.Hour {
			time.Sleep(time.Hour)
			if (l.bySession(busy) != nil) != (age <= sessionLife) || age == sessionIdle+time.Hour && l.bySession(idle) != nil {
				t.Fatalf("wrong after %s", age)
			}
		}
		oldest := l.begin(a)
		for range mostSessions {
			time.Sleep(time.Second)
			l.begin(a)
		}
		if len(l.sessions) != mostSessions || l.bySession(oldest) != nil {
			t.Errorf("%d sessions", len(l.sessions))
		}
	})
}
