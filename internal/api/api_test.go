// Package api_test pins the names that the manual and the Go examples have shown.
package api_test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const (
	module  = "github.com/tonnage/tonnage/"
	listing = "testdata/api.txt"
)

var (
	update = flag.Bool("update", false, "add what is shown to "+listing)
	root   = flag.String("root", "../..", "the checkout whose manual and examples are read, such as a release's")
)

func TestShownNamesStay(t *testing.T) {
	compiled, public := publicPackages(t)
	d := describer{lines: map[string]types.Object{}, seen: map[types.Object]bool{}}
	for _, p := range public {
		for _, name := range p.Scope().Names() {
			d.object(p.Scope().Lookup(name))
		}
	}
	text, err := os.ReadFile(listing)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range promised {
		if d.lines[line] == nil {
			t.Errorf("removed or changed, which breaks users' programs: %s", line)
		}
	}
	isShown := shown(t, *root, compiled, public)
	for line, o := range d.lines {
		if !isShown[o] || slices.Contains(promised, line) {
			continue
		}
		if promised = append(promised, line); !*update {
			t.Errorf("shown but not listed, so run this test with -update: %s", line)
		}
	}
	if slices.Sort(promised); *update {
		if err := os.WriteFile(listing, []byte(strings.Join(promised, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// publicPackages reads the types from what the compiler has built.
func publicPackages(t *testing.T) (compiled types.Importer, public []*types.Package) {
	list := func(args ...string) []string {
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("go list: %v\n%s", err, &stderr)
		}
		return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
	}
	paths := slices.DeleteFunc(list("-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, module+"..."), isInternal)
	built := map[string]string{}
	for _, line := range list("-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", module+"...") {
		path, file, _ := strings.Cut(line, " ")
		built[path] = file
	}
	compiled = importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(built[path]) })
	for _, path := range paths {
		p, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		public = append(public, p)
		// Go's cache of test results knows only of the files that a test itself looks at.
		if _, err := os.ReadDir("../../" + strings.TrimPrefix(path, module)); err != nil {
			t.Fatal(err)
		}
	}
	return compiled, public
}

func isInternal(path string) bool {
	return strings.HasPrefix(path, module) && strings.Contains(path, "/internal/")
}

// A describer gives a line to each name, field and method, so that additions leave
// every other line as it is. An interface has one line, as it may not grow.
type describer struct {
	lines map[string]types.Object
	seen  map[types.Object]bool
}

// add describes o, or one of its fields or methods.
func (d *describer) add(o, member types.Object, format string, args ...any) {
	d.lines[strings.TrimPrefix(o.Pkg().Path(), module)+"."+o.Name()+fmt.Sprintf(format, args...)] = member
}

func (d *describer) object(o types.Object) {
	if !o.Exported() || d.seen[o] {
		return
	}
	d.seen[o] = true
	switch o := o.(type) {
	case *types.Const:
		d.add(o, o, " const %s = %s", d.text(o.Type()), o.Val().ExactString())
	case *types.Var:
		d.add(o, o, " var %s", d.text(o.Type()))
	case *types.Func:
		d.add(o, o, " %s", d.text(o.Type()))
	case *types.TypeName:
		if o.IsAlias() {
			d.text(types.Unalias(o.Type()))
			d.add(o, o, " alias")
		} else {
			d.named(o)
		}
	}
}

func (d *describer) named(o *types.TypeName) {
	if fields, ok := o.Type().Underlying().(*types.Struct); ok {
		d.add(o, o, " struct")
		for i := range fields.NumFields() {
			if f := fields.Field(i); f.Embedded() && f.Exported() {
				d.add(o, f, ".%s embedded %s", f.Name(), d.text(f.Type()))
			} else if f.Exported() {
				d.add(o, f, ".%s %s", f.Name(), strings.TrimSpace(d.text(f.Type())+" "+fields.Tag(i)))
			}
		}
	} else {
		d.add(o, o, " type %s", d.text(o.Type().Underlying()))
	}
	for m := range o.Type().(*types.Named).Methods() {
		if !m.Exported() {
			continue
		}
		receiver := "value"
		if _, ok := m.Signature().Recv().Type().(*types.Pointer); ok {
			receiver = "pointer"
		}
		d.add(o, m, ".%s %s method %s", m.Name(), receiver, d.text(m.Type()))
	}
}

var (
	parameterName = regexp.MustCompile(`(\(|, )\w+ `)
	qualifiedName = regexp.MustCompile(`([\w/]+)\.(\w+)`)
)

// text writes a type without the names of parameters, which callers do not depend on.
// An internal type that shows in it is promised too.
func (d *describer) text(t types.Type) string {
	internal := map[string]*types.Package{}
	text := types.TypeString(t, func(p *types.Package) string {
		name := strings.TrimPrefix(p.Path(), module)
		if isInternal(p.Path()) {
			internal[name] = p
		}
		return name
	})
	for _, name := range qualifiedName.FindAllStringSubmatch(text, -1) {
		if p := internal[name[1]]; p != nil {
			d.object(p.Scope().Lookup(name[2]))
		}
	}
	return parameterName.ReplaceAllString(text, "$1")
}
