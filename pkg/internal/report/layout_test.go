package report

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/keelson/keelson/pkg/internal/redact"
)

func sameText(t *testing.T, name, got, want string) {
	t.Helper()
	if diff := cmp.Diff(strings.Trim(want, "\n"), strings.Trim(got, "\n")); diff != "" {
		t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

func TestWrap(t *testing.T) {
	for _, test := range []struct {
		name, text string
		width      int
		want       string
	}{
		{"no limit", "one two three", 0, "> one two three"},
		{"an exact fit", "one two", 9, "> one two"},
		{"between words", "one two three", 9, "> one two\n  three"},
		{"not at a hyphen or a slash", "in cert-manager/cert-manager now", 12, "> in\n  cert-manager/cert-manager\n  now"},
		{"wide characters", "日本語 日本語", 12, "> 日本語\n  日本語"},
		{"a command in backticks", "run `keelson unhold -l a=b`, then", 12, "> run\n  `keelson unhold -l a=b`,\n  then"},
		{"a lone backtick", "one ` two three", 9, "> one `\n  two\n  three"},
		{"a command after a colon", "go back: keelson rollback --env a -l b=c", 20, "> go back:\n  keelson rollback --env a -l b=c"},
		{"a command alone", "kubectl get pods -n monitoring", 12, "> kubectl get pods -n monitoring"},
		{"a sentence about Keelson", "keelson looks for causes", 16, "> keelson looks\n  for causes"},
	} {
		sameText(t, test.name, strings.Join(wrap("> ", test.text, "  ", test.width), "\n"), test.want)
	}
}

func TestTable(t *testing.T) {
	rows := [][]string{
		{"alpha", "shop/web", "web-1.0.0", "its pods keep crashing since noon"},
		{"beta", "shop/web", "web-1.0.0", ""},
		{"alpha", "shop/db", "db-2.0.0", "fine"},
	}
	for _, test := range []struct {
		name, first string
		width       int
		want        string
	}{
		{"a log", "CLUSTER", 0, `
CLUSTER  RELEASE   CHART      WHY
alpha    shop/web  web-1.0.0  its pods keep crashing since noon
beta     shop/web  web-1.0.0
alpha    shop/db   db-2.0.0   fine`},
		{"clusters become headings", "CLUSTER", 56, `
  RELEASE   CHART      WHY
alpha
  shop/web  web-1.0.0  its pods keep crashing since noon
  shop/db   db-2.0.0   fine
beta
  shop/web  web-1.0.0`},
		{"the last column is wrapped", "PLACE", 56, `
PLACE  RELEASE   CHART      WHY
alpha  shop/web  web-1.0.0  its pods keep crashing since
                            noon
beta   shop/web  web-1.0.0
alpha  shop/db   db-2.0.0   fine`},
		{"columns go beneath their row", "PLACE", 24, `
PLACE  RELEASE
alpha  shop/web
    chart: web-1.0.0
    why: its pods keep
      crashing since
      noon
beta   shop/web
    chart: web-1.0.0
alpha  shop/db
    chart: db-2.0.0
    why: fine`},
	} {
		var out strings.Builder
		Text{Width: test.width}.Table(&out, []string{test.first, "RELEASE", "CHART", "WHY"}, rows)
		sameText(t, test.name, out.String(), test.want)
	}

	for width := 1; width < 70; width++ {
		var out strings.Builder
		Text{Width: width}.Table(&out, []string{"CLUSTER", "RELEASE", "CHART", "WHY"}, rows)
		for _, word := range strings.Fields("alpha beta shop/web shop/db web-1.0.0 db-2.0.0 crashing noon fine") {
			if !strings.Contains(out.String(), word) {
				t.Errorf("at %d columns, %s is lost or broken:\n%s", width, word, &out)
			}
		}
	}
}

func TestWrappingPartsNoSecret(t *testing.T) {
	const secret = "correct horse battery staple"
	redactor := redact.New()
	redactor.Add(secret)
	for width := 1; width < 60; width++ {
		var out strings.Builder
		text, filtered := Text{Width: width}, redactor.Writer(&out)
		text.Message(filtered, "error", "the server says "+secret+"\nand again "+secret)
		text.Table(filtered, []string{"A", "B"}, [][]string{{"a", "it says " + secret}})
		if strings.Contains(out.String(), "horse") {
			t.Fatalf("at %d columns:\n%s", width, &out)
		}
	}
}

func TestFoot(t *testing.T) {
	now := time.UnixMilli(0)
	active := []running{
		{"alpha/shop/web", "waiting for Deployment shop/web: container proxy: CrashLoopBackOff", now.Add(-65 * time.Second)},
		{"beta/shop/web", "starting", now},
		{"beta/shop/db", "starting", now},
	}
	const wrapped = "⠋ 01:05  alpha/shop/web\n    waiting for Deployment shop/web:\n    container proxy: CrashLoopBackOff\n"
	const others = "⠋ 00:00  beta/shop/web  starting\n⠋ 00:00  beta/shop/db  starting"
	for _, test := range []struct {
		name          string
		width, height int
		want          string
	}{
		{"a wide screen", 120, 24, "⠋ 01:05  alpha/shop/web  " + active[0].text + "\n" + others},
		{"a narrow one", 40, 24, wrapped + others},
		{"a low one", 40, 5, wrapped + "  and 2 more"},
	} {
		sameText(t, test.name, strings.Join(foot(active, now, test.width, test.height), "\n"), test.want)
	}
}
