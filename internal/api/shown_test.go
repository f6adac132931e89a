package api_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	nameInManual = regexp.MustCompile(`\b([a-z]+)\.([A-Z]\w*)(?:\.([A-Z]\w*))?`)
	bareName     = regexp.MustCompile("`([A-Z][a-z]\\w*)`")
)

// shown returns the objects that the Go examples under a root use, and those that its manual names.
func shown(t *testing.T, root string, compiled types.Importer, public []*types.Package) map[types.Object]bool {
	glob := func(patterns ...string) (paths []string) {
		for _, pattern := range patterns {
			found, _ := filepath.Glob(filepath.Join(root, pattern))
			paths = append(paths, found...)
		}
		return paths
	}
	objects, bare := map[types.Object]bool{}, map[string]bool{}
	for _, path := range glob("*/*example_test.go", "driver/*/*example_test.go") {
		files, info := token.NewFileSet(), types.Info{Uses: map[*ast.Ident]types.Object{}}
		file, err := parser.ParseFile(files, path, nil, 0)
		if err == nil {
			_, err = (&types.Config{Importer: compiled}).Check("example", files, []*ast.File{file}, &info)
		}
		if err != nil {
			t.Error(err)
		}
		for _, o := range info.Uses {
			objects[o] = true
		}
	}
	for _, path := range glob("README.md", "docs/*.md", "docs/*/*.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range nameInManual.FindAllStringSubmatch(string(text), -1) {
			i := slices.IndexFunc(public, func(p *types.Package) bool { return p.Name() == name[1] })
			if i < 0 {
				continue
			}
			o := public[i].Scope().Lookup(name[2])
			if objects[o] = true; o != nil && name[3] != "" {
				o, _, _ = types.LookupFieldOrMethod(o.Type(), true, nil, name[3])
			}
			if objects[o] = true; o == nil {
				t.Errorf("%s names %s, which does not exist", filepath.Base(path), name[0])
			}
		}
		for _, name := range bareName.FindAllStringSubmatch(string(text), -1) {
			bare[name[1]] = bare[name[1]] || !strings.Contains(path, "contributing") && !strings.Contains(path, "architecture")
		}
	}
	for _, p := range public {
		for _, name := range p.Scope().Names() {
			objects[p.Scope().Lookup(name)] = objects[p.Scope().Lookup(name)] || bare[name]
		}
	}
	// A name cannot be used without the types in it, nor a type without the members that the manual names.
	var need func(types.Object)
	seen := map[types.Object]bool{}
	need = func(o types.Object) {
		if o == nil || o.Pkg() == nil || !strings.HasPrefix(o.Pkg().Path(), module) || seen[o] {
			return
		}
		objects[o], seen[o] = true, true
		for _, name := range qualifiedName.FindAllStringSubmatch(types.TypeString(o.Type(), nil)+" "+interfaceOf(o), -1) {
			if i := slices.IndexFunc(public, func(p *types.Package) bool { return strings.HasSuffix(p.Path(), name[1]) }); i >= 0 {
				need(public[i].Scope().Lookup(name[2]))
			}
		}
		if _, isType := o.(*types.TypeName); isType {
			for name, named := range bare {
				if member, _, _ := types.LookupFieldOrMethod(o.Type(), true, nil, name); named {
					need(member)
				}
			}
		}
	}
	for o, isShown := range maps.Clone(objects) {
		if isShown {
			need(o)
		}
	}
	return objects
}

func interfaceOf(o types.Object) string {
	if methods, ok := o.Type().Underlying().(*types.Interface); ok {
		return methods.String()
	}
	return ""
}
