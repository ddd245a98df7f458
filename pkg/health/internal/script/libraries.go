package script

import (
	"time"

	lua "github.com/yuin/gopher-lua"
)

// openLibraries gives a state the libraries that Argo CD's has, without the functions that reach
// outside the state or load more code.
func openLibraries(l *lua.LState, openLibs bool, now time.Time) {
	globals := open(l, lua.OpenBase)
	for _, name := range []string{"dofile", "loadfile", "load", "loadstring", "module", "newproxy", "_printregs"} {
		globals.RawSetString(name, l.NewFunction(unavailable(name)))
	}
	require := func(l *lua.LState) int {
		if name := l.CheckString(1); name != "os" {
			l.RaiseError("module %q is not available to a health check; only \"os\" is", name)
		}
		l.Push(newOS(l, now))
		return 1
	}
	l.SetFuncs(globals, map[string]lua.LGFunction{"print": ignore, "collectgarbage": ignore, "require": require})
	open(l, lua.OpenTable)
	if !openLibs {
		return
	}
	open(l, lua.OpenString)
	open(l, lua.OpenMath).RawSetString("randomseed", l.NewFunction(ignore)) // it would seed the whole process
	globals.RawSetString("os", newOS(l, now))
	for _, name := range []string{"io", "debug", "coroutine", "channel", "package"} {
		globals.RawSetString(name, tableWithFallback(l, unavailable(name)))
	}
}

func open(l *lua.LState, opener lua.LGFunction) *lua.LTable {
	l.Push(l.NewFunction(opener))
	l.Call(0, 1)
	defer l.Pop(1)
	return l.CheckTable(-1)
}

// tableWithFallback returns an empty table that calls fallback when a script reads a key that it lacks.
func tableWithFallback(l *lua.LState, fallback lua.LGFunction) *lua.LTable {
	meta := l.CreateTable(0, 1)
	meta.RawSetString("__index", l.NewFunction(fallback))
	table := l.CreateTable(0, 0)
	table.Metatable = meta
	return table
}

func ignore(*lua.LState) int { return 0 }

func unavailable(name string) lua.LGFunction {
	return func(l *lua.LState) int {
		l.RaiseError("%s is not available to a health check", name)
		return 0
	}
}
