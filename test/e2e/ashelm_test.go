package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"
)

func TestNullsAreCreatedAsHelmCreatesThem(t *testing.T) {
	for _, installer := range []string{"helm", "keelson"} {
		t.Run(installer, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			k.create(crd("Widget", ""))
			chart := func(size string) {
				s.app(configMap("settings", "a: one, empty: null"), secret("login", "user: admin, password: null"),
					widget("one",
						"size: "+size+", values: {limits: null}, sources: [{name: a, values: {probe: null}}, {url: {proxy: null}}]"))
			}
			chart("1")
			if installer == "helm" {
				s.helm("helm3", "install", "app", "charts/app")
			}
			unharmed := func() {
				s.ok("apply")
				s.clean()
				k.is("ConfigMap/settings", "data", "map[a:one empty:]")
				k.is("Secret/login", "data", "map[password: user:YWRtaW4=]")
				k.is("Widget/one", "spec values", "map[limits:<nil>]")
				k.is("Widget/one", "spec sources", "[map[name:a values:map[probe:<nil>]] map[url:map[proxy:<nil>]]]")
			}
			unharmed()
			chart("2")
			unharmed()
		})
	}
}

// Helm 3's rollback removes a selector's key that has no value.
func TestASelectorKeyThatHelmRemovedIsNoHandEdit(t *testing.T) {
	s := newStory(t)
	policy := func(tier, note string) {
		s.app("apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: web, annotations: {note: " + note + "}}\n" +
			"spec: {podSelector: {matchLabels: {app: web, tier: " + tier + "}}}")
	}
	policy("null", "one")
	s.ok("apply")
	policy("null", "two")
	s.ok("apply")
	s.helm("helm3", "rollback", "app", "1")
	const object = "NetworkPolicy.networking.k8s.io/v1/web"
	s.alpha().is(object, "spec podSelector matchLabels", "map[app:web]")
	policy("front", "three")
	s.ok("apply")
	s.alpha().is(object, "spec podSelector matchLabels tier", "front")
}

func TestTypedListsAndLookupsWithNoNamespace(t *testing.T) {
	s := newStory(t)
	s.app(`{apiVersion: v1, kind: ConfigMapList, ` +
		`items: [{metadata: {name: listed}, data: {found: "{{ len (lookup "v1" "Secret" "" "login") }}"} }]}`)
	s.ok("apply")
	s.alpha().is("ConfigMap/listed", "data found", "0")
	s.clean()
}

func TestARecordThatAControllerLabelsIsStillFinished(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	const record = "Secret/sh.helm.release.v1.app.v1"
	s.app(configMap("settings", "a: one"))
	k.record().before(func(r *http.Request) bool {
		return r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/secrets/")
	},
		func() { k.as("backup").edit(record, "{metadata: {labels: {backed-up: today}}}") })
	s.ok("apply")
	s.equal(k.revisions("app"), "deployed")
	k.is(record, "metadata labels backed-up", "today")
}

func TestAnUninstallThatHelmIsMakingIsLeftAlone(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("settings", "a: one"), hook(job("farewell", "never-ready"), "pre-delete"))
	s.ok("apply")
	helm := s.startProgram(tool(t, "helm3"), "uninstall", "app", "--kube-context", "alpha", "-n", "$NS")
	k.finishJobOnce("farewell", func() { helm.signal(syscall.SIGKILL).wait() })
	s.fails("apply").has("revision 1 is uninstalling, and another tool may still be writing it")
	s.eventually(func() bool { return !strings.Contains(s.ok("diff", "--timeout", "1").stdout, "refused") }, "the uninstall to age")
	s.ok("apply", "--timeout", "1")
	s.equal(k.revisions("app"), "uninstalled deployed")
}

func TestACRDWhoseNameIsTakenFailsWithTheReason(t *testing.T) {
	s := newStory(t)
	s.alpha().create(crd("Widget", ""))
	s.app(strings.ReplaceAll(crd("Widget", ""), "widgets", "gadgets"))
	s.fails("apply").has("is already in use")

	// The server has filled in the list's kind and the singular, and those stay until the chart names others.
	s.app(crd("Gadget", ""))
	s.fails("apply").has(`"WidgetList" is already in use`)
	s.app(strings.Replace(crd("Gadget", ""), "kind: Gadget", "kind: Gadget, listKind: GadgetList, singular: gadget", 1))
	s.ok("apply")
	s.clean()
}
