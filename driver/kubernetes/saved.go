package kubernetes

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
)

// The limits of a saved list. Kubernetes keeps no object above 1.5 MiB, and is made for 150,000 pods.
const (
	mostItemBytes = 64 << 20
	mostItems     = 2_000_000
)

var savedHead = regexp.MustCompile(`^\s*\{\s*("apiVersion"\s*:|"kind"\s*:\s*"\w*List"|"(items|metadata)"\s*:)`)

func init() {
	driver.Register(driver.Driver{
		Name: "kubectl", Recognises: isSaved,
		Form: "FILE.json", Summary: "a Kubernetes cluster, as kubectl get -o json prints it",
		Exporter: "kubernetes", SelfContained: true,
		Open: func(_ context.Context, o driver.Options) (driver.Source, string, error) {
			key, err := filepath.Abs(o.Address)
			return saved(o.Address), key, err
		},
	})
}

func isSaved(head []byte) bool {
	text, err := plain(bytes.NewReader(head))
	if err != nil {
		return false
	}
	head, _ = io.ReadAll(text) // It may end anywhere.
	return savedHead.Match(head)
}

// plain undoes gzip, and the UTF-16 or byte-order mark that PowerShell writes.
func plain(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	switch head, _ := buffered.Peek(2); string(head) {
	case "\x1f\x8b":
		unzipped, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		return transform.NewReader(unzipped, unicode.BOMOverride(transform.Nop)), nil
	case "\xff\xfe", "\xfe\xff", "\xef\xbb":
		return transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), nil
	}
	return buffered, nil
}

// saved is the path of what kubectl printed.
type saved string

func (path saved) Close() error { return nil }

// Snapshot streams the file, which for a large cluster is gigabytes. Its time is the file's.
func (path saved) Snapshot(context.Context, time.Duration) (*cluster.Snapshot, error) {
	file, err := os.Open(string(path))
	if err != nil {
		return nil, fault.Input(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	s, err := readSaved(file)
	if err != nil {
		return nil, fault.Inputf("%s: %w", path, err)
	}
	s.Source, s.Time = filepath.Base(string(path)), time.Duration(info.ModTime().UnixNano())
	return s, nil
}

func readSaved(r io.Reader) (*cluster.Snapshot, error) {
	r, err := plain(r)
	if err != nil {
		return nil, err
	}
	inv, rest, items := newInventory(), &io.LimitedReader{R: r, N: mostItemBytes}, 0
	next, err := readLists(rest, "", func(kind string, text []byte) error {
		if rest.N, items = mostItemBytes, items+1; items > mostItems {
			return fmt.Errorf("a list may have at most %d items", mostItems)
		}
		return inv.add(kind, text)
	})
	if rest.N == 0 {
		return nil, fmt.Errorf("item %d is longer than %d MiB", items+1, mostItemBytes>>20)
	} else if err != nil {
		return nil, err
	} else if next != "" {
		return nil, errors.New("it is only the first page of a list")
	}
	s, err := inv.snapshot()
	for _, kind := range []string{"Pod", "PodDisruptionBudget"} {
		if err == nil && !inv.listed[kind] {
			s.Warnings = append(s.Warnings, "the file has no "+kind+", so the cluster is taken to have none")
		}
	}
	if err == nil && inv.lacksNamespaces() {
		s.Warnings = append(s.Warnings, "the file has the pods of "+inv.pods[0].namespace+" alone: without kubectl's -A, nodes look emptier than they are")
	}
	return s, err
}

// lacksNamespaces reports whether there are several, and yet all pods are of one that is not the system's.
func (inv *inventory) lacksNamespaces() bool {
	return len(inv.namespaces) > 1 && len(inv.pods) > 0 && !slices.ContainsFunc(inv.pods, func(p *pod) bool {
		return p.namespace != inv.pods[0].namespace || p.namespace == metav1.NamespaceSystem
	})
}
