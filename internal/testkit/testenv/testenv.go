// Package testenv finds what some tests need from outside the repository. They
// skip without it, unless .ci/run has provided it, when a skip would hide a broken set-up.
package testenv

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// The variables by which .ci/run says what it has provided.
const (
	hasPrograms = "TONNAGE_TEST_PROGRAMS"
	hasShared   = "TONNAGE_TEST_SHARED"
)

// Missing skips a test that lacks a program or a server, or fails it if they were provided.
func Missing(t testing.TB, reason string) {
	t.Helper()
	lack(t, hasPrograms, reason)
}

func lack(t testing.TB, provided, reason string) {
	t.Helper()
	if os.Getenv(provided) != "" {
		t.Fatal(reason)
	}
	t.Skip(reason)
}

// Long skips a test under -short, which is how the race detector runs them. It is for
// long tests that start no goroutines beyond those of shorter ones.
func Long(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("too long for -short")
	}
}

// Scaled returns the rounds or the size for a long test that starts goroutines: n, or a
// tenth of it under -short.
func Scaled[N int | uint64](n N) N {
	if testing.Short() {
		return max(n/10, 1)
	}
	return n
}

// Overlap runs a package's tests with more of them in parallel than there are cores. It is
// for those that mostly wait for servers. A -parallel on the command line still counts.
func Overlap(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+3)); err != nil {
		panic(err)
	}
	m.Run()
}

// Root returns the repository's top folder.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("no go.mod above the working folder")
	return ""
}

// Shared returns the path of a file in the folder of public traces and benchmark
// inputs, "shared", which lies beside the repository. Such a test is [Long].
func Shared(t testing.TB, name string) string {
	t.Helper()
	Long(t)
	path := filepath.Join(Root(t), "..", "shared", filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		noteSkip(t)
		lack(t, hasShared, "needs ../shared/"+name)
	}
	return path
}

// noteSkip adds the test's name to the file in which .ci/run collects those to run with the public data.
func noteSkip(t testing.TB) {
	t.Helper()
	path := os.Getenv("TONNAGE_TEST_SKIPPED")
	if path == "" {
		return
	}
	name, _, _ := strings.Cut(t.Name(), "/")
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(file, name)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Program returns the path of an installed program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs the program "+name)
	}
	return path
}

// Python makes policies run in python3 itself. What has that name on PATH may be a
// version manager's script, which takes longer to start than Python does.
func Python(t testing.TB) {
	t.Helper()
	Program(t, "python3")
	path, err := interpreter()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("TONNAGE_PYTHON", strings.TrimSpace(string(path)))
}

var interpreter = sync.OnceValues(exec.Command("python3", "-c", "import sys; print(sys.executable)").Output)
