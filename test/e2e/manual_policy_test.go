package e2e

import (
	"path/filepath"
	"slices"
	"testing"
)

// The page's own policy and commands are run, on a state that passes and on states that do not.
func TestTheManualsPolicy(t *testing.T) {
	s := newStory(t)
	pages := manualPages(t)
	p := pages[slices.IndexFunc(pages, func(p page) bool { return p.name == "policy.md" })]
	s.setPath(filepath.Dir(world.keelson), s.folderWithJQ())
	s.write("policy.jq", p.blocks("jq")[0])
	s.write("keelson.yaml", `
name: $NS
clusters: {test: {context: alpha}, eu: {context: beta}}
environments: {test: {clusters: [test]}, production: {clusters: [eu], after: [test]}}
releases: [{name: shop, namespace: $NS, chart: ./charts/shop}]`)
	pipeline := func(documents ...string) *result {
		s.chart("shop", documents...)
		return s.startProgram("sh", "-c", p.blocks("sh")[0]).wait()
	}
	web := func(image string) string { return deployment("web", 1, "image: '"+image+"'") }
	legacy := configMap("legacy", "image: latest")

	pipeline(web("registry.example.org:5000/web:1"), legacy).exits(0).has("2 installed")
	s.equal(pipeline(web("web:latest")).exits(1).stderr, p.blocks("text")[0])
	pipeline(web("web:2"), legacy, hook(job("migrate", "registry.example.org:5000/migrate"), "pre-upgrade")).exits(1).
		has("eu/shop: Job migrate: the image registry.example.org:5000/migrate is not pinned").lacks("Deployment web:")
	s.equal(s.on("beta").revisions("shop"), "deployed")

	check := func(flags ...string) *result {
		s.savePlan(flags...)
		return s.startProgram(tool(t, "jq"), "--from-file", "policy.jq", planFile).wait()
	}
	s.chart("shop", web("web@sha256:0123"))
	check("--env", "test").exits(0)
	check("--env", "test", "--suppress-diff").exits(1).has("test/shop: Deployment web: it is suppressed")
	s.replace("keelson.yaml", "name: shop,", "name: shop, installed: false,")
	check().exits(1).has("eu/shop: Deployment web: no delete in production").lacks("test/shop")
}
