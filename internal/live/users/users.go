// Package users keeps the file of who may log in to a console. It holds the digests of random
// tokens, so it gives nobody a way in, and needs no slow hash as passwords would.
package users

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/internal/live/audit"
)

const version = 1

// The roles. A viewer sees everything and changes nothing.
const (
	Viewer   = "viewer"
	Approver = "approver"
)

// User is one who may log in.
type User struct {
	Name   string `yaml:"name,required" json:"name"`
	Role   string `yaml:"role,required" json:"role" enum:"viewer,approver"`
	Digest string `yaml:"token_sha256,required" json:"-"`
}

type file struct {
	Version int    `yaml:"version" default:"1"`
	Users   []User `yaml:"users"`
}

// Digest returns what the file keeps of a token.
func Digest(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// New returns a user, and the token of 128 random bits by which that one logs in.
func New(name, role string) (u User, token string) {
	token = rand.Text()
	return User{name, role, Digest(token)}, token
}

var (
	// A name has no spaces, so that none can pass for "standing approval" in the audit log.
	validName   = regexp.MustCompile(`^[\pL\pN][\pL\pN\pM._@+-]*$`)
	validDigest = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

func checkName(name string) error {
	if !validName.MatchString(name) || utf8.RuneCountInString(name) > 64 || strings.EqualFold(name, audit.Tonnage) {
		return fault.Inputf("%.70q cannot name a user: take up to 64 letters, digits and . _ @ + -, and not %s", name, audit.Tonnage)
	}
	return nil
}

// Read returns the users of a file.
func Read(path string) ([]User, error) {
	doc, err := yamlfile.Read(path)
	if err == nil {
		err = doc.CheckVersion(version)
	}
	var f file
	if err == nil {
		err = doc.Decode(&f, nil)
	}
	if err != nil {
		return nil, err
	}
	names, digests := map[string]bool{}, map[string]bool{}
	for i := range f.Users {
		u, at := &f.Users[i], form.Item("users", i)
		u.Digest = strings.ToLower(u.Digest)
		switch err := checkName(u.Name); {
		case err != nil:
			doc.Errorf(at+".name", "%w", err)
		case !validDigest.MatchString(u.Digest):
			doc.Errorf(at+".token_sha256", "it must be 64 hexadecimal digits; tonnage user writes them")
		case u.Digest == Digest(""):
			doc.Errorf(at+".token_sha256", "it is the digest of an empty token, which would let anyone in")
		case names[strings.ToLower(u.Name)] || digests[u.Digest]:
			doc.Errorf(at, "an earlier user has the same name or the same token")
		}
		names[strings.ToLower(u.Name)], digests[u.Digest] = true, true
	}
	return f.Users, doc.Err()
}

// Set gives a user of a file, which is made if need be, a role and a new token. Any earlier token lapses.
func Set(path, name, role string) (token string, err error) {
	if err := checkName(name); err != nil {
		return "", err
	}
	u, token := New(name, role)
	return token, change(path, func(all []User) ([]User, error) { return append(without(all, name), u), nil })
}

// RoleOf returns the role that a file gives a user, and otherwise [Viewer].
func RoleOf(path, name string) string {
	all, _ := Read(path) // The file may be yet to make, and Set refuses one that is broken.
	if i := slices.IndexFunc(all, func(u User) bool { return strings.EqualFold(u.Name, name) }); i >= 0 {
		return all[i].Role
	}
	return Viewer
}

// Remove takes a user out of a file.
func Remove(path, name string) error {
	return change(path, func(all []User) ([]User, error) {
		if rest := without(all, name); len(rest) < len(all) {
			return rest, nil
		}
		return nil, fault.Inputf("%s has no user %.70q", path, name)
	})
}

func without(all []User, name string) []User {
	return slices.DeleteFunc(slices.Clone(all), func(u User) bool { return strings.EqualFold(u.Name, name) })
}

func change(path string, edit func([]User) ([]User, error)) (err error) {
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return fault.Input(err)
	}
	defer lock.Close()
	var all []User
	// An empty file is one that was made beforehand, for its owner and mode.
	if info, absent := os.Stat(path); !errors.Is(absent, fs.ErrNotExist) && (absent != nil || info.Size() > 0) {
		all, err = Read(path)
	}
	if err == nil {
		all, err = edit(all)
	}
	if err != nil {
		return err
	}
	return source.WriteFile(path, func(w io.Writer) error {
		text := fmt.Sprintf("# Who may log in to tonnage serve. tonnage user rewrites this file.\nversion: %d\nusers:\n", version)
		for _, u := range all {
			text += fmt.Sprintf("  - {name: %q, role: %s, token_sha256: %q}\n", u.Name, u.Role, u.Digest)
		}
		_, err := io.WriteString(w, text)
		return err
	})
}
