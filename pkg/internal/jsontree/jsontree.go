// Package jsontree decodes an API server's objects as its own decoder would, several times faster.
package jsontree

import (
	"errors"
	"strconv"
	"strings"

	jsoniter "github.com/json-iterator/go"
)

// Decode gives whole numbers as int64, and others as float64.
func Decode(text []byte) (any, error) {
	iterator := jsoniter.ParseBytes(jsoniter.ConfigDefault, text)
	value := read(iterator)
	if iterator.Error != nil {
		return nil, errors.New("the answer is not whole JSON") // the parser's error quotes the text
	}
	return value, nil
}

func read(iterator *jsoniter.Iterator) any {
	switch iterator.WhatIsNext() {
	case jsoniter.ObjectValue:
		fields := map[string]any{}
		iterator.ReadMapCB(func(iterator *jsoniter.Iterator, name string) bool {
			fields[name] = read(iterator)
			return iterator.Error == nil
		})
		return fields
	case jsoniter.ArrayValue:
		items := []any{}
		iterator.ReadArrayCB(func(iterator *jsoniter.Iterator) bool {
			items = append(items, read(iterator))
			return iterator.Error == nil
		})
		return items
	case jsoniter.NumberValue:
		text := string(iterator.ReadNumber())
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil && !strings.Contains(text, ".") {
			return whole
		}
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			iterator.ReportError("read", "bad number")
		}
		return number
	default:
		return iterator.Read()
	}
}
