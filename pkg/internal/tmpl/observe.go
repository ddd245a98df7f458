package tmpl

import (
	"reflect"
	"slices"
)

// observed wraps a template function that returns a text.
func observed(f any, observe func(arguments []string, result string)) any {
	function := reflect.ValueOf(f)
	if function.Type().NumOut() == 0 || function.Type().Out(0).Kind() != reflect.String {
		return f
	}
	call := function.Call
	if function.Type().IsVariadic() {
		call = function.CallSlice
	}
	return reflect.MakeFunc(function.Type(), func(in []reflect.Value) []reflect.Value {
		out := call(in)
		var arguments []string
		for _, argument := range in {
			arguments = appendTexts(arguments, argument)
		}
		if result := out[0].String(); result != "" && !slices.Contains(arguments, result) {
			observe(arguments, result)
		}
		return out
	}).Interface()
}

func appendTexts(texts []string, value reflect.Value) []string {
	switch value.Kind() {
	case reflect.String:
		return append(texts, value.String())
	case reflect.Interface:
		return appendTexts(texts, value.Elem())
	case reflect.Slice:
		for _, item := range value.Seq2() {
			texts = appendTexts(texts, item)
		}
	}
	return texts
}
