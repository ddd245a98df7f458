package state

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/values"
)

// assignment sets a value as one of Helm's flags does.
type assignment func(*values.Stack) error

// assignments follows Helm's order: --set, then --set-string, then --set-file.
func (b *valuesBuilder) assignments(ctx context.Context) []assignment {
	spec := b.src.spec
	sets := slices.Concat(b.renderSets(ctx), spec.Set)
	b.prefetch(ctx, slices.Concat(sets, spec.SetString))
	all := b.literals(ctx, sets, false)
	for _, set := range spec.Env {
		value, isSet := os.LookupEnv(set.Value)
		if !isSet {
			b.problems.Add(set.Errorf("the environment variable %s is not set; set it, or remove it from env", set.Value))
			continue
		}
		all = append(all, unexpanded(escapeSet(set.Name)+"="+escapeSet(value), set.Position))
	}
	for _, argument := range b.overrides.Set {
		all = append(all, unexpanded(argument, model.Position{File: "--set"}))
	}
	all = append(all, b.literals(ctx, spec.SetString, true)...)
	for _, set := range slices.Concat(sets, spec.SetString) {
		if set.File == "" {
			continue
		}
		path := set.Abs(set.File)
		content, err := textfile.ReadRaw(path)
		if errors.Is(err, textfile.ErrTooLarge) {
			b.problems.Add(set.Errorf("%w", err))
			continue
		}
		if err != nil {
			b.problems.Add(set.Errorf("cannot read %s for %s; the path is relative to the file that holds it",
				textfile.Display(path), set.Name))
			continue
		}
		all = append(all, func(s *values.Stack) error { return s.SetText(escapeSet(set.Name), string(content), set.Position) })
	}
	return all
}

// unexpanded is an assignment in which a reference is an error.
func unexpanded(argument string, at model.Position) assignment {
	return func(s *values.Stack) error {
		if err := s.Set(argument, false, at); err != nil {
			return err
		}
		layers := s.Layers()
		return refuseReferences(layers[len(layers)-1].Data, at)
	}
}

// prefetch asks for the references of all entries at once. Their errors show when each is expanded.
func (b *valuesBuilder) prefetch(ctx context.Context, sets []statefile.SetSpec) {
	var uses []refs.Use
	for _, set := range sets {
		for _, text := range append([]string{set.Value}, set.Values...) {
			if refs.In(text) {
				uses = append(uses, refs.Use{Written: text})
			}
		}
	}
	refs.ExpandAll(uses, b.lookup(ctx, b.data.fetches))
}

// literals returns the assignments of the entries that have a value or values, and no file.
func (b *valuesBuilder) literals(ctx context.Context, sets []statefile.SetSpec, asString bool) (all []assignment) {
	for _, set := range sets {
		switch {
		case set.File != "" || checkSet(set) != nil:
		case b.src.doc.dialect.SkipsSet(set):
			b.warner.At(set.Place, "%s has an empty value and is not set, as in Helmfile; to set an empty string, use values", set.Name)
		default:
			all = append(all, b.literal(ctx, set, asString))
		}
	}
	return all
}

func (b *valuesBuilder) literal(ctx context.Context, set statefile.SetSpec, asString bool) assignment {
	written := set.Value + strings.Join(set.Values, " ")
	set, err := expandSet(set, b.lookup(ctx, b.data.fetches))
	return func(s *values.Stack) error {
		if err != nil {
			return set.Errorf("%s: %w", set.Name, err)
		}
		err := s.Set(setArgument(set), asString, set.Position)
		if err == nil && refs.In(written) {
			s.MarkExpanded(refs.Display(written))
		}
		return err
	}
}

// expandSet replaces the references in an entry. It doubles the backslashes of a result, which Helm would take for escapes.
func expandSet(set statefile.SetSpec, lookup refs.Lookup) (_ statefile.SetSpec, err error) {
	escaping := func(reference *refs.Reference) (any, error) {
		result, err := lookup(reference)
		if text, isText := result.(string); isText {
			result = strings.ReplaceAll(text, `\`, `\\`)
		}
		return result, err
	}
	set.Value, err = refs.ExpandText(set.Value, escaping)
	set.Values = slices.Clone(set.Values)
	for i := 0; err == nil && i < len(set.Values); i++ {
		set.Values[i], err = refs.ExpandText(set.Values[i], escaping)
	}
	return set, err
}

// renderSets returns the entries of setTemplate that could be rendered.
func (b *valuesBuilder) renderSets(ctx context.Context) (sets []statefile.SetSpec) {
	for _, set := range b.src.spec.SetTemplate {
		set.Values = slices.Clone(set.Values)
		fields := []*string{&set.Name, &set.Value, &set.File}
		for i := range set.Values {
			fields = append(fields, &set.Values[i])
		}
		ok := true
		for _, field := range fields {
			if ok {
				*field, ok = b.renderValue(ctx, set.WithValue(*field))
			}
		}
		if ok {
			sets = append(sets, set)
		}
	}
	return sets
}

func checkSet(set statefile.SetSpec) error {
	given := 0
	for _, isGiven := range []bool{set.Value != "", set.Values != nil, set.File != ""} {
		if isGiven {
			given++
		}
	}
	if set.Name == "" || given > 1 {
		return set.Errorf("a set entry needs a name and one of value, values and file")
	}
	return nil
}

func escapeSet(text string) string {
	return strings.NewReplacer(",", `\,`, "{", `\{`, "}", `\}`).Replace(text)
}

// setArgument spells an entry as an argument of Helm's --set.
func setArgument(set statefile.SetSpec) string {
	if set.Values == nil {
		return escapeSet(set.Name) + "=" + escapeSet(set.Value)
	}
	items := make([]string, len(set.Values))
	for i, item := range set.Values {
		items[i] = escapeSet(item)
	}
	return escapeSet(set.Name) + "={" + strings.Join(items, ",") + "}"
}
