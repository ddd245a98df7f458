package main

import (
	"testing"
	"testing/fstest"
)

func TestOnlyADeclarationMayStandInAHeader(t *testing.T) {
	for statement, want := range map[string]int{
		"if a {}":                               0,
		"if v := f(); v {}":                     0,
		"switch v := x.(type) {}":               0,
		"for i = 0; i < 1; i++ {}":              0,
		"if v = f(); v {}":                      1,
		"if list.Add(err); a {}":                1,
		"if a {} else if n++; a {}":             1,
		"switch v += 1; v {}":                   1,
		"switch f(); x.(type) {}":               1,
		"if v := func() { if f(); a {} }; v {}": 1,
	} {
		file := &fstest.MapFile{Data: []byte("package p\nfunc f() {\n" + statement + "\n}\n")}
		found, err := check(fstest.MapFS{"p/p.go": file, ".hidden/p.go": file})
		if err != nil || len(found) != want {
			t.Errorf("%s: found %v, want %d; error %v", statement, found, want, err)
		}
	}
}
