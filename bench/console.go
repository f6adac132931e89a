package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

var consolePages = []string{"/", "/hosts?sort=-cpu", "/vms?sort=-cpu", "/search?q=vm-1", "/host?id=host-1", "/vm?id=vm-1", "/plan", "/what-if?lose=host-1", "/what-if?drain=host-1"}

// serve starts a console, asks for each page once, and stops it. It notes the slowest page.
func (b *bench) serve(args []string, vms int) cost {
	cmd, start := exec.CommandContext(b.ctx, b.tonnage, append(args, "--listen", "127.0.0.1:0")...), time.Now()
	out, err := cmd.StdoutPipe()
	b.must(err)
	b.must(cmd.Start())
	defer cmd.Process.Kill() //nolint:errcheck // It has ended, unless a page failed.
	line, err := bufio.NewReader(out).ReadString('\n')
	b.must(err)
	address, token, _ := strings.Cut(strings.TrimSpace(line), "/?token=")
	var slowest time.Duration
	var which string
	for _, page := range consolePages {
		request, err := http.NewRequestWithContext(b.ctx, http.MethodGet, address+page, nil)
		b.must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		asked := time.Now()
		answer, err := http.DefaultClient.Do(request)
		b.must(err)
		_, err = io.Copy(io.Discard, answer.Body)
		if b.must(err); answer.Body.Close() != nil || answer.StatusCode != http.StatusOK {
			b.must(fmt.Errorf("%s gave %s", page, answer.Status))
		}
		if took := time.Since(asked); took > slowest {
			slowest, which = took, page
		}
	}
	b.must(cmd.Process.Signal(os.Interrupt))
	b.must(cmd.Wait())
	b.note(fmt.Sprintf("the slowest page of a console with %d VMs", vms), "%s, %d ms", which, slowest.Milliseconds())
	return costOf(cmd.ProcessState, start)
}
