package helmfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

// Releases returns the releases of a file, each merged with the templates that it inherits.
func Releases(file *statefile.StateSpec, w *Warner) ([]statefile.ReleaseSpec, error) {
	in := inheritance{templates: file.Templates, warner: w}
	var releases []statefile.ReleaseSpec
	var problems errlist.List
	for _, spec := range file.Releases {
		spec.Inherit = withDefaults(spec.Inherit, file.DefaultInherit)
		merged, err := in.resolve(spec, nil)
		problems.Add(err)
		merged.Faulty = merged.Faulty || err != nil
		if merged.Chart.Value == "" {
			merged.Chart = merged.Directory
		}
		releases = append(releases, merged)
	}
	return releases, problems.Err()
}

// withDefaults puts the templates of defaultInherit first, except those that the release names itself.
func withDefaults(own []statefile.InheritSpec, names []strictyaml.Text) []statefile.InheritSpec {
	var defaults []statefile.InheritSpec
	for _, name := range names {
		entry := statefile.InheritSpec{Place: name.Place, Template: strings.TrimSpace(name.Value)}
		same := func(other statefile.InheritSpec) bool { return other.Template == entry.Template }
		if !slices.ContainsFunc(own, same) && !slices.ContainsFunc(defaults, same) {
			defaults = append(defaults, entry)
		}
	}
	return slices.Concat(defaults, own)
}

type inheritance struct {
	templates map[string]statefile.ReleaseSpec
	warner    *Warner
}

// resolve merges a release or a template with its own templates. The chain names the templates that led to it.
func (in inheritance) resolve(spec statefile.ReleaseSpec, chain []string) (statefile.ReleaseSpec, error) {
	if len(spec.Inherit) == 0 {
		return spec, nil
	}
	var merged statefile.ReleaseSpec
	var problems errlist.List
	faulty := spec.Faulty
	for _, entry := range spec.Inherit {
		name := entry.Template
		template, found := in.templates[name]
		switch at := slices.Index(chain, name); {
		case name == "" && !spec.Faulty:
			problems.Add(entry.Errorf("an entry of inherit needs a template; name one from templates"))
		case name == "":
		case !found:
			problems.Add(entry.Errorf("there is no template %q; %s", name, suggest.Hint(name, slices.Collect(maps.Keys(in.templates)))))
		case at >= 0:
			problems.Add(entry.Errorf("templates inherit in a cycle: %s -> %s; remove one of them", strings.Join(chain[at:], " -> "), name))
		default:
			template, err := in.resolve(template, append(slices.Clip(chain), name))
			problems.Add(err)
			for _, key := range entry.Except {
				problems.Add(unset(&template, key))
			}
			faulty = faulty || template.Faulty
			in.extend(&merged, template)
		}
	}
	in.extend(&merged, spec)
	merged.Place, merged.Faulty, merged.Inherit = spec.Place, faulty, nil
	return merged, problems.Err()
}

func (in inheritance) extend(into *statefile.ReleaseSpec, over statefile.ReleaseSpec) {
	// In Helmfile a false never replaces an inherited true. Here it does, and for installed that removes a release.
	if isTrue(into.Installed) && over.Installed != nil && !*over.Installed {
		in.warner.At(over.Place,
			"installed: false wins over an inherited true, which in Helmfile it does not; remove it to keep the release")
	}
	extend(into, over)
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

// unset removes from a template a key that is named under except.
func unset(spec *statefile.ReleaseSpec, key strictyaml.Text) error {
	switch key.Value {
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
		return key.Errorf("except cannot name %q; choose from labels, values, valuesTemplate, set, setTemplate, setString, secrets",
			key.Value)
	}
	return nil
}
