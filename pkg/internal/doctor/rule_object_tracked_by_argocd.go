package doctor

import "github.com/keelson/keelson/pkg/internal/plan"

func objectTracked() Rule {
	return Rule{
		ID: "object-tracked-by-argocd", Severity: Warning,
		Finds: "an object of a release that an Argo CD Application also tracks",
		check: eachObject(func(s *snapshot, o *object) *Finding {
			if o.former || o.live == nil {
				return nil
			}
			f := &Finding{Message: "an Argo CD Application also tracks it, so each undoes the other's changes", Evidence: []string{"it belongs to " + o.release.String()}}
			name := plan.TrackedBy(o.ref, o.body, o.live)
			if name != "" {
				f.Evidence = append(f.Evidence, "it carries the tracking mark of the Application "+name)
			}
			if a := s.listed[o.ref.Key()]; a != nil {
				name = a.ref.Name
				f.Evidence = append(f.Evidence, a.String()+" lists it among its resources")
			}
			if name == "" {
				return nil
			}
			f.Fix = steps("remove it from the source of the Application "+name+" with pruning off, or Argo CD deletes it; then:",
				s.keelson("sync", o.release.Target.Target, "--take-ownership="+o.release.ID.String()))
			return f
		}),
	}
}
