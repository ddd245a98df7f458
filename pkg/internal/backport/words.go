package backport

import (
	"regexp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/values"
)

var word = regexp.MustCompile(`[A-Z]+[a-z]*|[a-z]+`)

// wordsIn splits a name such as extraEnvVars, and drops each plural.
func wordsIn(name string) (words []string) {
	for _, found := range word.FindAllString(name, -1) {
		words = append(words, strings.TrimSuffix(strings.ToLower(found), "s"))
	}
	return words
}

func wordsOfEdit(edit Edit) []string {
	words := wordsIn(edit.Ref.Kind + " " + edit.Ref.Name)
	for _, step := range edit.Path {
		words = append(words, wordsIn(step.Name)...)
		if step.Name == "template" {
			words = append(words, "pod")
		}
	}
	return words
}

// likeness compares the last name of a key with a field's.
func likeness(key values.Path, field diff.Segment) int {
	own, other := wordsIn(key[len(key)-1]), wordsIn(field.Name)
	switch {
	case field.By != "" || len(other) == 0:
		return 0
	case slices.Equal(own, other):
		return sameName
	case !slices.ContainsFunc(other, func(w string) bool { return !slices.Contains(own, w) }): // replicaCount for replicas
		return similarName
	}
	return 0
}

func (s *search) sharesWord(key values.Path) bool {
	return slices.ContainsFunc(wordsIn(strings.Join(key, " ")), func(own string) bool { return slices.Contains(s.words, own) })
}

// affinity is higher the more of a key's words the edit has too, and the fewer it lacks.
func (s *search) affinity(key values.Path) (score int) {
	for _, own := range wordsIn(strings.Join(key, " ")) {
		switch {
		case slices.Contains(s.words, own):
			score += 3
		case !slices.Contains([]string{"extra", "additional", "enabled", "create"}, own):
			score--
		}
	}
	return score
}
