// Package script runs Argo CD's Lua dialect in a closed environment, with a time limit.
package script

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// maxSource keeps the parser's and the compiler's recursion within Go's stack.
const maxSource = 1 << 20

// Script is a compiled script. It is safe for concurrent use.
type Script struct {
	name, source string
	proto        *lua.FunctionProto
	timeLimit    time.Duration
	// abandoned counts the evaluations that were given up on and still run.
	abandoned atomic.Int32
}

// Verdict is what a script returned. Its status is not empty, but may be any other text.
type Verdict struct {
	Status, Message string
	// Position is the file and line of the return statement.
	Position string
}

// Compile compiles a script. name is how errors spell its file.
func Compile(name, source string) (*Script, error) {
	if len(source) > maxSource {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", name, maxSource>>20)
	}
	s := &Script{name: name, source: source, timeLimit: time.Second}
	chunk, err := parse.Parse(strings.NewReader(source), name)
	if err == nil {
		s.proto, err = lua.Compile(chunk, name)
	}
	if syntax, ok := errors.AsType[*parse.Error](err); ok {
		if syntax.Pos.Line == parse.EOF {
			return nil, fmt.Errorf("%s:%d: invalid Lua: %s at the end of the file; look for a missing end, bracket or quote",
				name, s.lastLine(), syntax.Message)
		}
		return nil, fmt.Errorf("%s:%d: invalid Lua: %s near %q", name, syntax.Pos.Line, syntax.Message, syntax.Token)
	}
	if compile, ok := errors.AsType[*lua.CompileError](err); ok {
		return nil, fmt.Errorf("%s:%d: invalid Lua: %s", name, compile.Line, compile.Message)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: invalid Lua: %w", name, err)
	}
	return s, nil
}

// Source returns the script's text.
func (s *Script) Source() string { return s.source }

func (s *Script) lastLine() int { return strings.Count(strings.TrimRight(s.source, "\n"), "\n") + 1 }

// position spells the file and the line that an evaluation has reached. The return that the compiler
// adds to a script can lie past its last line.
func (s *Script) position(trace *tracer) string {
	return fmt.Sprintf("%s:%d", s.name, min(max(int(trace.line.Load()), 1), s.lastLine()))
}

// Run evaluates the script on an object, with globals of its own. An error starts with the
// file and line, and is a *LimitError if the script ran out of time. Its memory is not limited.
func (s *Script) Run(ctx context.Context, object map[string]any, openLibs bool, now time.Time) (Verdict, error) {
	if s.abandoned.Load() > 0 {
		return Verdict{}, &LimitError{s.name + ": the script is still stuck in a library call from an earlier run; look for a slow pattern"}
	}
	// The stacks may grow as large as Argo CD's, and no larger.
	l := lua.NewState(lua.Options{SkipOpenLibs: true, CallStackSize: 256, RegistrySize: 256, RegistryGrowStep: 256, RegistryMaxSize: 5120})
	openLibraries(l, openLibs, now.UTC())
	l.SetGlobal("obj", toLua(l, object))
	l.SetGlobal("actionParams", l.CreateTable(0, 0))

	running, stop := context.WithCancel(context.Background())
	defer stop()
	trace := &tracer{Context: running, state: l}
	l.SetContext(trace)

	var verdict Verdict
	var err error
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		defer l.Close()
		verdict, err = s.evaluate(l, trace, openLibs)
	}()
	if err := s.await(ctx, trace, finished); err != nil {
		stop()
		s.abandon(finished)
		return Verdict{}, err
	}
	return verdict, err
}

func (s *Script) evaluate(l *lua.LState, trace *tracer, openLibs bool) (Verdict, error) {
	l.Push(l.NewFunctionFromProto(s.proto))
	if err := l.PCall(0, lua.MultRet, nil); err != nil {
		return Verdict{}, s.explain(err, openLibs)
	}
	verdict, err := fromLua(l.Get(-1))
	verdict.Position = s.position(trace)
	if err != nil {
		return Verdict{}, fmt.Errorf("%s: %w", verdict.Position, err)
	}
	return verdict, nil
}

var openLibUse = regexp.MustCompile(`\b(string|math|os)\.\w|:(byte|find|format|gmatch|gsub|len|lower|match|rep|reverse|sub|upper)\(`)

// explain drops the stack trace, and makes sure that the error names the file.
func (s *Script) explain(err error, openLibs bool) error {
	message := err.Error()
	if raised, ok := errors.AsType[*lua.ApiError](err); ok {
		message = "raised a " + raised.Object.Type().String()
		if lua.LVCanConvToString(raised.Object) {
			message = clip(raised.Object.String())
		}
	}
	rest, located := strings.CutPrefix(message, s.name+":")
	if !located {
		return fmt.Errorf("%s: %s", s.name, strings.TrimSpace(message))
	}
	number, _, _ := strings.Cut(rest, ":")
	line, _ := strconv.Atoi(number) // 0 is no line
	lines := strings.Split(s.source, "\n")
	usesOpenLib := line > 0 && line <= len(lines) && openLibUse.MatchString(lines[line-1])
	if usesOpenLib && !openLibs && strings.Contains(rest, "attempt to index") {
		message += "; string, math and os need useOpenLibs"
	}
	return errors.New(message)
}
