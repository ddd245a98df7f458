package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// toLua converts as Argo CD does: a null in a list is dropped, and a type that JSON decoding
// does not produce is nil. Keys go in sorted, so that pairs has the same order on each run.
func toLua(l *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case bool:
		return lua.LBool(value)
	case string:
		return lua.LString(value)
	case json.Number:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case int:
		return lua.LNumber(value)
	case int32:
		return lua.LNumber(value)
	case int64:
		return lua.LNumber(value)
	case []any:
		table := l.CreateTable(len(value), 0)
		for _, item := range value {
			if item := toLua(l, item); item != lua.LNil {
				table.Append(item)
			}
		}
		return table
	case map[string]any:
		table := l.CreateTable(0, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			table.RawSetString(key, toLua(l, value[key]))
		}
		return table
	default:
		return lua.LNil
	}
}

// fromLua reads a script's result. Whatever Argo CD would read as an empty status is an error.
func fromLua(value lua.LValue) (Verdict, error) {
	if value == lua.LNil {
		return Verdict{}, errors.New("the script returned nothing; return a table with a status")
	}
	table, ok := value.(*lua.LTable)
	if !ok {
		return Verdict{}, fmt.Errorf("the script returned a %s; return a table with a status", value.Type())
	}
	if err := encodable(table, map[*lua.LTable]bool{}); err != nil {
		return Verdict{}, fmt.Errorf("the script returned a table that has no JSON form: %w", err)
	}
	status, err := textField(table, "status")
	if err != nil {
		return Verdict{}, err
	}
	if status == "" {
		return Verdict{}, errors.New("the script returned an empty status")
	}
	message, err := textField(table, "message")
	return Verdict{Status: status, Message: message}, err
}

// textField ignores the key's case, as Go's JSON decoder does for Argo CD.
func textField(table *lua.LTable, name string) (string, error) {
	value := table.RawGetString(name)
	for key, other := table.Next(lua.LNil); value == lua.LNil && key != lua.LNil; key, other = table.Next(key) {
		if strings.EqualFold(key.String(), name) {
			value = other
		}
	}
	if value != lua.LNil && value.Type() != lua.LTString {
		return "", fmt.Errorf("the script returned a %s as its %s; it must be a string", value.Type(), name)
	}
	return clip(lua.LVAsString(value)), nil
}

// encodable refuses what Argo CD cannot turn into JSON, so that a script that passes here
// works there.
func encodable(value lua.LValue, seen map[*lua.LTable]bool) error {
	switch value := value.(type) {
	case lua.LString, lua.LNumber, lua.LBool:
		return nil
	case *lua.LTable:
		if seen[value] {
			return errors.New("it holds one table twice")
		}
		seen[value] = true
		first, _ := value.Next(lua.LNil)
		index := lua.LNumber(0)
		for key, item := value.Next(lua.LNil); key != lua.LNil; key, item = value.Next(key) {
			index++
			if key.Type() != first.Type() || key.Type() != lua.LTString && key != index {
				return errors.New("its keys are mixed or sparse")
			}
			if err := encodable(item, seen); err != nil {
				return err
			}
		}
		return nil
	default:
		return fmt.Errorf("it holds a %s", value.Type())
	}
}

// maxText is the longest status, message or error that is kept from a script.
const maxText = 64 << 10

func clip(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "..."
	}
	return strings.ToValidUTF8(text, "\ufffd")
}
