package planner

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/values"
)

// rendered is a request with its chart rendered, if its source is a chart.
type rendered struct {
	observed
	rendering
}

// rendering is the outcome of one render.
type rendering struct {
	// render is nil if there is no chart, or if renderErr is set.
	render    *helm.Rendered
	renderErr error
	// chartCRDs are the objects under crds/, which are known even if the templates fail.
	chartCRDs []helm.Object
	// apiNames are the APIs that the chart was told of.
	apiNames []string
	// readsCluster is set if the chart called lookup.
	readsCluster bool
	// sightings are what those calls found.
	sightings []helm.Sighting
	// proof is set if the render was recalled from it. The render then has no chart, and only outlines of CRDs.
	proof *helm.Proof
}

// maxRenderRounds bounds CRDs that are rendered only once other CRDs are known.
const maxRenderRounds = 4

// renderTogether renders each chart for the cluster as it will be after this run, or else the next
// diff would differ. It also returns the CRDs that the charts bring.
func renderTogether(ctx context.Context, renders []rendered, served *cluster.APIs) (_ []rendered, crds []map[string]any) {
	for range maxRenderRounds {
		apis := served.With(crds)
		names := apis.Names()
		earlier := renders
		renders = inParallel(renders, func(r rendered) rendered {
			if r.render != nil && slices.Equal(r.apiNames, names) {
				return r
			}
			return render(ctx, r.inFull(ctx), apis, r.kindsMayCome())
		})
		brought := sync.OnceValue(func() *cluster.APIs {
			var now []map[string]any
			for _, r := range renders {
				now = append(now, r.definitions()...)
			}
			return served.With(now)
		})
		for i, r := range earlier {
			if r.render != nil && r.render != renders[i].render && r.needsToDefine(brought()) {
				renders[i] = r
			}
		}
		for _, r := range renders {
			crds = append(crds, r.definitions()...)
		}
		if apis.With(crds) == apis {
			break
		}
	}
	return renders, crds
}

// kindsMayCome reports whether releases go first that may bring any CRD.
func (r Request) kindsMayCome() bool { return len(r.Needs) > 0 || r.Target.Stage > 1 }

// renderAgain keeps the render that was shown, random values and all, unless something that it
// depends on has moved.
func renderAgain(ctx context.Context, o observed, apis *cluster.APIs) rendered {
	shown := o.earlier.rendering
	sameRevision := shown.render != nil && shown.proof == nil &&
		o.earlier.History.Last().Number == o.history.Last().Number &&
		o.earlier.FirstInstall == o.installs()
	// Only what this run has written may change the render, and not an API that came meanwhile.
	outdated := o.earlier.Provisional && (shown.readsCluster || !slices.Equal(shown.apiNames, apis.Names()))
	if sameRevision && !outdated {
		return rendered{o, shown}
	}
	again := render(ctx, o, apis, false)
	if first := (rendered{o, shown}); sameRevision && first.needsToDefine(o.planner.client.APIs().With(again.definitions())) {
		return first
	}
	return again
}

// needsToDefine reports whether the render has a CRD whose kind the APIs lack. A chart that brings a CRD
// only where its API is missing drops it once it is told of that API, and then its first render must stand.
func (r rendered) needsToDefine(apis *cluster.APIs) bool {
	for _, crd := range r.definitions() {
		for kind := range cluster.KindsOf(crd) {
			if _, known := apis.Resource(model.Ref{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind}); !known {
				return true
			}
		}
	}
	return false
}

// render renders the release's next revision. With kindsMayCome, a lookup of an unknown kind finds
// nothing instead of failing, since a release that goes first may bring its CRD.
func render(ctx context.Context, o observed, apis *cluster.APIs, kindsMayCome bool) rendered {
	r := rendered{observed: o}
	if _, ok := o.Chart(); !ok || o.findings.failed() {
		return r
	}
	input := o.renderInput(apis)
	ownCRDs := sync.OnceValue(func() []helm.Object {
		crds, _ := o.planner.options.Engine.CRDs(input) // the render reports the error
		return crds
	})
	var seen sightings
	input.Lookup = seen.watch(o.lookupIn(ctx, foreseen{apis, kindsMayCome, ownCRDs}))
	r.apiNames = input.Capabilities.APIVersions
	engine := o.planner.options.Engine
	r.render, r.renderErr = engine.Render(ctx, input)
	if r.renderErr != nil && o.resumes { // the chart may look for an object that the install did not get to
		asInstall := input
		asInstall.Revision, asInstall.Install = 1, true
		if render, err := engine.Render(ctx, asInstall); err == nil {
			r.render, r.renderErr = render, nil
		}
	}
	r.sightings = seen.all()
	r.readsCluster = len(r.sightings) > 0
	if r.renderErr == nil {
		r.chartCRDs = r.render.CRDs
		return r
	}
	r.chartCRDs, _ = engine.CRDs(input) // renderErr is the error to report
	if !o.planner.options.Display.ShowSecrets {
		r.renderErr = o.twinRenderer(input).hideInError(ctx, r.renderErr)
	}
	r.renderErr = engine.BlameVersion(ctx, input, r.renderErr)
	return r
}

// renderInput returns the input of the next revision's render, but for its Lookup.
func (o observed) renderInput(apis *cluster.APIs) helm.Input {
	chart, _ := o.Chart()
	input := helm.Input{
		ID:           o.id,
		Chart:        chart.Chart,
		Values:       chart.Values,
		Shape:        chart.Shape,
		HelmVersion:  o.options.HelmVersion,
		SkipSchema:   o.options.SkipSchemaValidation,
		Capabilities: capabilities(apis),
	}
	input.Revision, input.Install = o.renderAs()
	return input
}

func capabilities(apis *cluster.APIs) helm.Capabilities {
	return helm.Capabilities{KubeVersion: apis.Version, Minor: apis.Minor, APIVersions: apis.Names()}
}

// renderWith renders the chart once more, with some of its input changed.
func (r rendered) renderWith(ctx context.Context, changes ...func(*helm.Input)) (*helm.Rendered, error) {
	input := r.render.Input
	for _, change := range changes {
		change(&input)
	}
	return r.planner.options.Engine.Render(ctx, input)
}

func shiftClock(input *helm.Input) { input.ShiftClock = true }

// definitions returns the CRDs that the target brings.
func (r rendered) definitions() (crds []map[string]any) {
	var objects []helm.Object
	if r.options.CRDs != model.CRDsSkip {
		objects = slices.Clone(r.chartCRDs)
	}
	if r.render != nil {
		objects = append(objects, r.render.AllObjects()...)
	}
	for _, object := range objects {
		if object.Ref.IsCRD() {
			crds = append(crds, object.Body)
		}
	}
	return crds
}

var exponent = regexp.MustCompile(`\d(\.\d+)?e\+\d\d`)

// LargeNumbers warns of values that reach the manifest as 1.23456789e+08. Helm reads every number
// in a values file as a float, and Keelson must do as Helm does.
func LargeNumbers(render *helm.Rendered) (warnings []string) {
	values.Walk(render.Input.Values, func(path values.Path, leaf any) {
		number, ok := leaf.(float64)
		printed := strconv.FormatFloat(number, 'g', -1, 64)
		if ok && exponent.MatchString(printed) && strings.Contains(render.Text, printed) {
			warnings = append(warnings, fmt.Sprintf("the value of %s is rendered in exponent form (%s), "+
				"as Helm does with large numbers; quote it to keep its digits", path, printed))
		}
	})
	return warnings
}
