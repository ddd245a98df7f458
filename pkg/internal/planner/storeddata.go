package planner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/crdschema"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/model"
)

// findDroppedData looks at a CRD that is updated. The server drops a field that the schema no longer has
// from each object that it reads, and for good with that object's next write.
func (s *site) findDroppedData(ctx context.Context, crd *Object) error {
	if len(cluster.KindsOf(crd.result)) == 0 && len(cluster.KindsOf(crd.Live)) > 0 {
		s.findings.warn("%s no longer serves any version, so its objects stay stored, and nothing can read them", crd.Ref)
	}
	narrowings, err := crdschema.Narrowings(crd.Live, crd.result)
	if err != nil || len(narrowings) == 0 {
		return err
	}
	crd.downgrade = s.describeDowngrade(crd)
	for _, narrowing := range narrowings {
		kind := model.Ref{APIVersion: narrowing.APIVersion, Kind: narrowing.Kind}
		err := s.planner.client.Each(ctx, kind, func(live map[string]any) {
			ref := kind
			ref.Namespace, ref.Name = diff.Meta(live, "namespace"), diff.Meta(live, "name")
			for _, path := range narrowing.Drops(live) {
				s.noteDropped(crd, ref, live, path)
			}
		})
		if err != nil {
			return fmt.Errorf("its new schema lacks fields, and its objects cannot be listed: %w", err)
		}
	}
	return nil
}

func (s *site) noteDropped(crd *Object, holder model.Ref, live map[string]any, path diff.Path) {
	field := crdschema.FieldName(path)
	declarations := s.planner.selected.objects[holder.Key()]
	switch {
	case path[0].Name == "status":
		s.findings.warn("%s no longer has %s, which its controller has written to some objects", crd.Ref, field)
	case len(diff.Managers(live, path)) == 0 && len(declarations) > 0 && path.Get(declarations[0].Body) == nil:
		// A release of this run has set the field, and drops it too.
	case s.Undoes != nil && len(diff.Managers(live, path)) == 0 && s.owns(live):
		// The failed revision has set the field, and the way back drops it too.
	default:
		i := slices.IndexFunc(crd.dropped, func(d guard.DroppedField) bool { return d.Field == field })
		if i < 0 {
			i = len(crd.dropped)
			crd.dropped = append(crd.dropped, guard.DroppedField{Field: field})
		}
		if !slices.ContainsFunc(crd.dropped[i].Holders, func(ref model.Ref) bool { return ref.Key() == holder.Key() }) {
			crd.dropped[i].Holders = append(crd.dropped[i].Holders, holder)
		}
	}
}

func (s *scope) owns(live map[string]any) bool {
	owner, _ := s.ownerOf(live)
	return owner == s.id
}

// describeDowngrade says what shows that a CRD goes back to an older edition, or returns "".
func (s *site) describeDowngrade(crd *Object) string {
	chart, fromChart := s.Chart()
	if fromChart && s.previous != nil && s.previous.ChartName == chart.Name && isOlder(chart.Version, s.previous.ChartVersion) {
		return fmt.Sprintf("the chart goes from %s back to %s", s.previous.ChartVersion, chart.Version)
	}
	for _, field := range []string{"annotations", "labels"} {
		marks := diff.Fields("metadata", field)
		for _, path := range diff.Changes(marks.Set(nil, marks.Get(crd.Live)), marks.Set(nil, marks.Get(crd.result))) {
			was, is := path.Text(crd.Live), path.Text(crd.result)
			if name := path[len(path)-1].Name; strings.HasSuffix(name, "version") && isOlder(is, was) {
				return fmt.Sprintf("%s goes from %s back to %s", name, was, is)
			}
		}
	}
	return crdschema.Downgrade(crd.Live, crd.result)
}

// isOlder is false unless both are semantic versions.
func isOlder(version, than string) bool {
	a, errA := semver.NewVersion(version)
	b, errB := semver.NewVersion(than)
	return errA == nil && errB == nil && a.LessThan(b)
}
