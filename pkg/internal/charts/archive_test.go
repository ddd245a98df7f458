package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/git"
	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/model"
)

func TestLimitsOfArchives(t *testing.T) {
	nested := func(depth int) files {
		var content files
		for range depth - 1 {
			content = files{"charts/sub-1.0.0.tgz": string(archive("sub", "1.0.0", content))}
		}
		return content
	}
	many, sub := files{}, string(archive("sub", "1.0.0", files{"zeros": strings.Repeat("0", 4<<20)}))
	for i := range 26 {
		many[fmt.Sprintf("charts/sub-%d.tgz", i)] = sub
	}
	m, r := newMachine(t), newRepository(t)
	r.publish(t, "app", "1.0.0", nested(maxArchiveDepth))
	m.want(r.ref(""), "1.0.0")
	m.CacheDir = t.TempDir()
	for want, content := range map[string]files{
		"to more than the limit of 100 MiB":    many,
		"deeper than the limit of 10 archives": nested(maxArchiveDepth + 1),
		"larger than the maximum file size":    {"large": strings.Repeat("0", 5<<20+1)},
		"app/values.yaml:2: aliases expand": {"values.yaml": "a: &a " + strings.Repeat("x", 1<<20) +
			"\nb: [" + strings.Repeat("*a, ", 900) + "]"},
	} {
		r.publish(t, "app", "1.0.0", content)
		m.wantError(r.ref(""), want)
		m.wantError(byAddress(model.ChartLocal, filepath.Join(r.dir, "app-1.0.0.tgz"), ""), want)
	}
	if cached := snapshot(m.CacheDir); len(cached) > 0 {
		t.Errorf("%d refused files were cached", len(cached))
	}
	large := filepath.Join(r.dir, "app-1.0.0.tgz")
	check(t, os.Truncate(large, maxResponse+1))
	m.wantError(byAddress(model.ChartLocal, large, ""), "limit of 256 MiB")
}

func TestArchivesCannotWriteOutsideTheirFolder(t *testing.T) {
	m, r, root := newMachine(t), newRepository(t), t.TempDir()
	m.CacheDir = filepath.Join(root, "a/cache")
	for _, content := range []files{
		{"../../outside": "x"}, {"templates/../../../outside": "x"}, {filepath.ToSlash(root) + "/outside": "x"},
		{"Chart.yaml": chartYAML("../../outside", "1.0.0")}, {"Chart.yaml": chartYAML("app", "../../1.0.0")},
		{"charts/sub.tgz": string(archive("sub", "1.0.0", files{"../../../outside": "x"}))},
	} {
		r.publish(t, "app", "1.0.0", content)
		m.wantError(r.ref(""), "not a valid chart archive")
	}
	if written := snapshot(root); len(written) > 0 {
		t.Errorf("written: %v", written)
	}

	// A link in an archive is an empty file to Helm, so nothing can be written through it.
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	packed, metadata := tar.NewWriter(zipped), chartYAML("app", "1.0.0")
	check(t, packed.WriteHeader(&tar.Header{Name: "app/Chart.yaml", Size: int64(len(metadata))}))
	must(io.WriteString(packed, metadata))
	check(t, errors.Join(packed.WriteHeader(&tar.Header{Name: "app/link", Typeflag: tar.TypeSymlink, Linkname: root}),
		packed.Close(), zipped.Close()))
	check(t, os.WriteFile(filepath.Join(r.dir, "link.tgz"), out.Bytes(), 0o644))
	check(t, m.want(byAddress(model.ChartURL, r.URL+"/charts/link.tgz", ""), "1.0.0").Save(root))
	if mode := must(os.Lstat(filepath.Join(root, "app/link"))).Mode(); !mode.IsRegular() {
		t.Errorf("the link was unpacked as %s", mode)
	}
}

func TestGitSourcesReadOnlyTheirRepository(t *testing.T) {
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	outside := writeTree(t, files{"private": password, "db/Chart.yaml": chartYAML("db", "1.0.0")})
	generator := func(path string) string { return fmt.Sprintf("configMapGenerator: [{name: a, files: [%q]}]", path) }
	upstream := writeTree(t, files{
		"shared": "x", "db/Chart.yaml": chartYAML("db", "1.0.0"),
		"overlay/kustomization.yaml": generator("../shared"),
		"prying/kustomization.yaml":  generator(filepath.Join(outside, "private")),
		"site/Chart.yaml":            chartYAML("site", "1.0.0", dependencyList("db", "1.0.0", "file://../db")),
		"reaching/Chart.yaml":        chartYAML("site", "1.0.0", dependencyList("db", "1.0.0", "file://"+filepath.Join(outside, "db"))),
		"deep/Chart.yaml":            chartYAML("deep", "1.0.0"),
		"deep/values.yaml":           "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300),
	})
	for _, args := range []string{"init --quiet", "add --all",
		"-c user.name=Test -c user.email=test@example.org commit --quiet --message first"} {
		must(git.Run(t.Context(), upstream, nil, strings.Fields(args)...))
	}
	m := newMachine(t)
	m.Git = gitsource.NewCache(m.CacheDir)
	at := func(path string) model.ChartRef {
		return byAddress(model.ChartGit, "git::file://"+filepath.ToSlash(upstream)+"@"+path, "")
	}
	m.want(at("overlay"), "1.0.0")
	m.want(at("site"), "1.0.0")
	m.wantError(at("prying"), "lies outside the git repository")
	m.wantError(at("reaching"), "leads out of the git repository")
	m.wantError(at("deep"), "values.yaml:1: maps and lists are nested deeper")
}
