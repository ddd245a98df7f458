package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/kubeapi"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// Upgrade is the version of Kubernetes for which the releases are examined.
type Upgrade struct {
	kubeapi.Version
	catalog *kubeapi.Catalog
}

// NewUpgrade loads what is known of Kubernetes' APIs.
func NewUpgrade(to kubeapi.Version) *Upgrade { return &Upgrade{Version: to, catalog: kubeapi.Load()} }

// APIs returns what a cluster would serve after the upgrade.
func (u *Upgrade) APIs(now *cluster.APIs) *cluster.APIs {
	// A server whose version cannot be read counts as older than all, and so gets every API that is on by default.
	from, _ := kubeapi.ParseVersion(now.Version)
	removed, added := u.catalog.Changes(from.Minor, u.Minor)
	return now.At(u.Text, strconv.Itoa(int(u.Minor)), removed, added)
}

// noteUpgrade says what the rules on an upgrade leave out.
func (s *snapshot) noteUpgrade() {
	u := s.options.Upgrade
	if u == nil {
		return
	}
	if runs, err := kubeapi.ParseVersion(s.Client.APIs().Version); err == nil && runs.Minor > u.Minor {
		s.note("whether the releases use APIs that came after "+u.Minor.String(), "the cluster already runs "+runs.Minor.String())
	}
	for _, orphan := range s.Orphans {
		s.note("what "+releaseName(orphan.ID)+" would meet on "+u.Minor.String(), "the state does not declare it")
	}
	if len(s.applications) > 0 {
		s.note("what Argo CD's Applications would meet on "+u.Minor.String(), "doctor does not render them")
	}
}

// usage is where one release has one kind at one API version.
type usage struct {
	release          *release
	apiVersion, kind string
	// stored has the objects of the applied revisions, now those of the render for the cluster as it is,
	// and then those of the render for the other version.
	stored, now, then []diagnosis.Use
}

func (u *usage) String() string { return u.release.String() }

// usages returns the built-in APIs that the releases use, other than the stable ones that stay.
func (s *snapshot) usages() (all []*usage) {
	if s.options.Upgrade == nil {
		return nil
	}
	for _, r := range s.releases {
		all = append(all, s.usagesOf(r)...)
	}
	return all
}

func (s *snapshot) usagesOf(r *release) (found []*usage) {
	catalog := s.options.Upgrade.catalog
	add := func(list func(*usage) *[]diagnosis.Use, objects []helm.Object, hook string, revision int) {
		for _, o := range objects {
			if api, _ := catalog.Find(o.Ref.APIVersion, o.Ref.Kind); api.Deprecated+api.Removed == 0 &&
				!catalog.Undated(o.Ref.APIVersion, o.Ref.Kind) {
				continue
			}
			i := slices.IndexFunc(found, func(u *usage) bool { return u.apiVersion == o.Ref.APIVersion && u.kind == o.Ref.Kind })
			if i < 0 {
				i, found = len(found), append(found, &usage{release: r, apiVersion: o.Ref.APIVersion, kind: o.Ref.Kind})
			}
			uses := list(found[i])
			*uses = append(*uses, diagnosis.Use{Object: r.spell(o), Template: r.mask(o.Source), Hook: hook, Revision: revision})
		}
	}
	addAll := func(list func(*usage) *[]diagnosis.Use, yield planner.Yield, revision int) {
		if yield.Manifest == nil {
			return
		}
		add(list, slices.Concat(yield.CRDs, yield.Manifest.Objects), "", revision)
		for _, hook := range yield.Manifest.Hooks {
			add(list, hook.Objects, hook.Events(), revision)
		}
	}
	addAll(func(u *usage) *[]diagnosis.Use { return &u.then }, r.Outlook.Then, 0)
	addAll(func(u *usage) *[]diagnosis.Use { return &u.now }, r.Outlook.Now, 0)
	for _, record := range r.applied {
		addAll(func(u *usage) *[]diagnosis.Use { return &u.stored }, planner.Yield{Manifest: record.Manifest}, record.Number)
	}
	return found
}

// spell names an object as its manifest does. Where its API is gone, nothing tells whether it has a namespace.
func (r *release) spell(o helm.Object) string {
	metadata, _ := o.Body["metadata"].(map[string]any)
	name := cmp.Or(o.Ref.Name, fmt.Sprint(metadata["generateName"], "*"))
	return model.Ref{Kind: o.Ref.Kind, Namespace: r.mask(o.Ref.Namespace), Name: r.mask(name)}.String()
}

// rendered returns the uses in the render that best tells what the chart will give. It reports whether there is any render.
func (u *usage) rendered() (uses []diagnosis.Use, known bool) {
	if outlook := u.release.Outlook; outlook.Then.Manifest == nil {
		return u.now, outlook.Now.Manifest != nil
	}
	return u.then, true
}

// describe makes a finding, without a fix, of an API that a release has in some places.
func (s *snapshot) describe(api kubeapi.API, message string, uses ...[]diagnosis.Use) *Finding {
	facts := &diagnosis.API{APIVersion: api.APIVersion(), Kind: api.Kind, Uses: slices.Concat(uses...)}
	if api.Deprecated != 0 {
		facts.DeprecatedIn = api.Deprecated.String()
	}
	if api.Removed != 0 {
		facts.RemovedIn = api.Removed.String()
	}
	f := &Finding{Message: message, API: facts}
	replacements := s.options.Upgrade.catalog.Replacements(api, s.options.Upgrade.Minor)
	served := slices.IndexFunc(replacements, s.serves)
	if len(replacements) == 0 {
		f.Evidence = []string{"no API takes its place in " + s.options.Upgrade.Minor.String()}
		if api.Instead != "" {
			f.Evidence[0] += "; use " + api.Instead
		}
	} else {
		best := replacements[0]
		facts.Replacement = &diagnosis.Replacement{
			APIVersion: best.APIVersion(), Kind: best.Kind, Since: best.Introduced.String(), Served: served == 0,
		}
		f.Evidence = []string{"its replacement is " + best.String()}
		if served != 0 {
			f.Evidence[0] += fmt.Sprintf(", which this cluster does not serve yet: it comes with %s", best.Introduced)
		}
		if !s.options.Upgrade.catalog.ServedByDefault(best) && served != 0 {
			f.Evidence[0] += ", and has to be turned on"
		}
		if served > 0 {
			f.Evidence = append(f.Evidence, replacements[served].String()+" is served both before and after the upgrade")
		}
	}
	for _, use := range facts.Uses {
		f.Evidence = append(f.Evidence, use.String())
	}
	return f
}

func (s *snapshot) serves(api kubeapi.API) bool {
	_, served := s.Client.APIs().Resource(model.Ref{APIVersion: api.APIVersion(), Kind: api.Kind})
	return served
}
