package usage

import (
	"slices"
	"strconv"
)

// apply follows a value through a function. A function that is not named here uses all that it is given.
func (r *run) apply(name string, args []value) value {
	switch name {
	case "dict":
		return dictOf(args)
	case "list", "tuple":
		return listOf(args)
	}
	if len(args) == 0 {
		return unknown()
	}
	for _, family := range []func(string, []value) (value, bool){r.decide, r.render, r.change, lookUp, rearrange, spell} {
		if result, found := family(name, args); found {
			return result
		}
	}
	return useAll(args)
}

func useAll(args []value) value {
	for _, arg := range args {
		arg.use()
	}
	return unknown()
}

func boolean(truth bool) value {
	return value{texts: []string{strconv.FormatBool(truth)}, constant: constant{true, truth}}
}

// decides reports whether a function stops at an argument with this truth.
func decides(function string, truth bool) bool {
	return function == "or" && truth || function == "and" && !truth
}

// decide has the functions that test their arguments, or choose among them.
func (r *run) decide(name string, args []value) (value, bool) {
	last := args[len(args)-1]
	switch name {
	case "and", "or", "coalesce":
		return r.firstToDecide(name, args), true
	case "default":
		return r.firstToDecide("or", append([]value{last}, args[:len(args)-1]...)), true
	case "ternary":
		last.test()
		return union(args[:len(args)-1]...), true
	case "required":
		last.test()
		return last, true
	case "not", "empty":
		last.test()
		if truth, known := r.truth(last); known {
			return boolean(!truth), true
		}
		return unknown(), true
	case "eq", "ne":
		return compare(name, args), true
	case "len", "any", "all", "kindIs", "kindOf", "typeIs", "typeIsLike", "typeOf":
		union(args...).test()
		return unknown(), true
	}
	return value{}, false
}

func (r *run) firstToDecide(function string, args []value) (out value) {
	for i, arg := range args {
		arg.test()
		truth, known := r.truth(arg)
		if decided := truth == (function != "and"); !known || decided || i == len(args)-1 {
			out = union(out, arg)
			if known && decided {
				break
			}
		}
	}
	return out
}

// compare takes no map as used, since eq fails on one unless it is compared with nil.
func compare(name string, args []value) value {
	union(args...).test()
	isUncertain := func(arg value) bool { return !arg.known || !isScalar(arg.value) }
	if len(args) != 2 || slices.ContainsFunc(args, isUncertain) {
		return unknown()
	}
	return boolean((args[0].value == args[1].value) == (name == "eq"))
}

func isScalar(leaf any) bool {
	switch leaf.(type) {
	case nil, string, bool, float64:
		return true
	}
	return false
}

// change has the functions that write into their first argument.
func (r *run) change(name string, args []value) (value, bool) {
	switch {
	case name == "set" && len(args) == 3:
		names, exact := args[1].spellings()
		stored := union(args[2], absent())
		r.store(args[0], args[2], func(t *table) {
			if !exact {
				t.rest = union(t.rest, stored)
				return
			}
			for _, name := range names {
				t.fields[name] = union(t.fields[name], stored)
			}
		})
		if exact {
			r.forget(args[0], names)
		}
	case slices.Contains([]string{"merge", "mergeOverwrite", "mustMerge", "mustMergeOverwrite"}, name):
		others := union(args[1:]...)
		r.store(args[0], others, func(t *table) { t.merged = union(t.merged, others) })
		return union(args...), true
	case name == "unset":
		useAll(args[1:])
	default:
		return value{}, false
	}
	return args[0], true
}

// store writes into a map. What goes where other templates can find it is not followed further, and so counts as used.
func (r *run) store(into, stored value, write func(*table)) {
	r.stored = append(r.stored, stored)
	if len(into.keys) > 0 || !into.inTexts().isNothing() {
		stored.use()
	}
	for _, t := range into.tables {
		if t.shared {
			stored.use()
		}
		if t.fields == nil {
			t.fields = map[string]value{}
		}
		write(t)
	}
}

// forget drops what the final values say of keys that a template sets.
func (r *run) forget(into value, names []string) {
	if r.final == nil {
		return
	}
	for _, k := range into.keys {
		for _, name := range names {
			k.child(name).actual = constant{}
		}
	}
}

func dictOf(args []value) value {
	dict := &table{fields: map[string]value{}}
	for i := 0; i+1 < len(args); i += 2 {
		names, exact := args[i].spellings()
		if !exact {
			dict.rest = union(dict.rest, args[i+1])
			continue
		}
		for _, name := range names {
			dict.fields[name] = union(dict.fields[name], args[i+1])
		}
	}
	return ofTable(dict)
}

// lookUp has the functions that take something out of a map or a list.
func lookUp(name string, args []value) (value, bool) {
	first, last := args[0], args[len(args)-1]
	switch {
	case name == "index" || name == "get":
		for _, step := range args[1:] {
			first = first.index(step)
		}
		return first, true
	case name == "hasKey":
		first.index(last).test()
		return unknown(), true
	case name == "dig" && len(args) > 2:
		for _, step := range args[:len(args)-2] {
			last = last.index(step)
		}
		return union(last, args[len(args)-2]), true
	case name == "pluck":
		return ofTable(&table{rest: union(args[1:]...).index(first)}), true
	case name == "pick":
		var pairs []value
		for _, picked := range args[1:] {
			pairs = append(pairs, picked, first.index(picked))
		}
		return dictOf(pairs), true
	case name == "first" || name == "mustFirst":
		return first.index(text("0")), true
	case name == "last" || name == "mustLast":
		return union(first.items(), unknown()), true
	case name == "keys":
		all := union(args...)
		all.items().test()
		return ofTable(&table{rest: all.names()}), true
	}
	return value{}, false
}

// rearrange has the functions whose result holds what their arguments hold.
func rearrange(name string, args []value) (value, bool) {
	switch name {
	case "toYaml", "toYamlPretty", "toJson", "toRawJson", "toPrettyJson", "mustToYaml", "mustToJson",
		"fromYaml", "fromYamlArray", "fromJson", "fromJsonArray", "mustFromJson":
		// The text counts as used where it is printed. A chart may also read it back, to copy a value.
		if copied := args[0]; len(copied.keys)+len(copied.tables) > 0 {
			return ofTable(&table{merged: copied}), true
		}
		return unknown(), true
	case "deepCopy", "mustDeepCopy", "omit":
		useAll(args[1:])
		return ofTable(&table{merged: args[0]}), true
	case "append", "mustAppend", "push", "prepend", "mustPrepend":
		return ofTable(&table{rest: union(args[0].items(), union(args[1:]...))}), true
	case "concat":
		return ofTable(&table{rest: union(args...).items()}), true
	case "values", "rest", "initial", "reverse", "compact", "uniq", "sortAlpha", "slice", "without",
		"mustRest", "mustInitial", "mustReverse", "mustCompact", "mustUniq", "mustSlice", "mustWithout":
		useAll(args[1:])
		return ofTable(&table{rest: args[0].items()}), true
	}
	return value{}, false
}
