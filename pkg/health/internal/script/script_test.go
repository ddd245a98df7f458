package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	lua "github.com/yuin/gopher-lua"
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
	return `local function show(...) local out = "" for i = 1, select("#", ...) do out = out .. tostring((select(i, ...))) .. ";" end return out end ` +
		"return {status = 'Healthy', message = show((function() " + body + " end)())}"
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
		return os.time(), os.date("!%Y-%m-%dT%H:%M:%SZ %w %q %%"), os.date("*t").hour, os.date("%F", 0), os.time{year = 1970, month = 1, day = 1}`, nil, false)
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
	const backtracking = `("a"):rep(60), ("a*"):rep(30) .. "b"`
	for _, source := range []string{
		`while true do end`,
		`::again:: goto again`,
		`while true do pcall(function() while true do end end) end`,
		`return pcall(function() while true do end end)`,
		`xpcall(function() while true do end end, function() while true do end end)`,
		`table.sort({2, 1}, function() while true do end end)`,
		`string.find(` + backtracking + `)`,
		`pcall(string.match, ` + backtracking + `)`,
		`string.gsub(` + backtracking + `, "")`,
		`for _ in string.gmatch(` + backtracking + `) do end`,
	} {
		s := compile(t, "\n"+source)
		s.limits.time = 10 * time.Millisecond
		_, err := s.Run(t.Context(), nil, true, clock())
		wantError(t, err, "check.lua:2: the script ran past its time limit")
	}
}

func TestMemoryLimit(t *testing.T) {
	const limit = 4 << 20
	for _, source := range []string{
		`local s = "x" while true do s = s .. s end`,
		`local s = "x" while true do pcall(function() s = s .. s end) end`,
		`local s = "x" while true do s = table.concat({s, s}) end`,
		`local s = "x" while true do s = string.format("%s%s", s, s) end`,
		`local s = "x" while true do s = s:gsub(".+", "%0%0") end`,
		`string.rep("x", 1e10)`,
		`string.rep("xxxx", 2^62)`,
		`string.format(("%999999[1]d"):rep(1000), 1)`,
		`local s, t = ("x"):rep(1e5), {} while true do t[#t + 1] = s:upper() end`,
		`local s, t = ("x"):rep(1e5), {} while true do t[#t + 1] = select(2, pcall(function() error(s) end)) end`,
		`local t = {} while true do t[#t + 1] = true end`,
		`local t = {} for i = 1, 1e9 do t[-i] = true end`,
		`local t = {} while true do table.insert(t, true) end`,
		`local t while true do t = {next = t} end`,
		`local t while true do local u = {} u.next = t t = u end`,
		`local f while true do local g = f f = function() return g end end`,
		`local t local function f(...) t = arg end while true do f(t) end`,
		`local t = {} t[6e7] = 1`,
		`local t = {[6e7] = 1}`,
		`rawset({}, 6e7, 1)`,
		`table.insert({}, 6e7, 1)`,
		`local function f() return f() end f()`,
	} {
		s := compile(t, "\n"+source)
		s.limits = limits{time: time.Hour, memory: limit}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := s.Run(t.Context(), nil, true, clock())
		runtime.ReadMemStats(&after)
		wantError(t, err, "check.lua:2: the script went past its memory limit")
		if _, ok := errors.AsType[*LimitError](err); !ok {
			t.Errorf("%s: %v is no LimitError", source, err)
		}
		// This counts garbage too, so the heap itself stays smaller.
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4*limit {
			t.Errorf("%s: allocated %d MiB under a limit of %d", source, allocated>>20, limit>>20)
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

// TestSameAsGopherLua holds the rewritten scripts and the pattern matcher to the interpreter
// that Argo CD uses.
func TestSameAsGopherLua(t *testing.T) {
	bodies := []string{
		`local function f() return "a", "b" end return f() .. f(), 1 .. 2, ("a" .. "b") .. "c" .. "d"`,
		`local function f() return 1, 2 end local t = {f(), f()} t[f()] = 9 return #t, t[1], #{[f()] = 1}`,
		`local t, i = {1, 2}, 1 t[i], t[i + 1] = t[i + 1], t[i] return t[1], t[2]`,
		`local n, t = 0, {} local function f() n = n + 1 return t end f()[n] = 1 return n, #t`,
		`local function fact(n) if n == 0 then return 1 end return n * fact(n - 1) end return fact(5)`,
		`local function down(n) if n == 0 then return "end" end return down(n - 1) end return down(5000)`,
		`local function f(...) return arg.n end local function g(...) return #{...}, "x" .. ... end return f(1, 2), g(1, 2, 3)`,
		`local t = setmetatable({}, {__concat = function() return "joined" end}) return t .. "a", "a" .. t`,
		`local o = {n = 1} function o:add(k) self.n = self.n + k return self end return o:add(2):add(3).n`,
		`local t = {} for i = 1, 3 do t[i] = function() return i end end return t[1](), t[3]()`,
		`local a = nil local b = a and {} or {1} local c = not {} return #b, c, {} == {}`,
		`local n = 0 for i = 1, 3 do if i == 2 then goto skip end n = n + i ::skip:: end repeat local d = {n} n = n + 1 until d[1] > 5 return n`,
		`local t = {"b", "c", "a"} table.sort(t) table.insert(t, 1, "z") return table.concat(t, ",", 2), table.concat({})`,
		`local t = {} for i = 1, 20000 do t[#t + 1] = i end return #t`,
		`return pcall(error, {}) == false, select("#", pcall(function() end)), xpcall(function() return 1, 2 end, print)`,
		`return string.format("%5d %s %q", 1, "a", "b"), ("ab"):rep(2), ("ab"):rep(-1), ("aB"):upper()`,
		`return ("a.b"):find(".", 1, true), ("abab"):find("a", -2), ("abab"):match("()a", 2)`,
		`return ("a b"):gsub("%w", {a = "1"}), ("a b"):gsub("%w", string.upper, 1), ("a"):gsub("a", "%%%.%1")`,
	}
	for _, subject := range []string{"", "aaab", "key = value; k2=v2", "2030-01-31T14:05:06Z", "f(a(b)c) [x] ^$", "A_b\t-]"} {
		for _, pattern := range []string{
			"a", "a*", "a+b", "a-b", "a?a", "^a", "b$", "^$", ".", ".-", "%d+", "%D+", "%a%A", "%s", "%p+", "%u", "%l+", "%x+", "%c", "%$",
			"(%w+)%s*=%s*(%w+)", "(%d+)-(%d+)%-(%d+)", "()a()", "((a)(a))", "(a)%1", "%b()", "[%w_]+", "[^%s=]+", "[a-c]+", "[]]", "[%]-]", "[_-]", "^(.-)%s*$",
		} {
			arguments := fmt.Sprintf("%q, %q", subject, pattern)
			bodies = append(bodies, "return string.find("+arguments+")", "return string.match("+arguments+")", "return string.gsub("+arguments+", '<%0>')",
				"local all = '' for a, b in string.gmatch("+arguments+") do all = all .. a .. ',' .. tostring(b) .. ' ' end return all")
		}
	}
	plain := lua.NewState()
	defer plain.Close()
	for _, body := range bodies {
		if err := plain.DoString(reporting(body)); err != nil {
			t.Errorf("%s: %v", body, err)
			continue
		}
		want := strings.TrimSuffix(plain.GetField(plain.Get(-1), "message").String(), ";")
		plain.SetTop(0)
		if got := evaluate(t, body, nil, true); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestMalformedPatterns(t *testing.T) {
	for _, pattern := range []string{"[a", "[", "[^", "[a%", "%", "(a", "a)", "%1", "%b(", "%f[a]"} {
		_, err := compile(t, fmt.Sprintf("string.find('a', %q)", pattern)).Run(t.Context(), nil, true, clock())
		if wantError(t, err, "check.lua:1: "); err != nil && strings.Contains(err.Error(), "runtime error") {
			t.Errorf("%s: %v", pattern, err)
		}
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
