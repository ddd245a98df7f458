package gitsource

import "testing"

func TestParse(t *testing.T) {
	for text, want := range map[string]Address{
		"git::https://host/a/b.git@charts/x?ref=v1":    {URL: "https://host/a/b.git", Path: "charts/x", Ref: "v1"},
		"git::https://host/a/b.git//charts/x/?ref=a/b": {URL: "https://host/a/b.git", Path: "charts/x", Ref: "a/b"},
		"git::ssh://git@host:22/a/b.git@x.yaml":        {URL: "ssh://git@host:22/a/b.git", Path: "x.yaml"},
		"git+https://me:pw@host/a/b@deploy?ref=1&sparse": {URL: "https://host/a/b", Path: "deploy",
			Ref: "1", username: "me", password: "pw"},
		"git+file:///srv/charts": {URL: "file:///srv/charts"},
		"git::host/a":            {},
		"https://host/a.tgz":     {},
	} {
		if got, ok := Parse(text); got != want || ok != (want.URL != "") {
			t.Errorf("%s: got %#v, %v", text, got, ok)
		}
	}
}
