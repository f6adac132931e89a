package docs_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/cli"
)

// visit starts a console on a free port of loopback, opens the address that it prints, and stops it.
func visit(t *testing.T, args []string) {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	printed, stdout := io.Pipe()
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		var stderr strings.Builder
		if code := cli.Run(ctx, append(args, "--listen", "127.0.0.1:0"), stdout, &stderr); code != 0 {
			t.Errorf("%v: exit code %d\n%s", args, code, &stderr)
		}
		stdout.Close()
	}()
	defer func() { stop(); printed.Close(); <-ended }()
	address, err := bufio.NewReader(printed).ReadString('\n')
	must(t, err)
	// Without a token in the address, the page asks for one.
	want := http.StatusUnauthorized
	if strings.Contains(address, "token=") {
		want = http.StatusOK
	}
	jar, _ := cookiejar.New(nil)
	for browser := (http.Client{Jar: jar}); ; time.Sleep(50 * time.Millisecond) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSpace(address), nil)
		must(t, err)
		answer, err := browser.Do(request)
		must(t, err)
		if answer.Body.Close(); answer.StatusCode == want {
			return
		} else if answer.StatusCode != http.StatusServiceUnavailable { // The cluster has not been read yet.
			t.Fatalf("%v: the status is %d", args, answer.StatusCode)
		}
	}
}
