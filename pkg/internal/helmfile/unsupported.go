package helmfile

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

// Warner passes warnings on to the user. It is safe for concurrent use if Warn is.
type Warner struct {
	Warn func(string)
	// given has the subjects that Once has warned about.
	given sync.Map
}

// At warns about what is written at a place.
func (w *Warner) At(place strictyaml.Place, format string, args ...any) {
	w.Warn(place.Errorf(format, args...).Error())
}

// Once gives only the first warning about a subject.
func (w *Warner) Once(subject, text string) {
	if _, repeated := w.given.LoadOrStore(subject, true); !repeated {
		w.Warn(text)
	}
}

// NoEffect warns, once for each key, that a key does nothing.
func (w *Warner) NoEffect(at strictyaml.Place, key, reason string) {
	w.Once(key, at.Errorf("%s has no effect: %s", key, reason).Error())
}

// CheckFile checks the unsupported keys at the top of a file and in its repositories.
func CheckFile(file *statefile.StateSpec, w *Warner) error {
	var problems errlist.List
	problems.Add(checkUnsupported(file.Unsupported, w))
	for _, repository := range file.Repositories {
		problems.Add(checkUnsupported(repository.Unsupported, w))
		// A reference to a secret must not be sent as if it were the secret.
		if slices.ContainsFunc([]string{repository.URL, repository.Username, repository.Password}, refs.In) {
			problems.Add(repository.Errorf("repository %s: a ref+ value is not expanded here; "+
				"use fetchSecretValue in a .gotmpl state, or the variables NAME_USERNAME and NAME_PASSWORD", repository.Name))
		}
	}
	return problems.Err()
}

// CheckRelease checks the unsupported keys of a release, and of its settings over helmDefaults.
func CheckRelease(release statefile.UnsupportedRelease, settings statefile.UnsupportedSettings, w *Warner) error {
	return errlist.Join(checkUnsupported(settings, w), checkUnsupported(release, w))
}

// checkUnsupported warns of the keys of a struct that have no effect, and refuses the others.
func checkUnsupported(keys any, w *Warner) error {
	value := reflect.ValueOf(keys)
	if value.IsZero() {
		return nil
	}
	var problems errlist.List
	for field, value := range value.Fields() {
		given, key := value.Interface().(strictyaml.Text), strictyaml.Key(field)
		switch {
		case slices.Contains([]string{"", "false", "no", "off", "0", field.Tag.Get("usual")}, strings.ToLower(given.Value)):
		case key == "cascade" && given.Value == "orphan":
			problems.Add(given.Errorf(
				`"cascade: orphan" is not supported; an uninstall would delete the pods that it is meant to keep, so remove it`))
		case field.Tag.Get("refused") != "":
			problems.Add(given.Errorf("%q is not supported: %s", key, field.Tag.Get("refused")))
		default:
			w.NoEffect(given.Place, key, field.Tag.Get("idle"))
		}
	}
	return problems.Err()
}
