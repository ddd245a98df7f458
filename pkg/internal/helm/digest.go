package helm

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
)

// Digest stands for the input, but for what its lookups find. Its reader can test a guess at the values, so it may be kept
// only where they are.
func (in Input) Digest() string {
	hash := sha256.New()
	out := bufio.NewWriter(hash)
	_ = json.NewEncoder(out).Encode([]any{ // these have only texts, whole numbers and booleans
		in.ID.Namespace, in.ID.Name, in.Chart.Digest, in.Chart.BeyondDigest(), in.Chart.Kind, in.Shape, in.Shape.DeclaredNamespace,
		in.HelmVersion, in.Capabilities, in.Revision, in.Install, in.Lookup == nil,
		in.SkipSchema, in.ShiftClock, in.PinChance, in.ForPrinting,
	})
	writeTyped(out, in.Values)
	_ = out.Flush() // a hash takes every write
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// writeTyped spells a value with its type. JSON has one spelling for the whole number 1000000 and for the float, which a
// template prints as 1e+06.
func writeTyped(out io.Writer, value any) {
	switch value := value.(type) {
	case map[string]any:
		fmt.Fprintf(out, "map of %d:", len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			fmt.Fprintf(out, "%q", key)
			writeTyped(out, value[key])
		}
	case []any:
		fmt.Fprintf(out, "list of %d:", len(value))
		for _, item := range value {
			writeTyped(out, item)
		}
	default:
		fmt.Fprintf(out, "%T %#[1]v;", value)
	}
}
