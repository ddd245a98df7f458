// Headercheck reports each if or switch statement whose header does more than declare variables.
// An assignment or a call is easy to overlook there. It reads the Go files under the working directory.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"strings"
)

func main() {
	found, err := check(os.DirFS("."))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	for _, position := range found {
		fmt.Printf("%s: move the statement before the semicolon to a line of its own\n", position)
	}
	if len(found) > 0 {
		os.Exit(1)
	}
}

// check returns the positions of such headers. It skips hidden folders, as the go command does.
func check(tree fs.FS) (found []string, err error) {
	files := token.NewFileSet()
	err = fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case entry.IsDir() || !strings.HasSuffix(path, ".go"):
			return nil
		}
		text, err := fs.ReadFile(tree, path)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(files, path, text, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if header := headerOf(node); header != nil && !isDeclaration(header) {
				found = append(found, files.Position(header.Pos()).String())
			}
		}
		return nil
	})
	return found, err
}

// headerOf returns the statement before the semicolon of an if or a switch, or nil.
func headerOf(node ast.Node) ast.Stmt {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init
	case *ast.SwitchStmt:
		return node.Init
	case *ast.TypeSwitchStmt:
		return node.Init
	default:
		return nil
	}
}

func isDeclaration(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	return ok && assignment.Tok == token.DEFINE
}
