package jsontree

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/json"
)

func TestDecodeAgreesWithKubernetes(t *testing.T) {
	const text = `{"": [], "a": {}, "n": [0, -1, 1.0, 1e3, 0.5, 9007199254740993, 1e30, 99999999999999999999], ` +
		`"s": ["\u003c\ud83d\ude00\n\"", "é"], "z": [null, true, {"b": false}]}`
	var want any
	if err := json.Unmarshal([]byte(text), &want); err != nil {
		t.Fatal(err)
	}
	got, err := Decode([]byte(text))
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Fatal(err, diff)
	}
	for cut := range len(text) {
		if _, err := Decode([]byte(text[:cut])); err == nil {
			t.Errorf("%s was taken for a whole answer", text[:cut])
		}
	}
}

func TestDecodeIsAsStrictAsKubernetesAndLeavesItsInputAlone(t *testing.T) {
	for _, text := range []string{
		`null`, `5`, `"a"`, `{"a": 1, "a": 2}`, "[\"\xff\"]", `["\ud83d"]`,
		`[1e999]`, `[01]`, `[1,]`, `[1}`, `{"a"}`, `{"a": }`, `{1: 2}`, `<html>`,
	} {
		var want any
		wantErr := json.Unmarshal([]byte(text), &want)
		input := []byte(text)
		got, err := Decode(input)
		if (err == nil) != (wantErr == nil) || err == nil && !cmp.Equal(got, want) {
			t.Errorf("%s: got %#v and %v, want %#v and %v", text, got, err, want, wantErr)
		}
		if string(input) != text {
			t.Errorf("%s became %s", text, input)
		}
	}
}
