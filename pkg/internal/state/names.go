package state

import (
	"strconv"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
)

// CheckNames refuses the targets that are to be installed under a name or in a namespace that no cluster
// would take. As in Helmfile, such a release stops neither a run that leaves it out nor one that needs no cluster.
func (s *State) CheckNames(targets []*model.Target) error {
	quote := !s.HasReadSecrets() // a name may be made from a secret
	var problems errlist.List
	for _, target := range targets {
		src := s.sources[target]
		if src == nil {
			continue // an orphan
		}
		switch err := src.checkNames(target.ID, quote); {
		case target.Installed:
			problems.Add(err)
		case err != nil:
			s.warnAt(target.Position, "no cluster can have a release of this name and namespace, so there is nothing to uninstall; "+
				"if one should go, correct the spelling")
		}
	}
	return problems.Err()
}

func (src *source) checkNames(id model.ID, quote bool) error {
	spell := func(name string) string {
		if quote {
			return strconv.Quote(name)
		}
		return "this"
	}
	var problems errlist.List
	if chartutil.ValidateReleaseName(id.Name) != nil {
		problems.Add(src.spec.Name.Errorf("%s cannot name a release; use up to 53 lower-case letters, digits, '-' and '.'", spell(id.Name)))
	}
	if len(validation.IsDNS1123Label(id.Namespace)) > 0 {
		written := firstText(src.doc.spec.Namespace, src.spec.Namespace, src.spec.Name)
		problems.Add(written.Errorf("%s cannot name a namespace; use up to 63 lower-case letters, digits and '-'", spell(id.Namespace)))
	}
	return problems.Err()
}
