package bump

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// A version may reach a release through anchors, templates and layers of values. None of that is traced here. Each
// text that looks like the version is replaced with a mark, the state is loaded again, and the releases show which
// mark they have read.

// place is a text in a file that may be a chart's version.
type place struct {
	file   *textfile.Verbatim
	offset int
	text   string
}

func (p place) String() string {
	return model.Position{File: textfile.Display(p.file.Path), Line: p.file.Line(p.offset)}.String()
}

var versionLike = regexp.MustCompile(`\d+(\.\d+)*([-+_][0-9A-Za-z][0-9A-Za-z.+_-]*)?`)

// placesOf finds the versions in the files, in order. A registry's tag has _ for +.
func placesOf(files []*textfile.Verbatim, versions map[string]bool) (places []place) {
	for _, file := range files {
		for _, span := range versionLike.FindAllStringIndex(file.Text, -1) {
			if text := file.Text[span[0]:span[1]]; versions[strings.ReplaceAll(text, "_", "+")] {
				places = append(places, place{file, span[0], text})
			}
		}
	}
	return places
}

// editsFor puts other texts in some places.
func editsFor(texts map[place]string) (edits []textfile.Edit) {
	lastFirst := slices.SortedFunc(maps.Keys(texts), func(a, b place) int { return b.offset - a.offset })
	edited := map[*textfile.Verbatim]string{}
	for _, p := range lastFirst {
		text := cmp.Or(edited[p.file], p.file.Text)
		edited[p.file] = text[:p.offset] + texts[p] + text[p.offset+len(p.text):]
	}
	for file, text := range edited {
		edits = append(edits, file.Edit(text))
	}
	slices.SortFunc(edits, func(a, b textfile.Edit) int { return strings.Compare(a.Path, b.Path) })
	return edits
}

// key names a target in any loading of the state.
type key struct {
	environment string
	id          model.ID
}

func keyOf(target *model.Target) key { return key{target.Environment, target.ID} }

// declaration is a target's chart, and all else that a new version must leave as it is.
type declaration struct {
	address, constraint string
	// dependencies are the versions of the charts that the release adds to its own.
	dependencies        string
	installed, disabled bool
}

// declarations has those of each target, in the order of State.All. Disabled releases may have one name.
func declarations(s *state.State) (keys []key, all []declaration) {
	for _, target := range s.All() {
		d := declaration{installed: target.Installed, disabled: target.Disabled}
		ref, _, err := s.Chart(target)
		wish, wishErr := charts.WishOf(ref)
		d.address, d.constraint = wish.Address, wish.Constraint
		if err != nil || wishErr != nil || d.address == "" {
			d.address, d.constraint = ref.Text, ref.Version
		}
		dependencies, _ := s.Dependencies(target) // whoever loads the chart gets the error
		for _, dependency := range dependencies {
			d.dependencies += dependency.Chart.Text + " " + dependency.Chart.Version + "\n"
		}
		keys, all = append(keys, keyOf(target)), append(all, d)
	}
	return keys, all
}

// trial is the state with some texts replaced.
type trial struct {
	state *state.State
	edits []textfile.Edit
	// changed has the new constraint of each target of the original state that has one.
	changed map[*model.Target]string
}

// try fails if the texts break the state, or change more of a target than its version.
func try(ctx context.Context, s *state.State, texts map[place]string) (t trial, ok bool) {
	t = trial{edits: editsFor(texts), changed: map[*model.Target]string{}}
	var err error
	t.state, err = s.Edited(ctx, t.edits)
	if err != nil {
		return t, false // the error may quote a secret
	}
	keys, before := declarations(s)
	editedKeys, after := declarations(t.state)
	if !slices.Equal(keys, editedKeys) {
		return t, false
	}
	for i, target := range s.All() {
		if constraint := after[i].constraint; constraint != before[i].constraint {
			t.changed[target], after[i].constraint = constraint, before[i].constraint
		}
	}
	return t, slices.Equal(before, after)
}

// findReaders returns the targets whose version comes from each place, and the places that decide more than versions.
// It tries all places at once, and halves them only if that tells nothing.
func findReaders(ctx context.Context, s *state.State, places []place) (readers map[place][]*model.Target, entangled []place) {
	readers = map[place][]*model.Target{}
	if len(places) == 0 || ctx.Err() != nil {
		return readers, nil
	}
	marks, placeOf := map[place]string{}, map[string]place{}
	for i, p := range places {
		// More digits at its end leave a version a version.
		marks[p] = fmt.Sprintf("%s97%05d", p.text, i)
		placeOf[strings.ReplaceAll(marks[p], "_", "+")] = p
	}
	t, ok := try(ctx, s, marks)
	for _, target := range s.All() {
		constraint, changed := t.changed[target]
		p, marked := placeOf[strings.TrimPrefix(constraint, "v")]
		if !marked && len(places) == 1 {
			p, marked = places[0], true // it is a part of a range, or a template makes something of it
		}
		if changed && marked {
			readers[p] = append(readers[p], target)
		}
		ok = ok && (marked || !changed)
	}
	switch {
	case ok:
		return readers, nil
	case len(places) == 1:
		return map[place][]*model.Target{}, places
	}
	readers, entangled = findReaders(ctx, s, places[:len(places)/2])
	more, moreEntangled := findReaders(ctx, s, places[len(places)/2:])
	maps.Copy(readers, more)
	return readers, append(entangled, moreEntangled...)
}
