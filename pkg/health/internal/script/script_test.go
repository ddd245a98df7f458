package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
)

func clock() time.Time { return time.Date(2030, 1, 31, 14, 5, 6, 0, time.FixedZone("east", 3600)) }

func compile(t testing.TB, source string) *Script {
	t.Helper()
	s, err := Compile("check.lua", source)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// reporting turns a function's body into a script whose message lists the results.
func reporting(body string) string {
	return `local function show(...)
			local out = ""
			for i = 1, select("#", ...) do out = out .. tostring((select(i, ...))) .. ";" end
			return out
		end
		return {status = "Healthy", message = show((function() ` + body + ` end)())}`
}

func evaluate(t *testing.T, body string, object map[string]any, openLibs bool) string {
	t.Helper()
	verdict, err := compile(t, reporting(body)).Run(t.Context(), object, openLibs, clock())
	if err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return strings.TrimSuffix(verdict.Message, ";")
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want one with %q", err, text)
	}
}

func TestConversions(t *testing.T) {
	for _, test := range []struct {
		value      any
		expr, want string
	}{
		{true, "type(v), v", "boolean;true"},
		{"True", "type(v), v", "string;True"},
		{3.0, "type(v), v", "number;3"},
		{1.5, "v", "1.5"},
		{3, "v", "3"},
		{int32(3), "v", "3"},
		{int64(3), "v", "3"},
		{json.Number("3"), "type(v)", "string"},
		{nil, "v", "nil"},
		{map[string]any{"a": nil}, "next(v)", "nil"},
		{[]any{1, nil, 3}, "#v, v[2]", "2;3"},
		{[]any{}, "type(v), next(v)", "table;nil"},
		{map[string]any{"b": 1, "c": 1, "a": 1}, "next(v), next(v, 'a')", "a;b;1"},
		{[]string{"a"}, "v", "nil"},
		{uint(1), "v", "nil"},
		{nil, "next(actionParams)", "nil"},
	} {
		if got := evaluate(t, "local v = obj.v return "+test.expr, map[string]any{"v": test.value}, false); got != test.want {
			t.Errorf("%#v: %s is %q, want %q", test.value, test.expr, got, test.want)
		}
	}
}

func TestResults(t *testing.T) {
	for source, want := range map[string]string{
		`return {status = "Degraded", message = "why", extra = {1, {a = true}}}`: "Degraded why",
		`return {Status = "Healthy", MESSAGE = "any case"}`:                      "Healthy any case",
		`return 1, {status = "Healthy", message = "last"}`:                       "Healthy last",
		"local a\n\n":                               "check.lua:1: the script returned nothing",
		"\nif obj then return nil end\nreturn 1":    "check.lua:2: the script returned nothing",
		`return {}`:                                 "check.lua:1: the script returned an empty status",
		`return {"Healthy"}`:                        "empty status",
		`return {message = "m"}`:                    "empty status",
		`return "Healthy"`:                          "returned a string",
		`return {status = true}`:                    "a boolean as its status",
		`return {status = "H", message = 3}`:        "a number as its message",
		`return {status = "H", f = print}`:          "holds a function",
		`return {1, status = "H"}`:                  "mixed or sparse",
		`return {status = "H", l = {[2] = 1}}`:      "mixed or sparse",
		`local t = {status = "H"} t.t = t return t`: "one table twice",
		"\n\nreturn obj.status.phase":               "check.lua:3: attempt to index",
		"\nlocal m = 'a' .. obj.none":               "check.lua:2: cannot perform concat",
		"\nerror('100%s mine')":                     "check.lua:2: 100%s mine",
		`error({})`:                                 "check.lua: raised a table",
		`return string.len("a")`:                    "need useOpenLibs",
		`return ("a"):upper()`:                      "need useOpenLibs",
	} {
		verdict, err := compile(t, source).Run(t.Context(), map[string]any{}, false, clock())
		got := verdict.Status + " " + verdict.Message
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || strings.Contains(got, "traceback") {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for source, want := range map[string]string{
		"\nif a != b then end":            "check.lua:2: invalid Lua",
		"if a then\n  return 1\n":         "check.lua:2: invalid Lua: syntax error at the end of the file",
		"\n\nbreak":                       "check.lua:3: invalid Lua",
		strings.Repeat("\n", maxSource+1): "check.lua: larger than",
	} {
		_, err := Compile("check.lua", source)
		wantError(t, err, want)
	}
}

func TestNothingOutsideIsReachable(t *testing.T) {
	for _, expr := range []string{
		`dofile("x")`, `loadfile("x")`, `loadstring("return 1")`, `load(print)`, `require("io")`, `module("m")`, `_printregs()`,
		`io.open`, `debug.getinfo`, `coroutine.create`, `channel.make`, `package.path`,
		`os.execute`, `os.getenv`, `os.exit`, `os.remove`, `require("os").getenv`,
	} {
		_, err := compile(t, "return "+expr).Run(t.Context(), nil, true, clock())
		wantError(t, err, "not available to a health check")
	}
	if got := evaluate(t, "return string, math, os, io, debug, package, type(table)", nil, false); got != "nil;nil;nil;nil;nil;nil;table" {
		t.Errorf("without open libraries: %s", got)
	}
}

func TestClock(t *testing.T) {
	got := evaluate(t, `local os = require("os")
		return os.time(), os.date("!%Y-%m-%dT%H:%M:%SZ %w %q %%"), os.date("*t").hour,
			os.date("%F", 0), os.time{year = 1970, month = 1, day = 1}`, nil, false)
	if want := fmt.Sprint(clock().Unix(), ";2030-01-31T13:05:06Z 4 %q %;13;1970-01-01;43200"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEachRunStartsAfresh(t *testing.T) {
	s := compile(t, `local seen = leak or table.leak or string.leak or obj.list[2]
		leak, table.leak, string.leak, obj.list[2] = 1, 1, 1, 1
		return {status = tostring(seen)}`)
	object := map[string]any{"list": []any{"a"}}
	for range 2 {
		if verdict, err := s.Run(t.Context(), object, true, clock()); err != nil || verdict.Status != "nil" {
			t.Fatal(verdict, err)
		}
	}
}

func TestTimeLimit(t *testing.T) {
	for _, source := range []string{
		`while true do end`,
		`::again:: goto again`,
		`while true do pcall(function() while true do end end) end`,
		`return pcall(function() while true do end end)`,
		`xpcall(function() while true do end end, function() while true do end end)`,
		`table.sort({2, 1}, function() while true do end end)`,
	} {
		s := compile(t, "\n"+source)
		s.timeLimit = 100 * time.Millisecond
		_, err := s.Run(t.Context(), nil, true, clock())
		wantError(t, err, "check.lua:2: the script ran past its time limit")
		if _, ok := errors.AsType[*LimitError](err); !ok {
			t.Errorf("%s: %v is no LimitError", source, err)
		}
		waitUntilStopped(s)
	}
}

// waitUntilStopped returns when no abandoned evaluation of the script runs any more.
func waitUntilStopped(s *Script) {
	for s.abandoned.Load() > 0 {
		time.Sleep(time.Millisecond)
	}
}

func TestAScriptThatIsStuckInALibraryCallIsAbandoned(t *testing.T) {
	// The pattern backtracks for many times the limit, but it does end.
	s := compile(t, `
		if obj.slow then string.find(("a"):rep(22), ("a*"):rep(8) .. "b") end
		return {status = "Healthy"}`)
	s.timeLimit = 50 * time.Millisecond
	_, err := s.Run(t.Context(), map[string]any{"slow": true}, true, clock())
	wantError(t, err, "check.lua:2: the script ran past its time limit")
	_, err = s.Run(t.Context(), nil, true, clock())
	wantError(t, err, "check.lua: the script is still stuck")

	waitUntilStopped(s)
	s.timeLimit = time.Minute
	if _, err := s.Run(t.Context(), nil, true, clock()); err != nil {
		t.Errorf("after the call has returned: %v", err)
	}
}

func TestAVerdictHasTheLineOfItsReturn(t *testing.T) {
	for source, want := range map[string]string{
		"local function f()\n return {status = 'H'}\nend\nlocal v = f()\nreturn v": "check.lua:5",
		"\nif obj then return {status = 'H'} end\nreturn {}":                       "check.lua:2",
		"\nif obj then return setmetatable({status = 'H'}, {}) end\nreturn {}":     "check.lua:2",
	} {
		verdict, err := compile(t, source).Run(t.Context(), nil, false, clock())
		if err != nil || verdict.Position != want {
			t.Errorf("%s: got %q and %v, want %s", source, verdict.Position, err, want)
		}
	}
}

func TestRecursionIsBounded(t *testing.T) {
	for _, source := range []string{
		`local function f() return 1 + f() end f()`,
		`local t = setmetatable({}, {__index = function(t, k) return t[k] + 1 end}) return t.x`,
		`local function f(s) return (s:gsub(".", f)) end f("a")`,
		`return unpack({}, 1, 1e9)`,
	} {
		_, err := compile(t, source).Run(t.Context(), nil, true, clock())
		wantError(t, err, "overflow")
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := compile(t, "while true do end").Run(ctx, nil, false, clock()); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestOpenLibraries(t *testing.T) {
	got := evaluate(t, `return ("a=1"):match("(%w+)=%d"), string.upper("b"), math.floor(1.5), table.concat({1, 2}, ",")`, nil, true)
	if want := "a;B;1;1,2"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func BenchmarkRun(b *testing.B) {
	s := compile(b, `for _, c in ipairs(obj.status.conditions) do
		if c.status ~= "True" then return {status = "Degraded", message = c.type .. " is " .. c.status} end
	end`)
	object := map[string]any{"status": map[string]any{"conditions": []any{
		map[string]any{"type": "Ready", "status": "True"}, map[string]any{"type": "Synced", "status": "False"},
	}}}
	for b.Loop() {
		if _, err := s.Run(b.Context(), object, false, clock()); err != nil {
			b.Fatal(err)
		}
	}
}
