package users

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tonnage/tonnage/internal/fault"
)

func TestUsersAddedAtOnceAreAllKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.yaml")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	names := []string{"007", "null", "1e3", "on-call@example.org", "zoë", "名"}
	tokens := make([]string, len(names))
	var group sync.WaitGroup
	for i, name := range names {
		group.Go(func() { tokens[i], _ = Set(path, name, Approver) })
	}
	group.Wait()
	all, err := Read(path)
	for i, name := range names {
		if !slices.Contains(all, User{name, Approver, Digest(tokens[i])}) {
			t.Errorf("%s is not among %v: %v", name, all, err)
		}
	}
}

func TestNamesThatCouldPassForOthersAreRefused(t *testing.T) {
	for _, name := range []string{"", "Tonnage", "standing approval", "=a", "a\n", "a\u202e", strings.Repeat("a", 65)} {
		if _, err := Set(filepath.Join(t.TempDir(), "users.yaml"), name, Viewer); !fault.IsInput(err) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestABadFileNamesItsLineAndIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "users.yaml")
	for _, second := range []string{
		"name: A, role: viewer, token_sha256: " + Digest("b"), "name: b, role: viewer, token_sha256: " + strings.ToUpper(Digest("a")),
		"name: b, role: admin, token_sha256: " + Digest("b"), "name: b, token_sha256: " + Digest("b"), "name: b, role: viewer, token_sha256: abc",
		"name: b, role: viewer, token_sha256: " + Digest(""), "name: b, role: viewer, token: abc",
	} {
		text := fmt.Sprintf("users:\n  - {name: a, role: viewer, token_sha256: %s}\n  - {%s}\n", Digest("a"), second)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Set(path, "c", Viewer)
		if after, _ := os.ReadFile(path); !fault.IsInput(err) || !strings.Contains(err.Error(), "users.yaml:3:") || string(after) != text {
			t.Errorf("%s: %v", second, err)
		}
	}
}
