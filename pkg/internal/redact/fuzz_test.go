package redact

import (
	"encoding/base64"
	"strings"
	"testing"
)

func FuzzRedactor(f *testing.F) {
	for _, seed := range [][3]string{{"token: ", "", "\n"}, {`"`, `"\`, `"`}, {"", "é\nsecond line", ""}, {Mask, Mask, Mask}} {
		f.Add(seed[0], seed[1], seed[2])
	}
	f.Fuzz(func(t *testing.T, before, rest, after string) {
		const stem = "k7Qz93xVw1pL"
		if strings.Contains(before+after+rest, stem) {
			return
		}
		secret := stem + rest
		encoded := base64.StdEncoding.EncodeToString([]byte(secret))
		for form, sign := range map[string]string{secret: stem, encoded: encoded} {
			if out := New(secret).Text(before + form + after); strings.Contains(out, sign) {
				t.Fatalf("%q shows the secret %q", out, secret)
			}
		}
	})
}
