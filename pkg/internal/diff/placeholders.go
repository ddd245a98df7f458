package diff

import "slices"

// A placeholder is an empty value that a chart leaves for the server or a controller to fill, such as
// `clusterIP: ""` or a Secret's `token: ""`. What they put there is no edit, and stays when the placeholder goes.

func (s shape) isPlaceholder(value any) bool {
	isUnsetNumber := value == int64(0) && s.t != nil && !s.explicit
	return value != nil && isEmpty(value) || value == "" || isUnsetNumber
}

// holdsPlaceholder is a fast check that spares most of an object the search. It errs towards true.
func holdsPlaceholder(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			if holdsPlaceholder(field) {
				return true
			}
		}
	case []any:
		if slices.ContainsFunc(value, holdsPlaceholder) {
			return true
		}
	}
	return isEmpty(value) || value == "" || value == int64(0)
}

// filledPlaceholder is one that has a value in the live object.
type filledPlaceholder struct {
	path  Path
	shape shape
}

func (m *merger) filledPlaceholders(path Path, s shape, applied, live any) (found []filledPlaceholder) {
	if isEmpty(live) || live == "" {
		return nil
	}
	if s.isPlaceholder(applied) {
		if _, others := m.managers.of(path); sameTree(applied, live) || slices.ContainsFunc(others, isPerson) {
			return nil
		}
		return []filledPlaceholder{{path, s}}
	}
	if !holdsPlaceholder(applied) {
		return nil
	}
	var steps []Segment
	items, _ := applied.([]any)
	liveItems, _ := live.([]any)
	if branches, by, ok := s.open(applied, live); ok {
		for _, name := range names(branches[0]) {
			steps = append(steps, Segment{Name: name, By: by})
		}
	} else if len(items) == len(liveItems) {
		for i := range items {
			steps = append(steps, Segment{Indexed: true, Index: i})
		}
	}
	for _, step := range steps {
		found = append(found, m.filledPlaceholders(path.with(step), s.child(step), step.get(applied), step.get(live))...)
	}
	return found
}

// acceptFilledPlaceholders changes the two manifests so that a merge leaves the filled values, unless the state has its own by now.
func (c *Comparison) acceptFilledPlaceholders(m *merger) {
	if c.live["kind"] == "CustomResourceDefinition" { // the empty values in a schema are meant
		return
	}
	for _, filled := range m.filledPlaceholders(nil, shapeOf(c.desired), c.applied, c.liveFields) {
		path, live := filled.path, filled.path.Get(c.liveFields)
		want := path.Get(c.desired)
		_, isMap := live.(map[string]any)
		switch {
		case isMap && want != nil, filled.shape.by != "": // these are merged key by key
		case want != nil && !filled.shape.isPlaceholder(want):
			c.applied = path.Set(c.applied, live)
		case slices.ContainsFunc(path, isIndexed): // its list is written whole
			c.applied = path.Set(c.applied, live)
			c.desired = graft(path, c.desired, live)
		default:
			c.applied = path.Set(c.applied, nil)
			c.desired = path.Set(c.desired, nil)
		}
	}
}

// Allocated stands for a value that the server picks only when it really writes.
const Allocated = "(allocated by the server)"

// WithoutAllocations returns the result of a write to a Service, with Allocated for each address and port
// that none of the known versions has. A dry run answers with values that the real write does not get.
func WithoutAllocations(result map[string]any, known ...map[string]any) map[string]any {
	if result["kind"] != "Service" || result["apiVersion"] != "v1" {
		return result
	}
	paths := []Path{Fields("spec", "clusterIP"), Fields("spec", "healthCheckNodePort")}
	addresses, _ := Fields("spec", "clusterIPs").Get(result).([]any)
	for i := range addresses {
		paths = append(paths, Fields("spec", "clusterIPs").with(Segment{Indexed: true, Index: i}))
	}
	ports, _ := Fields("spec", "ports").Get(result).([]any)
	for i := range ports {
		paths = append(paths, Fields("spec", "ports").with(Segment{Indexed: true, Index: i}).with(Segment{Name: "nodePort"}))
	}
	for _, path := range paths {
		value := path.Get(result)
		if value != nil && !slices.ContainsFunc(known, func(service map[string]any) bool { return holdsAllocation(service, value) }) {
			result = path.Set(result, Allocated)
		}
	}
	return result
}

func holdsAllocation(service map[string]any, value any) bool {
	addresses, _ := Fields("spec", "clusterIPs").Get(service).([]any)
	ports, _ := Fields("spec", "ports").Get(service).([]any)
	return Fields("spec", "clusterIP").Get(service) == value ||
		Fields("spec", "healthCheckNodePort").Get(service) == value ||
		slices.Contains(addresses, value) ||
		slices.ContainsFunc(ports, func(port any) bool { return Fields("nodePort").Get(port) == value })
}
