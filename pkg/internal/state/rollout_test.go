package state

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

// wavesOf divides clusters that are named by one letter each. The vowels have the label kind=vowel.
func wavesOf(entries, clusters string) ([][]string, error) {
	var texts []strictyaml.Text
	for entry := range strings.FieldsSeq(entries) {
		texts = append(texts, strictyaml.Text{Value: entry})
	}
	return divide(texts, strings.Split(clusters, ""), func(name string) map[string]string {
		if strings.ContainsAny(name, "aeiou") {
			return map[string]string{"kind": "vowel"}
		}
		return nil
	})
}

func TestClustersAreDividedIntoWaves(t *testing.T) {
	for _, test := range []struct{ entries, clusters, want string }{
		{"", "abc", "[[a b c]]"},
		{"1 25% 100%", "abcdefgh", "[[a] [b] [c d e f g h]]"},
		{"1 25% 50%", "abcd", "[[a] [b] [c d]]"},
		{"1%", "abc", "[[a] [b c]]"},
		{"2 9", "abc", "[[a b] [c]]"},
		{"c kind=vowel 4", "abcde", "[[c] [a e] [b] [d]]"},
		{"kind=vowel a 1", "abe", "[[a e] [b]]"},
		{"2", "123", "[[2] [1 3]]"},
	} {
		if got, err := wavesOf(test.entries, test.clusters); err != nil || fmt.Sprint(got) != test.want {
			t.Errorf("[%s] of %s: got %v and %v, want %s", test.entries, test.clusters, got, err, test.want)
		}
	}
}

func TestEachClusterIsInOneWave(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		clusters := "abcdefghijkl"[:1+random.IntN(12)]
		var entries []string
		for count, percent := 0, 0; random.IntN(4) > 0 && percent <= 70; {
			count, percent = count+1+random.IntN(3), percent+1+random.IntN(30)
			name := string(clusters[random.IntN(len(clusters))])
			entries = append(entries, []string{fmt.Sprint(count), fmt.Sprint(percent, "%"), name, "kind=vowel"}[random.IntN(4)])
		}
		waves, err := wavesOf(strings.Join(entries, " "), clusters)
		isEmpty := func(wave []string) bool { return len(wave) == 0 }
		all := slices.Sorted(slices.Values(slices.Concat(waves...)))
		if err != nil || strings.Join(all, "") != clusters || slices.ContainsFunc(waves, isEmpty) {
			t.Fatalf("seed %d: %v of %s gives %v and %v", seed, entries, clusters, waves, err)
		}
	}
}
