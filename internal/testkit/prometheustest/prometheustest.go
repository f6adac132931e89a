// Package prometheustest starts a real Prometheus on loopback, with a history that the test plants.
package prometheustest

import (
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

// Series is evenly spaced samples, the last of them taken at End.
type Series struct {
	// Name is the metric with its labels, such as `pve_up{id="qemu/100"}`.
	Name   string
	End    time.Time
	Step   time.Duration
	Values []float64
}

// Counter returns the values of a counter that starts at 0 and then grows at each
// rate, in units a second, for one step.
func Counter(step time.Duration, rates []float64) []float64 {
	values := make([]float64, len(rates)+1)
	for i, rate := range rates {
		values[i+1] = values[i] + rate*step.Seconds()
	}
	return values
}

// Start returns the URL of a server that holds the series until the test ends.
func Start(t testing.TB, series ...Series) string {
	t.Helper()
	program, dir := testenv.Program(t, "prometheus"), t.TempDir()
	backfill(t, dir, series)
	must(t, os.WriteFile(filepath.Join(dir, "config.yml"), []byte("global: {}\n"), 0o600))
	address := freeAddress(t)
	var log bytes.Buffer
	server := exec.CommandContext(t.Context(), program, "--config.file=config.yml", "--storage.tsdb.path=data",
		"--storage.tsdb.retention.time=100y", "--web.listen-address="+address)
	server.Dir, server.Stderr = dir, &log
	must(t, server.Start())
	ended := make(chan struct{})
	go func() {
		_ = server.Wait() // It is killed with the test's context.
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	for deadline := time.After(2 * time.Minute); !ready(t, "http://"+address); {
		select {
		case <-ended:
			t.Fatalf("Prometheus ended:\n%s", &log)
		case <-deadline:
			t.Fatal("Prometheus did not become ready")
		case <-time.After(50 * time.Millisecond):
		}
	}
	return "http://" + address
}

func backfill(t testing.TB, dir string, series []Series) {
	t.Helper()
	if len(series) == 0 {
		return
	}
	var text bytes.Buffer
	for _, s := range series {
		for i, value := range s.Values {
			fmt.Fprintf(&text, "%s %g %d\n", s.Name, value, s.End.Add(-time.Duration(len(s.Values)-1-i)*s.Step).Unix())
		}
	}
	text.WriteString("# EOF\n")
	must(t, os.WriteFile(filepath.Join(dir, "history.om"), text.Bytes(), 0o600))
	// With the default of two hours a block, a week takes seconds to write.
	tool := exec.CommandContext(t.Context(), testenv.Program(t, "promtool"),
		"tsdb", "create-blocks-from", "openmetrics", "-q", "--max-block-duration=744h", "history.om", "data")
	tool.Dir = dir
	if out, err := tool.CombinedOutput(); err != nil {
		t.Fatalf("promtool: %v\n%s", err, out)
	}
}

func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func ready(t testing.TB, url string) bool {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/-/ready", nil)
	must(t, err)
	response, err := (&http.Client{Timeout: 5 * time.Second}).Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
