package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/tmpl"
)

// Built is a release that Build prints.
type Built struct {
	Target *model.Target
	// Version, if set, is the locked one, and Values stand in place of all the release's own.
	Version string
	Values  *Values
}

// Build prints releases in the format of the state, with one document for each file and, where
// the state declares clusters, for each of those. It reports whether the text holds secrets.
func (s *State) Build(ctx context.Context, releases []Built) (text string, secret bool, err error) {
	type page struct {
		doc     *document
		cluster string
	}
	var pages []page
	members := map[page][]Built{}
	for _, release := range releases {
		at := page{doc: s.sources[release.Target].doc}
		if len(at.doc.top.spec.Clusters) > 0 {
			at.cluster = release.Target.ID.Cluster
		}
		if members[at] == nil {
			pages = append(pages, at)
		}
		members[at] = append(members[at], release)
	}
	slices.SortStableFunc(pages, func(a, b page) int { return slices.Index(s.docs, a.doc) - slices.Index(s.docs, b.doc) })
	var out strings.Builder
	var problems errlist.List
	for _, at := range pages {
		fmt.Fprintf(&out, "---\n#  Source: %s\n", at.doc.path)
		if at.cluster != "" {
			fmt.Fprintf(&out, "#  Environment: %s, cluster: %s\n", at.doc.environment, at.cluster)
		}
		text, holds, err := s.buildPage(ctx, members[at])
		problems.Add(err)
		out.WriteString("\n" + text)
		secret = secret || holds
	}
	return out.String(), secret, problems.Err()
}

func (s *State) buildPage(ctx context.Context, releases []Built) (out string, secret bool, err error) {
	first := s.sources[releases[0].Target]
	state, err := s.reader.stateValues(ctx, first.site.scope)
	if err != nil {
		return "", false, err
	}
	spec, rendered := first.doc.spec, &yaml.Node{}
	if err := rendered.Encode(state.merged); err != nil {
		return "", false, err
	}
	spec.Bases, spec.Helmfiles, spec.Include, spec.Templates, spec.DefaultInherit, spec.Releases = nil, nil, nil, nil, nil, nil
	if !first.doc.namesContexts() {
		// Helmfile takes no environments beside releases, and all that is still needed of them is the context.
		spec.HelmDefaults.KubeContext = firstText(spec.HelmDefaults.KubeContext, text{value: first.site.scope.kubeContext})
		spec.Values, spec.Environments = []valuesEntry{{inline: rendered}}, nil
	}
	spec.Foreign.FilePath, spec.Foreign.RenderedValues = text{value: textfile.Display(first.doc.path)}, text{}
	var problems errlist.List
	for _, release := range releases {
		built, err := s.buildRelease(ctx, release, state)
		problems.Add(err)
		spec.Releases = append(spec.Releases, built)
		secret = secret || release.Values != nil && len(release.Values.Secrets) > 0
	}
	root := encode(spec)
	root.Content = append(root.Content, scalar("renderedvalues"), rendered)
	out, err = tmpl.ToYAML(root)
	problems.Add(err)
	secret = secret || len(state.secrets) > 0 || s.reader.secrets.known.Holds(out) && first.doc.sawSecrets() ||
		slices.ContainsFunc(spec.Repositories, func(r repositorySpec) bool { return r.Password != "" })
	return out, secret, problems.Err()
}

// buildRelease returns a release with its templated fields rendered.
func (s *State) buildRelease(ctx context.Context, release Built, state stateValues) (releaseSpec, error) {
	target := release.Target
	src := s.sources[target]
	spec := *src.spec
	b := &valuesBuilder{reader: s.reader, src: src, data: src.site.scope.data().withValues(state)}
	spec.Name.value, spec.Namespace.value, spec.Chart.value = src.release.Name, src.release.Namespace, src.release.Chart
	spec.Version.value, spec.Needs, spec.Labels = cmp.Or(release.Version, src.release.ChartVersion), src.needs, map[string]text{}
	for key, label := range target.Labels {
		spec.Labels[key] = text{src.spec.place, label}
	}
	if len(src.doc.top.spec.Clusters) > 0 {
		spec.Clusters = []text{{value: target.ID.Cluster}}
	}
	if spec.InstalledTemplate.value != "" {
		spec.Installed = &target.Installed
	}
	if spec.WaitTemplate.value != "" {
		spec.Settings.Wait = &target.Options.Wait
	}
	if spec.ConditionTemplate.value != "" {
		spec.Condition = text{value: fmt.Sprint(!src.off)}
	}
	spec.InstalledTemplate, spec.WaitTemplate, spec.ConditionTemplate, spec.VerifyTemplate = text{}, text{}, text{}, text{}

	templated := len(spec.ValuesTemplate)
	spec.Values, spec.Secrets = slices.Concat(spec.ValuesTemplate, spec.Values), slices.Clone(spec.Secrets)
	spec.Set, spec.ValuesTemplate, spec.SetTemplate = slices.Concat(b.renderSets(ctx), spec.Set), nil, nil
	if release.Values != nil {
		spec.Secrets, spec.Set, spec.SetString, spec.Env, spec.ValuesPathPrefix = nil, nil, nil, nil, ""
		spec.Values = []valuesEntry{b.inline(release.Values.Final)}
		return spec, b.problems.Err()
	}
	for i, entry := range spec.Values {
		if entry.inline == nil {
			spec.Values[i].value, _ = b.rendered(ctx, entry.text)
		} else if i < templated {
			b.out = Values{}
			b.addRendered(ctx, entry)
			spec.Values[i] = b.inline(b.out.Final)
		}
	}
	for i, entry := range spec.Secrets {
		spec.Secrets[i].value, _ = b.rendered(ctx, entry)
	}
	return spec, b.problems.Err()
}

func (b *valuesBuilder) inline(tree map[string]any) valuesEntry {
	node, err := valuesNode(tree)
	b.problems.Add(err)
	return valuesEntry{inline: node}
}
