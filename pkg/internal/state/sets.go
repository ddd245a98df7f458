package state

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// addSets follows Helm's order: --set, then --set-string, then --set-file.
func (b *valuesBuilder) addSets(ctx context.Context) {
	spec := b.src.spec
	sets := slices.Concat(b.renderSets(ctx), spec.Set)
	b.addLiterals(sets, false)
	for _, set := range spec.Env {
		value, isSet := os.LookupEnv(set.Value)
		if !isSet {
			b.problems.Add(set.Errorf("the environment variable %s is not set; set it, or remove it from env", set.Value))
			continue
		}
		b.problems.Add(b.out.Set(escapeSet(set.Name)+"="+escapeSet(value), false, set.Position))
	}
	for _, argument := range b.overrides.Set {
		b.problems.Add(b.out.Set(argument, false, model.Position{File: "--set"}))
	}
	b.addLiterals(spec.SetString, true)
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
		b.problems.Add(b.out.SetText(escapeSet(set.Name), string(content), set.Position))
	}
}

// addLiterals adds the entries that have a value or values, and no file.
func (b *valuesBuilder) addLiterals(sets []statefile.SetSpec, asString bool) {
	for _, set := range sets {
		switch {
		case set.File != "" || checkSet(set) != nil:
		case b.src.doc.dialect.SkipsSet(set):
			b.warner.At(set.Place, "%s has an empty value and is not set, as in Helmfile; to set an empty string, use values", set.Name)
		default:
			b.problems.Add(b.out.Set(setArgument(set), asString, set.Position))
		}
	}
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
