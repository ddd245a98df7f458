package charts

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/downloader"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/getter"

	"github.com/keelson/keelson/pkg/internal/model"
)

func dependencyList(name, version, repository string) string {
	return fmt.Sprintf("dependencies:\n- {name: %s, version: %q, repository: %q}", name, version, repository)
}

func dependsOn(name, version, repository string) files {
	return files{"site/Chart.yaml": chartYAML("site", "0.1.0", dependencyList(name, version, repository))}
}

func lockedAt(name, version, repository string) files {
	return files{"site/Chart.lock": dependencyList(name, version, repository)}
}

func vendored(name, version string) files {
	return files{"site/charts/" + name + "-" + version + ".tgz": string(archive(name, version))}
}

// localChart refers to the folder site/, and fails the test if anything is written near it.
func localChart(t *testing.T, parts ...files) model.ChartRef {
	content := files{}
	for _, part := range parts {
		maps.Copy(content, part)
	}
	root := writeTree(t, content)
	before := snapshot(root)
	t.Cleanup(func() {
		if diff := cmp.Diff(before, snapshot(root)); diff != "" {
			t.Errorf("the user's tree changed: %s", diff)
		}
	})
	return byAddress(model.ChartLocal, filepath.Join(root, "site"), "")
}

func (m *machine) wantSubcharts(ref model.ChartRef, want string) *Chart {
	m.t.Helper()
	c := m.want(ref, "0.1.0")
	var got []string
	for sub := range descendants(c.loaded) {
		got = append(got, sub.ChartPath()+"@"+sub.Metadata.Version)
	}
	if strings.Join(got, " ") != want {
		m.t.Errorf("subcharts: got %q, want %q", got, want)
	}
	return c
}

func TestRemoteDependencies(t *testing.T) {
	m, r, g := newMachine(t), newRepository(t, "1.0.0", "1.1.0"), newRegistry(t, "1.2.0")
	r.intercept(requireLogin)
	g.intercept(requireLogin)
	m.Repositories = []model.Repository{loggedIn(r.declared()), loggedIn(g.declared())}
	for _, repository := range []string{"@main", "alias:main", r.URL + "/charts"} {
		m.wantSubcharts(localChart(t, dependsOn("app", "^1", repository)), "site.app@1.1.0")
	}
	m.wantSubcharts(localChart(t, dependsOn("app", "^1", "oci://"+g.host+"/team")), "site.app@1.2.0")
	m.wantError(localChart(t, dependsOn("app", "^1", "@mian")), "dependency app", `did you mean "main"?`)
	m.wantError(localChart(t, dependsOn("app", "^1", "main")), `"@name"`)
	m.wantError(localChart(t, dependsOn("app", "^2", "@main")), "dependency app", "no version ^2")
	m.wantError(localChart(t, dependsOn("app", "", "@main")), "neither a version nor a range")
}

func TestChartLockAndVendoredCopies(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0", "1.1.0", "1.2.0")
	m.Repositories = []model.Repository{r.declared()}
	wants, lock := dependsOn("app", "^1", "@main"), lockedAt("app", "1.1.0", r.URL+"/charts")

	fromVendor := m.wantSubcharts(localChart(t, wants, lock, vendored("app", "1.1.0")), "site.app@1.1.0")
	r.wantRequests(t)
	fetched := m.wantSubcharts(localChart(t, wants, lock, vendored("app", "1.0.0")), "site.app@1.1.0")
	r.wantRequests(t, "index.yaml", "app-1.1.0.tgz")
	m.wantSubcharts(localChart(t, wants, lock), "site.app@1.1.0")
	r.wantRequests(t)
	if fromVendor.Digest != fetched.Digest {
		t.Error("the digest depends on where a dependency came from")
	}
	m.wantSubcharts(localChart(t, wants, vendored("app", "1.0.0")), "site.app@1.2.0")

	m.wantError(localChart(t, dependsOn("app", "~1.2", "@main"), lock), "Chart.lock is out of date", "helm dependency update")
	m.wantError(localChart(t, wants, lockedAt("app", "1.1.0", r.URL+"/other")), "Chart.lock is out of date")

	m.wantSubcharts(localChart(t, wants, lock, vendored("leftover", "1.0.0"),
		files{"site/charts/own/Chart.yaml": chartYAML("own", "3.0.0")}),
		"site.app@1.1.0 site.own@3.0.0")
	m.wantWarning("leftover")
	m.wantSubcharts(localChart(t, wants, lock, files{"site/charts/app/Chart.yaml": chartYAML("app", "1.0.0")}), "site.app@1.1.0")
	m.wantWarning("the folder of app 1.0.0")
}

func TestLockWrittenByHelm(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0", "2.0.0")
	root := writeTree(t, files{
		"site/Chart.yaml": chartYAML("site", "0.1.0", dependencyList("app", "^1", r.URL+"/charts"),
			fmt.Sprintf("- {name: app, alias: next, version: '*', repository: %q}", r.URL+"/charts"),
			"- {name: lib, version: ^3, repository: 'file://../lib'}", "- {name: own, version: 4.x}"),
		"site/charts/own/Chart.yaml": chartYAML("own", "4.0.0"),
		"lib/Chart.yaml":             chartYAML("lib", "3.0.0", "type: library"),
	})
	site, home := filepath.Join(root, "site"), t.TempDir()
	helm := downloader.Manager{
		Out: io.Discard, ChartPath: site, Getters: getter.Getters(),
		RepositoryConfig: filepath.Join(home, "repositories.yaml"), RepositoryCache: home,
	}
	check(t, helm.Update())
	r.publish(t, "app", "1.5.0")
	ref := byAddress(model.ChartLocal, site, "")
	const want = "site.app@2.0.0 site.app@1.0.0 site.lib@3.0.0 site.own@4.0.0"
	ref.SkipDeps = true
	m.wantSubcharts(ref, want)
	for _, path := range must(filepath.Glob(filepath.Join(site, "charts", "*.tgz"))) {
		check(t, os.Remove(path))
	}
	ref.SkipDeps = false
	m.wantSubcharts(ref, want)
}

func TestFileDependencies(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	wants := dependsOn("base", "^2", "file://../base")
	base := files{"base/Chart.yaml": chartYAML("base", "2.1.0", dependencyList("app", "1.0.0", r.URL+"/charts"))}
	first := m.wantSubcharts(localChart(t, wants, base, vendored("base", "2.1.0")), "site.base@2.1.0 site.base.app@1.0.0")
	if m.want(localChart(t, wants, base, files{"base/values.yaml": "a: b"}), "0.1.0").Digest == first.Digest {
		t.Error("the digest misses a change in a dependency")
	}
	m.wantError(localChart(t, wants), "dependency base", "check the path")
	m.wantError(localChart(t, wants, base, lockedAt("base", "2.0.0", "file://../base")), "Chart.lock has 2.0.0")
	m.wantError(localChart(t, dependsOn("base", "^3", "file://../base"), base), "Chart.yaml wants ^3")
	m.wantError(localChart(t, dependsOn("other", "^2", "file://../base"), base), "is named base")
	m.wantError(localChart(t, wants, files{"base/Chart.yaml": chartYAML("base", "2.0.0", dependencyList("site", "*", "file://../site"))}),
		"depends on itself")
	m.wantError(localChart(t, dependsOn("own", "1.0.0", "")), "charts/ has no version 1.0.0")
}

func TestSkipDeps(t *testing.T) {
	m, r := newMachine(t), newRepository(t, "1.0.0")
	wants := dependsOn("app", "1.0.0", r.URL+"/charts")
	missing, outdated := localChart(t, wants), localChart(t, wants, vendored("app", "0.9.0"))
	missing.SkipDeps, outdated.SkipDeps = true, true
	m.wantError(missing, "missing from its charts/ folder: app", "skipDeps")
	m.wantSubcharts(outdated, "site.app@0.9.0")
	m.wantWarning("is not version 1.0.0")
	r.wantRequests(t)
}

func TestPlainLocalCharts(t *testing.T) {
	m := newMachine(t)
	site := files{"site/Chart.yaml": chartYAML("site", "0.1.0"), "site/.helmignore": "*.bak\n"}
	if m.want(localChart(t, site), "0.1.0").Digest != m.want(localChart(t, site, files{"site/values.bak": "x"}), "0.1.0").Digest {
		t.Error("an ignored file changed the digest")
	}
	data := archive("site", "0.1.0")
	if got := m.want(localChart(t, files{"site": string(data)}), "0.1.0").Digest; got != digestOf(data) {
		t.Errorf("got %s", got)
	}
	m.wantError(localChart(t, files{"site": "text"}), "not a valid chart archive")
	m.wantError(localChart(t, files{"site/values.yaml": ""}), "has no Chart.yaml")
	m.want(localChart(t, site, files{"site/charts/sub/Chart.yaml": chartYAML("sub", "1.0.0", dependencyList("db", "*", ""))}), "0.1.0")
	m.wantWarning("subchart sub lacks its dependencies db")
}

func render(c *chart.Chart, values map[string]any) map[string]string {
	if err := errors.Join(c.Validate(), chartutil.ProcessDependenciesWithMerge(c, values)); err != nil {
		panic(err)
	}
	return must(engine.Render(c, must(chartutil.ToRenderValues(c, values, chartutil.ReleaseOptions{Name: "r"}, nil))))
}

func TestClonesAreIndependent(t *testing.T) {
	const template = `{{ $_ := set .Values.scratch .Chart.Name .Values.who }}{{ .Chart.Name }} {{ toJson .Values }}`
	ref := localChart(t, files{
		"site/Chart.yaml": chartYAML("site", "0.1.0", "maintainers: [{name: someone}]", "dependencies:",
			"- {name: db, version: 1.0.0, alias: first, condition: first.enabled, tags: [data], import-values: [shared]}",
			"- {name: db, version: 1.0.0, alias: second, condition: second.enabled, import-values: [{child: exports.shared, "+
				"parent: taken}]}"),
		"site/values.yaml":      "scratch: {}",
		"site/templates/a.yaml": template,
		"site/charts/db/Chart.yaml": chartYAML("db", "1.0.0", "dependencies:",
			"- {name: metrics, version: 1.0.0, alias: probe, condition: probe.enabled}"),
		"site/charts/db/values.yaml":                     "scratch: {}\nexports: {shared: {port: 5432}}",
		"site/charts/db/templates/a.yaml":                template,
		"site/charts/db/charts/metrics/Chart.yaml":       chartYAML("metrics", "1.0.0"),
		"site/charts/db/charts/metrics/values.yaml":      "scratch: {}",
		"site/charts/db/charts/metrics/templates/a.yaml": template,
	})
	shared := newMachine(t).want(ref, "0.1.0")
	var group sync.WaitGroup
	for text, files := range map[string]int{
		"{who: a, first: {enabled: true, probe: {enabled: true}}, second: {enabled: false}}":  3,
		"{who: b, first: {enabled: false}, second: {enabled: true, probe: {enabled: false}}}": 2,
	} {
		values := func() map[string]any { return must(chartutil.ReadValues([]byte(text))) }
		want := render(must(loader.Load(ref.Location)), values())
		if len(want) != files || !strings.Contains(want["site/templates/a.yaml"], "5432") {
			t.Fatalf("the fixture does not exercise conditions and imports: %v", want)
		}
		for range 8 {
			group.Go(func() {
				if diff := cmp.Diff(want, render(shared.Clone(), values())); diff != "" {
					t.Error(diff)
				}
			})
		}
	}
	group.Wait()
	fresh := must(loader.Load(ref.Location))
	if diff := cmp.Diff([]any{fresh.Metadata, fresh.Values}, []any{shared.loaded.Metadata, shared.loaded.Values}); diff != "" {
		t.Errorf("the original changed: %s", diff)
	}
}
