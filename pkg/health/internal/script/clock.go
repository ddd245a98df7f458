package script

import (
	"strconv"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// newOS builds the os library, which only tells the time. Its zone is UTC, as in Argo CD's
// container, so that a verdict is the same on a laptop.
func newOS(m *meter, now time.Time) *lua.LTable {
	l := m.state
	library, meta := l.CreateTable(0, 2), l.CreateTable(0, 1)
	library.RawSetString("time", l.NewFunction(func(l *lua.LState) int { return osTime(l, now) }))
	library.RawSetString("date", l.NewFunction(func(l *lua.LState) int {
		m.charge(1, tableCost+10*len(l.OptString(1, "")))
		return osDate(l, now)
	}))
	meta.RawSetString("__index", l.NewFunction(func(l *lua.LState) int { return unavailable("os." + l.ToString(2))(l) }))
	library.Metatable = meta
	return library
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
		t = time.Date(field("year", -1), time.Month(field("month", -1)), field("day", -1), field("hour", 12), field("min", 0), field("sec", 0), 0, time.UTC)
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
		table := l.CreateTable(0, 9)
		values := []int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), int(t.Weekday()) + 1, 0}
		for i, name := range []string{"year", "month", "day", "hour", "min", "sec", "wday", "yday"} { // Argo CD's yday is always 0
			table.RawSetString(name, lua.LNumber(values[i]))
		}
		table.RawSetString("isdst", lua.LFalse)
		l.Push(table)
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

func dateField(t time.Time, letter byte) string {
	layouts := [...]string{
		"Mon", "Monday", "Jan", "January", time.RFC822, "02", time.DateOnly, "15", "03", "01",
		"04", "PM", "pm", "05", "01/02/06", time.TimeOnly, "06", "2006", "-0700", "MST",
	}
	switch i := strings.IndexByte("aAbBcdFHImMpPSxXyYzZ", letter); {
	case i >= 0:
		return t.Format(layouts[i])
	case letter == 'w':
		return strconv.Itoa(int(t.Weekday()))
	case letter == '%':
		return "%"
	default:
		return string([]byte{'%', letter})
	}
}
