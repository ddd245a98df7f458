package redact

import (
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMasking(t *testing.T) {
	r := New(`pa"ss/word`, "admin", "7", "true", "123456789", "monitoring", "user: robot\ntoken: abcdefgh12\n")
	r.Public("monitoring")
	for _, c := range []struct{ in, text, field string }{
		{`a pa"ss/word b`, "a (hidden) b", "a (hidden) b"},
		{`"pa\"ss/word"`, `"(hidden)"`, `"(hidden)"`},
		{"x=pa%22ss%2Fword", "x=(hidden)", "x=(hidden)"},
		{"id 1.23456789e+08", "id (hidden)", "id (hidden)"},
		{"auth abcdefgh12", "auth (hidden)", "auth (hidden)"},
		{"admin", "admin", "(hidden)"},
		{`invalid value "admin"`, `invalid value "(hidden)"`, `invalid value "(hidden)"`},
		{"cluster-admin administers", "cluster-admin administers", "cluster-admin administers"},
		{"7", "7", "(hidden)"},
		{"7 of 7 true", "7 of 7 true", "7 of 7 true"},
		{"monitoring/loki", "monitoring/loki", "(hidden)/loki"},
	} {
		if text, field := r.Text(c.in), r.Field(c.in); text != c.text || field != c.field {
			t.Errorf("%s: got %s and %s, want %s and %s", c.in, text, field, c.text, c.field)
		}
	}
}

func TestASecretIsFoundAnywhereInBase64AndAcrossWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	word := func(n int) string {
		var out strings.Builder
		for range n {
			out.WriteByte(byte('!' + random.IntN(94)))
		}
		return out.String()
	}
	for range 1000 {
		secret := word(6 + random.IntN(20))
		r := New(secret)
		encoded := base64.StdEncoding.EncodeToString([]byte(word(random.IntN(7)) + secret + word(random.IntN(7))))
		line := "plain " + secret + " encoded " + encoded + "\n"
		var out strings.Builder
		w, cut := r.Writer(&out), random.IntN(len(line))
		_, _ = w.Write([]byte(line[:cut]))
		_, _ = w.Write([]byte(line[cut:]))
		if out.String() != "plain (hidden) encoded (hidden)\n" {
			t.Fatalf("%q became %q", line, out.String())
		}
	}
}

func TestCounterparts(t *testing.T) {
	r := New("new-secret")
	for _, c := range []struct {
		current, other string
		want           []string
	}{
		{"new-secret", "old", []string{"old"}},
		{"db://u:new-secret@host", "db://u:old@host", []string{"old"}},
		{"db://u:new-secret@host", "db://u:old@moved", []string{"db://u:old@moved"}},
		{"port=1\npass=new-secret", "port=2\npass=old", []string{"old"}},
		{"port=1\npass=new-secret", "port=2\npass=new-secret", nil},
		{"port=1\npass=new-secret", "port=1\npassword = old", []string{"password = old"}},
		{"public", "other", nil},
	} {
		if got := r.Counterparts(c.current, c.other); !slices.Equal(got, c.want) {
			t.Errorf("%q and %q: got %q, want %q", c.current, c.other, got, c.want)
		}
	}
}
