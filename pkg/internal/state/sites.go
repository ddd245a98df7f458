package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

// site is a cluster in one environment.
type site struct {
	cluster *model.Cluster
	scope   *scope
	// namespace is the context's, for releases that name none.
	namespace func() string
}

// placement finds the clusters that an environment's releases go to.
type placement struct {
	state *State
	doc   *document
	// names are the state's declared clusters, and sites those of this environment.
	names []string
	sites []*site
}

func (s *State) newPlacement(doc *document, problems *errlist.List) *placement {
	clusters := doc.top.spec.Clusters
	p := &placement{state: s, doc: doc, names: inOrder(clusters, func(c clusterSpec) place { return c.place })}
	env, declared := doc.top.spec.Environments[doc.environment]
	if len(p.names) == 0 {
		problems.Add(refuseClusters(env.Clusters))
		return p
	}
	for _, context := range []text{doc.spec.KubeContext, doc.spec.HelmDefaults.KubeContext, doc.spec.Environments[doc.environment].KubeContext} {
		problems.Add(refuseContext(context))
	}
	for _, name := range p.names {
		if name == "" || strings.ContainsAny(name, "/=,!* ") {
			problems.Add(clusters[name].Errorf("%q cannot name a cluster; use letters, digits and '-', and put the kubeconfig's name under context", name))
		}
	}
	chosen := p.names
	if declared {
		if env.Clusters == nil {
			problems.Add(env.Errorf("environment %q does not say which clusters it covers; add clusters: with names or selectors", doc.environment))
		}
		chosen = p.match(env.Clusters, problems)
	}
	for _, name := range chosen {
		spec := clusters[name]
		cluster := model.Cluster{
			Name: name, Context: cmp.Or(spec.Context, name), Kubeconfig: spec.abs(spec.Kubeconfig),
			Declared: true, UID: spec.UID, Labels: spec.Labels, Position: spec.Position,
		}
		p.addSite(cluster, spec)
	}
	return p
}

func (p *placement) addSite(cluster model.Cluster, spec clusterSpec) *site {
	cluster.Kubeconfig = cmp.Or(cluster.Kubeconfig, p.state.Overrides.Kubeconfig)
	shared, ok := p.state.clusters[cluster.Name]
	if !ok {
		shared = &cluster
		p.state.clusters[cluster.Name] = shared
	}
	at := &site{cluster: shared, scope: p.doc.scope.withCluster(cluster.Name, spec), namespace: func() string {
		_, namespace := p.state.options.Kubeconfig(cluster)
		return namespace
	}}
	if len(spec.Values)+len(spec.Secrets) > 0 {
		at.scope = at.scope.withOverrides(p.doc.overrides)
	}
	p.sites = append(p.sites, at)
	return at
}

func refuseContext(context text) error {
	if context.value == "" {
		return nil
	}
	if context.Line == 0 {
		return context.Errorf("a state that declares clusters names their contexts itself; choose among them with --cluster")
	}
	return context.Errorf("kubeContext cannot be used in a state that declares clusters; set context on the cluster")
}

func refuseClusters(entries []text) error {
	if len(entries) == 0 {
		return nil
	}
	return entries[0].Errorf("the state declares no clusters to choose from; add a top-level clusters map")
}

// match returns the declared clusters that any of the names and selectors picks. One that
// picks none is a mistake that would quietly drop releases, so it is an error.
func (p *placement) match(entries []text, problems *errlist.List) []string {
	picked := map[string]bool{}
	for _, entry := range entries {
		names, err := pickClusters(entry.value, p.names, func(name string) map[string]string { return p.doc.top.spec.Clusters[name].Labels })
		if err != nil {
			problems.Add(entry.Errorf("%s", err.Error())) // a fault of the state, not of the command line
		}
		for _, name := range names {
			picked[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(p.names), func(name string) bool { return !picked[name] })
}

// pickClusters resolves one name or selector.
func pickClusters(entry string, names []string, labelsOf func(name string) map[string]string) ([]string, error) {
	if slices.Contains(names, entry) {
		return []string{entry}, nil
	}
	if !strings.Contains(entry, "=") {
		return nil, noMatch("unknown cluster %q; %s", entry, suggest.Hint(entry, names))
	}
	selector, err := parseSelector(entry)
	if err != nil {
		return nil, err
	}
	var picked, known []string
	for _, name := range names {
		labels := map[string]string{"name": name}
		maps.Copy(labels, labelsOf(name))
		if selector.matches(labels) {
			picked = append(picked, name)
		}
		for key, value := range labelsOf(name) {
			known = append(known, key+"="+value)
		}
	}
	if len(picked) == 0 {
		return nil, noMatch("no cluster has the labels %s; %s", entry, suggest.Hint(entry, known))
	}
	return picked, nil
}

// sitesOf returns where a release goes in this environment.
func (p *placement) sitesOf(spec *releaseSpec, context text, problems *errlist.List) []*site {
	if len(p.names) == 0 {
		problems.Add(refuseClusters(spec.Clusters))
		return []*site{p.contextSite(context)}
	}
	problems.Add(refuseContext(context))
	if spec.Clusters == nil {
		return p.sites
	}
	chosen := p.match(spec.Clusters, problems)
	return slices.DeleteFunc(slices.Clone(p.sites), func(at *site) bool { return !slices.Contains(chosen, at.cluster.Name) })
}

// contextSite is a release's cluster in a Helmfile state, which is named after its context.
func (p *placement) contextSite(own text) *site {
	state := &p.doc.spec
	// An environment that is inherited has its context in the scope only.
	inherited := text{state.place, p.doc.scope.kubeContext}
	context := firstText(state.KubeContext, own, state.HelmDefaults.KubeContext, state.Environments[p.doc.environment].KubeContext, inherited)
	name := context.value
	if name == "" {
		name, _ = p.state.options.Kubeconfig(model.Cluster{Kubeconfig: p.state.Overrides.Kubeconfig})
		context.Position = model.Position{File: p.state.File}
	}
	for _, at := range p.sites {
		if at.cluster.Name == name {
			return at
		}
	}
	return p.addSite(model.Cluster{Name: name, Context: name, Position: context.Position}, clusterSpec{})
}
