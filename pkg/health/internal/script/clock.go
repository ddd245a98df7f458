package script

import (
	"strconv"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// newOS builds the os library, which only tells the time. Its zone is UTC, as in Argo CD's
// container, so that a verdict is the same on a laptop.
func newOS(l *lua.LState, now time.Time) *lua.LTable {
	library := tableWithFallback(l, func(l *lua.LState) int { return unavailable("os." + l.ToString(2))(l) })
	return l.SetFuncs(library, map[string]lua.LGFunction{
		"time": func(l *lua.LState) int { return osTime(l, now) },
		"date": func(l *lua.LState) int { return osDate(l, now) },
	})
}

func osTime(l *lua.LState, t time.Time) int {
	if l.GetTop() > 0 {
		table := l.CheckTable(1)
		field := func(name string, absent int) int {
			if value, ok := table.RawGetString(name).(lua.LNumber); ok {
				return int(value)
			}
			return absent
		}
		t = time.Date(field("year", -1), time.Month(field("month", -1)), field("day", -1),
			field("hour", 12), field("min", 0), field("sec", 0), 0, time.UTC)
	}
	l.Push(lua.LNumber(t.Unix()))
	return 1
}

func osDate(l *lua.LState, t time.Time) int {
	format := strings.TrimLeft(l.OptString(1, "%c"), "!")
	if l.GetTop() > 1 {
		t = time.Unix(l.CheckInt64(2), 0).UTC()
	}
	if strings.HasPrefix(format, "*t") {
		l.Push(dateTable(l, t))
		return 1
	}
	var out strings.Builder
	for i := 0; i < len(format); i++ {
		if format[i] == '%' && i+1 < len(format) {
			i++
			out.WriteString(dateField(t, format[i]))
		} else {
			out.WriteByte(format[i])
		}
	}
	l.Push(lua.LString(out.String()))
	return 1
}

func dateTable(l *lua.LState, t time.Time) *lua.LTable {
	table := l.CreateTable(0, 9)
	set := func(name string, value int) { table.RawSetString(name, lua.LNumber(value)) }
	set("year", t.Year())
	set("month", int(t.Month()))
	set("day", t.Day())
	set("hour", t.Hour())
	set("min", t.Minute())
	set("sec", t.Second())
	set("wday", int(t.Weekday())+1)
	set("yday", 0) // as in Argo CD
	table.RawSetString("isdst", lua.LFalse)
	return table
}

// dateField formats the part of a time that a letter of strftime stands for. An unknown letter is left as it is.
func dateField(t time.Time, letter byte) string {
	layouts := map[byte]string{
		'Y': "2006", 'y': "06",
		'B': "January", 'b': "Jan", 'm': "01",
		'A': "Monday", 'a': "Mon", 'd': "02",
		'H': "15", 'I': "03", 'M': "04", 'S': "05", 'p': "PM", 'P': "pm",
		'Z': "MST", 'z': "-0700",
		'c': time.RFC822, 'F': time.DateOnly, 'x': "01/02/06", 'X': time.TimeOnly,
	}
	switch layout, known := layouts[letter]; {
	case known:
		return t.Format(layout)
	case letter == 'w':
		return strconv.Itoa(int(t.Weekday()))
	case letter == '%':
		return "%"
	default:
		return string([]byte{'%', letter})
	}
}
