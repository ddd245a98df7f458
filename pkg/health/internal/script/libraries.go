package script

import (
	"time"

	lua "github.com/yuin/gopher-lua"
)

// openLibraries gives a state what Argo CD's has, less all that reaches outside it or that
// would run code that the meter has not seen.
func openLibraries(m *meter, openLibs bool, now time.Time) {
	l := m.state
	globals := open(l, lua.OpenBase)
	for _, name := range []string{"dofile", "loadfile", "load", "loadstring", "module", "newproxy", "_printregs"} {
		globals.RawSetString(name, l.NewFunction(unavailable(name)))
	}
	l.SetFuncs(globals, map[string]lua.LGFunction{"print": ignore, "collectgarbage": ignore, "require": func(l *lua.LState) int {
		if name := l.CheckString(1); name != "os" {
			l.RaiseError("module %q is not available to a health check; only \"os\" is", name)
		}
		l.Push(newOS(m, now))
		return 1
	}})
	before(globals, "rawset", func(l *lua.LState) { m.chargeKey(l.Get(1), l.Get(2)) })
	chargeErrors(m, globals, "pcall")
	chargeErrors(m, globals, "xpcall")
	meterTables(m, open(l, lua.OpenTable))
	if !openLibs {
		return
	}
	meterStrings(m, open(l, lua.OpenString))
	open(l, lua.OpenMath).RawSetString("randomseed", l.NewFunction(ignore)) // it would seed the whole process
	globals.RawSetString("os", newOS(m, now))
	for _, name := range []string{"io", "debug", "coroutine", "channel", "package"} {
		library, meta := l.CreateTable(0, 0), l.CreateTable(0, 1)
		meta.RawSetString("__index", l.NewFunction(unavailable(name)))
		library.Metatable = meta
		globals.RawSetString(name, library)
	}
}

func open(l *lua.LState, opener lua.LGFunction) *lua.LTable {
	l.Push(l.NewFunction(opener))
	l.Call(0, 1)
	defer l.Pop(1)
	return l.CheckTable(-1)
}

func ignore(*lua.LState) int { return 0 }

func unavailable(name string) lua.LGFunction {
	return func(l *lua.LState) int {
		l.RaiseError("%s is not available to a health check", name)
		return 0
	}
}

// wrap replaces the body of one of a library's functions, which belongs to this state alone.
func wrap(library *lua.LTable, name string, wrapper func(l *lua.LState, original lua.LGFunction) int) {
	function := library.RawGetString(name).(*lua.LFunction)
	original := function.GFunction
	function.GFunction = func(l *lua.LState) int { return wrapper(l, original) }
}

func before(library *lua.LTable, name string, first func(l *lua.LState)) {
	wrap(library, name, func(l *lua.LState, original lua.LGFunction) int {
		first(l)
		return original(l)
	})
}

// chargeErrors counts a caught error's message, which is a copy of what was raised.
func chargeErrors(m *meter, globals *lua.LTable, name string) {
	wrap(globals, name, func(l *lua.LState, original lua.LGFunction) int {
		results := original(l)
		if l.Get(-results) == lua.LFalse {
			m.chargeText(l.Get(-1))
		}
		return results
	})
}

func meterTables(m *meter, library *lua.LTable) {
	before(library, "insert", func(l *lua.LState) {
		m.charge(1, entryCost)
		if l.GetTop() > 2 {
			m.chargeKey(l.Get(1), lua.LNumber(l.CheckInt(2)))
		}
	})
	before(library, "concat", func(l *lua.LState) {
		table := l.CheckTable(1)
		length := table.Len()
		m.charge(length, len(l.OptString(2, "")))
		for i := max(l.OptInt(3, 1), 1); i <= min(l.OptInt(4, length), length); i++ {
			m.chargeText(table.RawGetInt(i))
		}
	})
	before(library, "sort", func(l *lua.LState) {
		if l.GetTop() == 1 { // with no function of the script's to call, a sort never looks at the clock
			l.Push(l.NewFunction(func(l *lua.LState) int {
				m.step()
				l.Push(lua.LBool(l.LessThan(l.Get(1), l.Get(2))))
				return 1
			}))
		}
	})
}
