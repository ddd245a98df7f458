package e2e

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"
	"testing"
)

func TestReleasedGoNamesRemain(t *testing.T) {
	s := newStory(t)
	const module = "github.com/keelson/keelson/"
	requireKept(t, s.exportedNames(released(t).source), s.exportedNames(world.root),
		"func "+module+"pkg/cli.Run(context.Context, []string, io.Reader, io.Writer, io.Writer) (int)",
		"field "+module+"pkg/health.Result.Message string",
		"method *"+module+"pkg/health.Bundle.Validate(context.Context) (error)")
}

// exportedNames lists what other modules can use of the module in a folder, with its types.
func (s *story) exportedNames(dir string) nameSet {
	s.t.Helper()
	const format = "{{.ImportPath}}\t{{.Name}}\t{{.DepOnly}}\t{{.Export}}"
	listed, err := runGo(dir, "list", "-deps", "-export", "-f", format, "./pkg/...", "./health/...")
	s.check(err)
	compiled := map[string]string{}
	var public []string
	for line := range strings.Lines(listed) {
		columns := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		path, name, isDependency := columns[0], columns[1], columns[2] == "true"
		compiled[path] = columns[3]
		if !isDependency && name != "main" && !strings.Contains(path, "/internal/") {
			public = append(public, path)
		}
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	names := nameSet{}
	for _, path := range public {
		pkg, err := packages.Import(path)
		s.check(err)
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				names.addObject(path+"."+name, pkg.Scope().Lookup(name))
			}
		}
	}
	return names
}

func (n nameSet) addObject(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		n[fmt.Sprintf("const %s %s = %s", name, object.Type(), object.Val().ExactString())] = true
	case *types.Var:
		n[fmt.Sprintf("var %s %s", name, object.Type())] = true
	case *types.Func:
		n["func "+name+signatureOf(object.Signature())] = true
	case *types.TypeName:
		n.addType(name, object.Type())
	}
}

func (n nameSet) addType(name string, declared types.Type) {
	if structure, ok := declared.Underlying().(*types.Struct); ok {
		n["type "+name+" struct"] = true
		for field := range structure.Fields() {
			if field.Exported() {
				n[fmt.Sprintf("field %s.%s %s", name, field.Name(), field.Type())] = true
			}
		}
	} else {
		n[fmt.Sprintf("type %s %s", name, declared.Underlying())] = true
	}
	for receiver, receiverType := range map[string]types.Type{name: declared, "*" + name: types.NewPointer(declared)} {
		for method := range types.NewMethodSet(receiverType).Methods() {
			if method.Obj().Exported() {
				n["method "+receiver+"."+method.Obj().Name()+signatureOf(method.Type().(*types.Signature))] = true
			}
		}
	}
}

// signatureOf leaves out the parameters' names, which callers do not depend on.
func signatureOf(signature *types.Signature) string {
	list := func(variables *types.Tuple) string {
		var names []string
		for variable := range variables.Variables() {
			names = append(names, variable.Type().String())
		}
		return strings.Join(names, ", ")
	}
	parameters := list(signature.Params())
	if signature.Variadic() {
		parameters += "..."
	}
	return fmt.Sprintf("(%s) (%s)", parameters, list(signature.Results()))
}
