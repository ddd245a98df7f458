package redact

import (
	"encoding/base64"
	"math/rand/v2"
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

func TestThePartsOfASecretAreHidden(t *testing.T) {
	for secret, part := range map[string]string{
		`{"login": {"password": "Bittern5"}}`:             "Bittern5",
		`{"dsn": "db://heron:Plover7Shingle@db.invalid"}`: "Plover7Shingle",
		"postgres://heron:Plo%2Fver7@db.invalid/x":        "Plo/ver7",
		"https://hooks.invalid/send?token=Avocet11":       "Avocet11",
		"Avocet11aa,Dunlin22bb":                           "Dunlin22bb",
		"host=db password=Marsh4Reed8":                    "Marsh4Reed8",
		"dXNlcjpNYXJzaDRSZWVkOA==":                        "Marsh4Reed8",
		"секретный<пароль":                                "СЕКРЕТНЫЙ<ПАРОЛЬ",
		"Marsh4&Reed8":                                    "Marsh4&amp;Reed8",
	} {
		if got := New(secret).Text("bad " + part + "!"); got != "bad (hidden)!" {
			t.Errorf("with the secret %s: %s", secret, got)
		}
	}
}
