package state

import (
	"cmp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/selector"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

// site is a cluster together with the state values that it has in one environment.
type site struct {
	cluster *model.Cluster
	scope   *scope
	// namespace returns the context's default namespace, for releases that name none.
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
	p := &placement{state: s, doc: doc, names: doc.top.spec.ClusterNames()}
	env, declared := doc.top.spec.Environments[doc.environment]
	if len(p.names) == 0 {
		problems.Add(refuseClusters(env.Clusters))
		return p
	}
	problems.Add(
		refuseContext(doc.spec.KubeContext),
		refuseContext(doc.spec.HelmDefaults.KubeContext),
		refuseContext(doc.spec.Environments[doc.environment].KubeContext),
	)
	for _, name := range p.names {
		if name == "" || strings.ContainsAny(name, "/=,!* ") {
			problems.Add(clusters[name].Errorf("%q cannot name a cluster; "+
				"use letters, digits and '-', and put the kubeconfig's name under context", name))
		}
	}
	chosen := p.names
	if declared {
		if env.Clusters == nil {
			problems.Add(env.Errorf("environment %q does not say which clusters it covers; "+
				"add clusters: with names or selectors", doc.environment))
		}
		chosen = p.match(env.Clusters, problems)
	}
	for _, name := range chosen {
		p.addSite(declaredCluster(name, clusters[name]), clusters[name])
	}
	return p
}

func declaredCluster(name string, spec statefile.ClusterSpec) model.Cluster {
	return model.Cluster{
		Name:       name,
		Context:    cmp.Or(spec.Context, name),
		Kubeconfig: spec.Abs(spec.Kubeconfig),
		Declared:   true,
		UID:        spec.UID,
		Labels:     spec.Labels,
		Position:   spec.Position,
	}
}

// sharedCluster returns the one copy of a cluster that all environments use.
func (s *State) sharedCluster(cluster model.Cluster) *model.Cluster {
	cluster.Kubeconfig = cmp.Or(cluster.Kubeconfig, s.Overrides.Kubeconfig)
	if s.clusters[cluster.Name] == nil {
		s.clusters[cluster.Name] = &cluster
	}
	return s.clusters[cluster.Name]
}

func (p *placement) addSite(cluster model.Cluster, spec statefile.ClusterSpec) *site {
	cluster.Kubeconfig = cmp.Or(cluster.Kubeconfig, p.state.Overrides.Kubeconfig)
	shared := p.state.sharedCluster(cluster)
	at := &site{cluster: shared, scope: p.doc.scope.withCluster(cluster.Name, spec)}
	if cluster.Declared { // in a Helmfile state, a k8s reference reads the current context
		at.scope.origin.Cluster = refs.Cluster{Kubeconfig: cluster.Kubeconfig, Context: cluster.Context}
	}
	at.namespace = func() string {
		_, namespace := p.state.options.Kubeconfig(cluster)
		return namespace
	}
	// Values from outside the file win over the cluster's too.
	if len(spec.Values)+len(spec.Secrets) > 0 {
		at.scope = at.scope.withOverrides(p.doc.overrides)
	}
	p.sites = append(p.sites, at)
	return at
}

func refuseContext(context strictyaml.Text) error {
	if context.Value == "" {
		return nil
	}
	if context.Line == 0 { // only --kube-context has no line
		return context.Errorf("a state that declares clusters names their contexts itself; choose among them with --cluster")
	}
	return context.Errorf("kubeContext cannot be used in a state that declares clusters; set context on the cluster")
}

func refuseClusters(entries []strictyaml.Text) error {
	if len(entries) == 0 {
		return nil
	}
	return entries[0].Errorf("the state declares no clusters to choose from; add a top-level clusters map")
}

// match returns the declared clusters that any of the names and selectors picks. One that
// picks none is a mistake that would quietly drop releases, so it is an error.
func (p *placement) match(entries []strictyaml.Text, problems *errlist.List) []string {
	labelsOf := func(name string) map[string]string { return p.doc.top.spec.Clusters[name].Labels }
	picked := map[string]bool{}
	for _, entry := range entries {
		names, err := selector.Clusters(entry.Value, p.names, labelsOf)
		if err != nil {
			problems.Add(entry.Errorf("%w", err))
		}
		for _, name := range names {
			picked[name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(p.names), func(name string) bool { return !picked[name] })
}

// sitesOf returns where a release goes in this environment.
func (p *placement) sitesOf(spec *statefile.ReleaseSpec, context strictyaml.Text, problems *errlist.List) []*site {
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

// contextSite returns a release's site in a state that declares no clusters. The cluster is named after its context.
func (p *placement) contextSite(own strictyaml.Text) *site {
	state := &p.doc.spec
	// An environment that is inherited has its context in the scope only.
	inherited := state.WithValue(p.doc.scope.kubeContext)
	ofEnvironment := state.Environments[p.doc.environment].KubeContext
	context := firstText(state.KubeContext, own, state.HelmDefaults.KubeContext, ofEnvironment, inherited)
	name := context.Value
	if name == "" {
		name, _ = p.state.options.Kubeconfig(model.Cluster{Kubeconfig: p.state.Overrides.Kubeconfig})
		context.Position = model.Position{File: p.state.File}
	}
	for _, at := range p.sites {
		if at.cluster.Name == name {
			return at
		}
	}
	return p.addSite(model.Cluster{Name: name, Context: name, Position: context.Position}, statefile.ClusterSpec{})
}
