package plan

import (
	"slices"
	"testing"

	"github.com/keelson/keelson/pkg/internal/model"
)

func TestWhatStopsAStep(t *testing.T) {
	ended := func(name string, outcome Outcome) []*Outcome {
		outcome.Target = step("test/x/"+name, Upgrade).Target
		return []*Outcome{&outcome}
	}
	done, failed := Outcome{Result: Done}, Outcome{Result: Failed}
	unhealthy, heldBack := Outcome{Result: Failed, UnhealthyBeforeRun: true}, Outcome{Result: Skipped, HeldBack: true}
	claimed := *Skip(SkipForClaim(nil, &model.Claim{}, "claimed"), "claimed")
	claimedMeanwhile := claimed
	claimedMeanwhile.ClaimedMeanwhile = true

	upgrade, unchanged := step("prod/y/loki", Upgrade), step("prod/y/loki", None)
	install := step("prod/y/loki", Install, func(s *Step) { s.FirstInstall = true })
	blocked := step("prod/y/loki", Upgrade, func(s *Step) { s.PromotionBlock = &Refusal{Reason: "claimed"} })
	const stopped, held = "skipped", "skipped and held back"

	for _, test := range []struct {
		name     string
		step     *Step
		upstream Upstream
		want     string
	}{
		{"a healthy environment", upgrade, Upstream{Promotion: ended("loki", done)}, ""},
		{"any failure in an earlier environment", upgrade, Upstream{Promotion: ended("grafana", failed)}, stopped},
		{"a refusal there", upgrade, Upstream{Promotion: ended("grafana", Outcome{Result: Refused})}, stopped},
		{"another release that was unhealthy already", upgrade, Upstream{Promotion: ended("grafana", unhealthy)}, ""},
		{"the same release, unhealthy already", upgrade, Upstream{Promotion: ended("loki", unhealthy)}, held},
		{"the same, with nothing to promote", unchanged, Upstream{Promotion: ended("loki", unhealthy)}, ""},
		{"the same release, held back", upgrade, Upstream{Promotion: ended("loki", heldBack)}, held},
		{"a claim that the plan knew", upgrade, Upstream{Promotion: ended("loki", claimed)}, ""},
		{"a claim that came first", upgrade, Upstream{Promotion: ended("loki", claimedMeanwhile)}, "refused and held back"},
		{"such a claim on another release", upgrade, Upstream{Promotion: ended("grafana", claimedMeanwhile)}, ""},
		{"a change that has not passed", blocked, nil, "refused and held back"},
		{"a need that is done", upgrade, Upstream{Needs: ended("minio", done)}, ""},
		{"a need that failed", upgrade, Upstream{Needs: ended("minio", failed)}, stopped},
		{"an unhealthy need of a running release", upgrade, Upstream{Needs: ended("minio", unhealthy)}, ""},
		{"an unhealthy need of a new release", install, Upstream{Needs: ended("minio", unhealthy)}, stopped},
		{"a need that is held back", upgrade, Upstream{Needs: ended("minio", heldBack)}, held},
		{"the same, with nothing to write", unchanged, Upstream{Needs: ended("minio", heldBack)}, ""},
		{"an earlier file that failed", upgrade, Upstream{Stage: ended("minio", failed)}, stopped},
		{"an earlier file that was unhealthy", install, Upstream{Stage: ended("minio", unhealthy)}, ""},
		{"an earlier file that is held back", upgrade, Upstream{Stage: ended("minio", heldBack)}, held},
		{"a failure in the cluster before", upgrade, Upstream{Sequence: ended("loki", failed)}, ""},
	} {
		got := ""
		if outcome := Obstacle(test.step, test.upstream, objectToClaims); outcome != nil {
			got = string(outcome.Result)
			if outcome.HeldBack {
				got += " and held back"
			}
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestOneBlockedStepStopsItsClusterAndNoOther(t *testing.T) {
	p := &Plan{Steps: []*Step{
		step("test/x/a", Upgrade),
		step("test/x/b", Upgrade, func(s *Step) { s.Refusals = []Refusal{{}} }),
		step("test/y/c", None, func(s *Step) { s.Error = "no chart" }),
		step("test/y/d", Install),
		step("test/z/e", None),
	}}
	var got []Result
	for _, outcome := range p.AtStart() {
		got = append(got, outcome.Result)
	}
	if want := []Result{Skipped, Refused, Failed, Skipped, Planned}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if p.WouldWrite() {
		t.Error("only steps that will not run have writes")
	}
}

func objectToClaims(_ *Step, earlier *Outcome) *Refusal {
	if earlier.ClaimedMeanwhile {
		return &Refusal{}
	}
	return nil
}
