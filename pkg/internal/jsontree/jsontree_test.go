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
