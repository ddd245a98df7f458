package health

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/itchyny/gojq"
	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

// settings is the part of bundle.yaml that only Load needs.
type settings struct {
	openLibs bool
	// groupsUse is a Check.Path.
	groupsUse string
}

func (b *Bundle) readSettings(errs *errlist.List) (s settings) {
	text, err := b.read(settingsFile)
	if err != nil {
		if _, unreadable := fs.ReadDir(b.files, "."); unreadable == nil && !errors.Is(err, fs.ErrNotExist) {
			errs.Add(err)
		}
		return s
	}
	d := decoder{file: b.display(settingsFile), errs: errs}
	d.document(text, fields{
		"description":  d.text(&b.Description),
		"useOpenLibs":  d.boolean(&s.openLibs),
		"groupsUse":    d.folder(b.Checks, func(file string) { s.groupsUse = file }),
		"orderMatters": d.list(d.folder(b.Checks, func(file string) { b.orderMatters[file] = true })),
		"protect": d.list(func(what string, node *yaml.Node) {
			var m Match
			d.mapping(what, node, fields{"group": d.group(&m.Group), "kind": d.kind(&m.Kind)}, "kind")
			b.Protect = append(b.Protect, m)
		}),
		"timeouts": d.list(func(what string, node *yaml.Node) { b.Timeouts = append(b.Timeouts, d.timeout(what, node)) }),
		"ignoreDifferences": d.list(func(what string, node *yaml.Node) {
			b.IgnoreDifferences = append(b.IgnoreDifferences, d.ignoreRule(what, node))
		}),
		"exclusions": d.list(func(what string, node *yaml.Node) { b.Exclusions = append(b.Exclusions, d.exclusion(what, node)) }),
	})
	b.Description = strings.TrimSpace(b.Description)
	return s
}

// folder reads the name of a check's folder, and passes on the path of its script.
func (d decoder) folder(checks []Check, found func(file string)) reader {
	return d.scalar(func(key string, node *yaml.Node) {
		var folders []string
		for _, check := range checks {
			folders = append(folders, path.Dir(check.Path))
		}
		if !slices.Contains(folders, path.Clean(node.Value)) {
			d.failf(node, "%s names %q, which is no folder with a %s; %s", key, node.Value, scriptFile, suggest.Hint(node.Value, folders))
			return
		}
		found(path.Join(node.Value, scriptFile))
	})
}

func (d decoder) group(into *string) reader {
	return d.scalar(func(_ string, node *yaml.Node) {
		*into = node.Value
		if *into != "" && !groupGlob.MatchString(*into) {
			d.failf(node, "%q is not an API group; write it with no version, and with * as the wildcard", *into)
		}
	})
}

func (d decoder) kind(into *string) reader {
	return d.scalar(func(_ string, node *yaml.Node) {
		*into = node.Value
		if !kindGlob.MatchString(*into) {
			d.failf(node, "%q is not a kind; write one such as Deployment, with * as the wildcard", *into)
		}
	})
}

func (d decoder) timeout(what string, node *yaml.Node) (t Timeout) {
	known := d.errs.Len()
	d.mapping(what, node, fields{
		"group":   d.group(&t.Group),
		"kind":    d.kind(&t.Kind),
		"timeout": d.duration(&t.Timeout),
		"grace":   d.duration(&t.Grace),
	}, "kind")
	if d.errs.Len() == known && t.Timeout == 0 && t.Grace == 0 {
		d.failf(node, "%s needs timeout or grace", what)
	}
	return t
}

func (d decoder) ignoreRule(what string, node *yaml.Node) (r IgnoreRule) {
	known := d.errs.Len()
	d.mapping(what, node, fields{
		"group": d.group(&r.Group), "kind": d.kind(&r.Kind), "managedFieldsManagers": d.texts(&r.ManagedFieldsManagers),
		"jsonPointers": d.list(d.scalar(func(_ string, node *yaml.Node) {
			r.JSONPointers = append(r.JSONPointers, node.Value)
			if !strings.HasPrefix(node.Value, "/") {
				d.failf(node, "%q is not a JSON pointer; write one such as /spec/replicas", node.Value)
			}
		})),
		"jqPathExpressions": d.list(d.scalar(func(_ string, node *yaml.Node) {
			r.JQPathExpressions = append(r.JQPathExpressions, node.Value)
			if _, err := gojq.Parse(node.Value); err != nil {
				d.failf(node, "invalid jq expression: %v", err)
			}
		})),
	}, "kind")
	if d.errs.Len() == known && len(r.JSONPointers)+len(r.JQPathExpressions)+len(r.ManagedFieldsManagers) == 0 {
		d.failf(node, "%s needs jsonPointers, jqPathExpressions or managedFieldsManagers", what)
	}
	return r
}

func (d decoder) exclusion(what string, node *yaml.Node) (e Exclusion) {
	known := d.errs.Len()
	d.mapping(what, node, fields{"apiGroups": d.texts(&e.APIGroups), "kinds": d.texts(&e.Kinds), "clusters": d.texts(&e.Clusters)})
	if d.errs.Len() == known && len(e.APIGroups)+len(e.Kinds)+len(e.Clusters) == 0 {
		d.failf(node, "%s needs apiGroups, kinds or clusters, or it would hide every object from Argo CD", what)
	}
	return e
}
