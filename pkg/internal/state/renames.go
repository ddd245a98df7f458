package state

import (
	"context"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
)

// formerName reads a release's renamedFrom. It returns the zero value if there is none.
func (r *reader) formerName(ctx context.Context, src *source, id model.ID) (model.ID, error) {
	written := src.spec.RenamedFrom
	if written.Value == "" {
		return model.ID{}, nil
	}
	rendered, err := r.releaseField(ctx, src, written)
	if err != nil || rendered == "" {
		return model.ID{}, err
	}
	former := parseNeed(rendered, id)
	badNamespace := former.Namespace != id.Namespace && len(validation.IsDNS1123Label(former.Namespace)) > 0
	switch {
	case strings.Count(rendered, "/") > 1 || badNamespace || chartutil.ValidateReleaseName(former.Name) != nil:
		return model.ID{}, written.Errorf("renamedFrom takes a release on the same cluster, as NAME or NAMESPACE/NAME, not %q", rendered)
	case former == id:
		return model.ID{}, written.Errorf("renamedFrom names the release itself; give its former name, or remove the key")
	default:
		return former, nil
	}
}

// checkRenames refuses a former name that is still in use, since the rename would uninstall that release.
func (s *State) checkRenames() error {
	var problems errlist.List
	declared := index(s.Targets, s.Elsewhere)
	successors := map[model.ID]*model.Target{}
	for _, target := range s.Targets {
		former := target.RenamedFrom
		if former == (model.ID{}) {
			continue
		}
		written := s.sources[target].spec.RenamedFrom
		if old := declared[former]; old != nil {
			problems.Add(written.Errorf("%s is renamed from %s, which is still declared at %s; remove that release from the state",
				target.ID.Name, former.Release(), old.Position))
		} else if other := successors[former]; other != nil && other.ID != target.ID {
			problems.Add(written.Errorf("both %s and %s are renamed from %s; keep renamedFrom on one of them",
				other.ID.Name, target.ID.Name, former.Release()))
		}
		successors[former] = target
	}
	return problems.Err()
}
