package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

type inheritSpec struct {
	place
	Template string `key:"template"`
	Except   []text `key:"except"`
}

// inheritAll gives each release of the document what its templates have.
func (r *reader) inheritAll(doc *document) error {
	var problems errlist.List
	// The decoded list is shared with the other environments.
	doc.spec.Releases = slices.Clone(doc.spec.Releases)
	for i, spec := range doc.spec.Releases {
		var defaults []inheritSpec
		for _, name := range doc.spec.DefaultInherit {
			named := func(other inheritSpec) bool { return other.Template == strings.TrimSpace(name.value) }
			if !slices.ContainsFunc(spec.Inherit, named) && !slices.ContainsFunc(defaults, named) {
				defaults = append(defaults, inheritSpec{place: name.place, Template: strings.TrimSpace(name.value)})
			}
		}
		spec.Inherit = slices.Concat(defaults, spec.Inherit)
		merged, err := r.inherit(doc, spec, nil)
		problems.Add(err)
		merged.faulty = merged.faulty || err != nil
		if merged.Chart.value == "" {
			merged.Chart = merged.Directory
		}
		doc.spec.Releases[i] = merged
	}
	return problems.Err()
}

// inherit returns a release or template on top of its own templates. The trail has those that led to it.
func (r *reader) inherit(doc *document, spec releaseSpec, trail []string) (releaseSpec, error) {
	if len(spec.Inherit) == 0 {
		return spec, nil
	}
	var merged releaseSpec
	var problems errlist.List
	faulty := spec.faulty
	for _, entry := range spec.Inherit {
		template, found := doc.spec.Templates[entry.Template]
		switch at := slices.Index(trail, entry.Template); {
		case entry.Template == "" && !spec.faulty:
			problems.Add(entry.Errorf("an entry of inherit needs a template; name one from templates"))
		case entry.Template == "":
		case !found:
			problems.Add(entry.Errorf("there is no template %q; %s", entry.Template, suggest.Hint(entry.Template, slices.Collect(maps.Keys(doc.spec.Templates)))))
		case at >= 0:
			problems.Add(entry.Errorf("templates inherit in a cycle: %s -> %s; remove one of them", strings.Join(trail[at:], " -> "), entry.Template))
		default:
			template, err := r.inherit(doc, template, append(slices.Clip(trail), entry.Template))
			problems.Add(err)
			for _, key := range entry.Except {
				problems.Add(template.drop(key))
			}
			faulty = faulty || template.faulty
			r.extendRelease(&merged, template)
		}
	}
	r.extendRelease(&merged, spec)
	merged.place, merged.faulty, merged.Inherit = spec.place, faulty, nil
	return merged, problems.Err()
}

func (r *reader) extendRelease(into *releaseSpec, over releaseSpec) {
	// Helmfile lets no false undo a true. Everywhere else that is harmless to correct.
	if is(into.Installed) && !valueOr(over.Installed, true) {
		r.warn(over.Errorf("installed: false wins over an inherited true, which in Helmfile it does not; remove it to keep the release").Error())
	}
	extend(into, over)
}

func (spec *releaseSpec) drop(key text) error {
	switch key.value {
	case "labels":
		spec.Labels = nil
	case "values":
		spec.Values = nil
	case "valuesTemplate":
		spec.ValuesTemplate = nil
	case "set":
		spec.Set = nil
	case "setTemplate":
		spec.SetTemplate = nil
	case "setString":
		spec.SetString = nil
	case "secrets":
		spec.Secrets = nil
	default:
		return key.Errorf("except cannot name %q; choose from labels, values, valuesTemplate, set, setTemplate, setString, secrets", key.value)
	}
	return nil
}
