package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	helmyaml "sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/tmpl"
)

// Built is a release that Build prints.
type Built struct {
	Target *model.Target
	// Version, if set, is the locked version of the chart.
	Version string
	// Values, if set, are printed in place of the release's values, secrets and set entries.
	Values *Values
}

// Build prints releases in the format of the state, with one document for each file and, where
// the state declares clusters, for each cluster. It reports whether the text holds secrets.
func (s *State) Build(ctx context.Context, releases []Built) (text string, secret bool, err error) {
	type group struct {
		doc     *document
		cluster string
	}
	var groups []group
	members := map[group][]Built{}
	for _, release := range releases {
		key := group{doc: s.sources[release.Target].doc}
		if key.doc.hasClusters() {
			key.cluster = release.Target.ID.Cluster
		}
		if members[key] == nil {
			groups = append(groups, key)
		}
		members[key] = append(members[key], release)
	}
	slices.SortStableFunc(groups, func(a, b group) int { return slices.Index(s.docs, a.doc) - slices.Index(s.docs, b.doc) })
	var out strings.Builder
	var problems errlist.List
	for _, key := range groups {
		fmt.Fprintf(&out, "---\n#  Source: %s\n", key.doc.path)
		if key.cluster != "" {
			fmt.Fprintf(&out, "#  Environment: %s, cluster: %s\n", key.doc.environment, key.cluster)
		}
		documentText, holdsSecret, err := s.buildDocument(ctx, members[key])
		problems.Add(err)
		out.WriteString("\n" + documentText)
		secret = secret || holdsSecret || key.doc.sawSecrets() && s.differsInTwins(ctx, members[key], documentText)
	}
	return out.String(), secret, problems.Err()
}

// buildDocument prints releases of one file and cluster as one YAML document.
func (s *State) buildDocument(ctx context.Context, releases []Built) (out string, secret bool, err error) {
	first := s.sources[releases[0].Target]
	state, err := s.reader.stateValues(ctx, first.site.scope)
	if err != nil {
		return "", false, err
	}
	renderedValues := &yaml.Node{}
	if err := renderedValues.Encode(state.merged); err != nil {
		return "", false, err
	}
	spec := first.doc.spec
	// These keys have already been merged into the releases.
	spec.Bases, spec.Helmfiles, spec.Include, spec.Templates, spec.DefaultInherit = nil, nil, nil, nil, nil
	if !first.doc.showsActualContext() {
		// Helmfile refuses environments beside releases, so their values and their context move to the top level.
		spec.HelmDefaults.KubeContext = firstText(spec.HelmDefaults.KubeContext, strictyaml.Text{Value: first.site.scope.kubeContext})
		spec.Values = []strictyaml.PathOrMap{{Inline: renderedValues}}
		spec.Environments = nil
	}
	spec.Releases = nil
	var problems errlist.List
	for _, release := range releases {
		built, fetches, err := s.buildRelease(ctx, release, state)
		problems.Add(err)
		spec.Releases = append(spec.Releases, built)
		secret = secret || fetches || release.Values != nil && release.Values.Secrets.InValues()
	}
	root := strictyaml.Encode(spec)
	strictyaml.AddKey(root, "filepath", strictyaml.Encode(textfile.Display(first.doc.path)))
	strictyaml.AddKey(root, "renderedvalues", renderedValues)
	out, err = tmpl.ToYAML(root)
	problems.Add(err)

	hasPassword := slices.ContainsFunc(spec.Repositories, func(r statefile.RepositorySpec) bool { return r.Password != "" })
	return out, secret || len(state.secrets)+len(state.fetched.secrets) > 0 || hasPassword, problems.Err()
}

// differsInTwins reports whether a secret of another file was rendered into the text of a document.
func (s *State) differsInTwins(ctx context.Context, releases []Built, text string) bool {
	var targets []*model.Target
	for _, release := range releases {
		targets = append(targets, release.Target)
	}
	twins := inTwins(ctx, s, targets, func(t *State) (string, error) {
		text, _, err := t.buildDocument(ctx, releases)
		return text, err
	})
	return twins.Err != nil || slices.ContainsFunc(twins.Outcomes, func(other string) bool { return other != text })
}

// buildRelease returns a release with its templated fields rendered, and reports whether those fetch a secret.
func (s *State) buildRelease(ctx context.Context, release Built, state stateValues) (statefile.ReleaseSpec, bool, error) {
	src := s.sources[release.Target]
	spec := src.resolvedSpec(release.Target)
	spec.Version.Value = cmp.Or(release.Version, spec.Version.Value)

	b := &valuesBuilder{reader: s.reader, src: src, data: src.site.scope.data().withValues(state)}
	spec.Set = slices.Concat(b.renderSets(ctx), spec.Set)
	if release.Values != nil {
		spec.Values = []strictyaml.PathOrMap{b.inlineEntry(release.Values.Final)}
		spec.Secrets, spec.Set, spec.SetString, spec.Env = nil, nil, nil, nil
		spec.ValuesPathPrefix = ""
	} else {
		spec.Values, spec.Secrets = b.renderEntries(ctx)
	}
	spec.ValuesTemplate, spec.SetTemplate = nil, nil
	return spec, src.fetched.any() || b.data.fetches.any(), b.problems.Err()
}

// resolvedSpec returns the release with its name, labels, needs and templated booleans as rendered for a target.
func (src *source) resolvedSpec(target *model.Target) statefile.ReleaseSpec {
	spec := *src.spec
	spec.Name.Value = src.release.Name
	spec.Namespace.Value = src.release.Namespace
	spec.Chart.Value = src.release.Chart
	spec.Version.Value = src.release.ChartVersion
	spec.Needs = slices.Clone(src.needs)
	for i, need := range target.Needs {
		if !src.doc.hasClusters() {
			spec.Needs[i].Value = src.helmfileID(need, target.ID)
		}
	}
	spec.Labels = map[string]strictyaml.Text{}
	for key, label := range target.Labels {
		spec.Labels[key] = spec.WithValue(label)
	}
	if src.doc.hasClusters() {
		spec.Clusters = []strictyaml.Text{{Value: target.ID.Cluster}}
	}
	if spec.InstalledTemplate.Value != "" {
		spec.Installed = &target.Installed
	}
	if spec.WaitTemplate.Value != "" {
		spec.Settings.Wait = &target.Options.Wait
	}
	if spec.VerifyTemplate.Value != "" {
		spec.Settings.Verify = src.settings.Verify
	}
	if spec.ConditionTemplate.Value != "" {
		spec.Condition = strictyaml.Text{Value: strconv.FormatBool(src.conditionHolds)}
	}
	spec.InstalledTemplate = strictyaml.Text{}
	spec.WaitTemplate = strictyaml.Text{}
	spec.ConditionTemplate = strictyaml.Text{}
	spec.VerifyTemplate = strictyaml.Text{}
	return spec
}

// renderEntries returns the release's lists of values and secrets, with their paths and the maps of valuesTemplate rendered.
func (b *valuesBuilder) renderEntries(ctx context.Context) (entries []strictyaml.PathOrMap, secretFiles []strictyaml.Text) {
	spec := b.src.spec
	for i, entry := range slices.Concat(spec.ValuesTemplate, spec.Values) {
		if entry.Inline == nil {
			entry.Value, _ = b.renderField(ctx, entry.Text)
		} else if i < len(spec.ValuesTemplate) {
			b.out = Values{}
			b.addTemplatedMap(ctx, entry)
			entry = b.inlineEntry(b.out.Final)
		}
		entries = append(entries, entry)
	}
	secretFiles = slices.Clone(spec.Secrets)
	for i, entry := range secretFiles {
		secretFiles[i].Value, _ = b.renderField(ctx, entry)
	}
	return entries, secretFiles
}

func (b *valuesBuilder) inlineEntry(tree map[string]any) strictyaml.PathOrMap {
	node, err := valuesNode(tree)
	b.problems.Add(err)
	return strictyaml.PathOrMap{Inline: node}
}

// valuesNode uses Helm's YAML writer, which writes a whole number without an exponent.
func valuesNode(tree map[string]any) (*yaml.Node, error) {
	document := &yaml.Node{}
	data, err := helmyaml.Marshal(tree)
	if err == nil {
		err = yaml.Unmarshal(data, document)
	}
	if err != nil || tree == nil {
		return &yaml.Node{Kind: yaml.MappingNode}, err
	}
	return document.Content[0], nil
}
