package webhook

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func TestSend(t *testing.T) {
	var got []Event
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var e Event
		switch {
		case r.URL.Path == "/secret-moved":
			http.Redirect(w, r, "/secret", http.StatusTemporaryRedirect)
		case r.Header.Get("Authorization") != "Bearer secret" || json.NewDecoder(r.Body).Decode(&e) != nil:
			http.Error(w, "not secret", http.StatusForbidden)
		default:
			got = append(got, e)
		}
	}))
	good, e := Target{server.URL + "/secret", "secret"}, Event{Title: "t", Lines: slices.Repeat([]string{"```<!channel>"}, 25)}
	if err := good.Send(t.Context(), e); err != nil || len(got) != 1 || got[0].Lines[20] != "and 5 more" || strings.Count(got[0].Text, "`") != 6 || strings.Contains(got[0].Text, "<") {
		t.Fatal(got, err)
	}
	fails := func(target Target) {
		if err := target.Send(t.Context(), e); err == nil || strings.Contains(err.Error(), "secret") || len(got) > 1 {
			t.Errorf("%v: %v", target, err)
		}
	}
	fails(Target{good.URL + "-moved", "secret"})
	fails(Target{good.URL, "secret too"})
	fails(Target{good.URL, "secret\nline"})
	fails(Target{good.URL + "%zz", ""})
	server.Close()
	fails(good)
}

func TestValidate(t *testing.T) {
	for address, valid := range map[string]bool{
		"https://chat.example.org/secret": true, "http://localhost:1/secret": true, "http://[::1]/secret": true,
		"http://chat.example.org/secret": false, "chat.example.org/secret": false, "https://secret%": false, "": false,
	} {
		if err := (Target{URL: address}).Validate(); (err == nil) != valid || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
