package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
)

// review is a simulation in which things change between a plan and its apply.
type review struct {
	*simulation
	// secretValue is the password in the SOPS file. The chart puts it into login.
	secretValue string
}

const login = "ConfigMap/login"

func TestRandomChangesBetweenAPlanAndItsApply(t *testing.T) {
	t.Parallel()
	for _, seed := range []uint64{1, 2} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := newReview(newStory(t).alpha(), seed)
			applied, refused := 0, 0
			for round := range 12 {
				changes := []func(){nil, r.editState, r.editByHand, r.rotateSecret, r.editState, r.editByHand}
				if r.round(changes[round%len(changes)]) {
					applied++
				} else {
					refused++
				}
			}
			if applied < 3 || refused < 3 {
				t.Errorf("%d plans were applied and %d refused, which tests too little; choose another seed", applied, refused)
			}
		})
	}
}

func newReview(k *kube, seed uint64) *review {
	k.create(crd("Widget", ""))
	r := &review{secretValue: "password-0", simulation: &simulation{
		kube: k, random: rand.New(rand.NewPCG(seed, 2)), requests: k.record(), state: map[string]fields{},
	}}
	for _, name := range r.names() {
		r.state[name] = fields{"a": "v0", "b": "v0"}
	}
	r.story.state("app, wait: false, secrets: [secrets.yaml]")
	r.write("charts/app/templates/login.yaml", configMap("login", "a: {{ .Values.db.password }}"))
	r.password(r.secretValue)
	return r
}

func (r *review) rotateSecret() {
	r.secretValue = fmt.Sprint("password-", r.random.Uint32())
	r.rotate(r.secretValue)
}

// observe returns the fields that the cluster has now.
func (r *review) observe() map[string]fields {
	r.live = map[string]fields{}
	for _, name := range append(r.names(), login) {
		if object := r.get(name); object != nil {
			r.live[name] = fieldsOf(name, object.Object)
		}
	}
	observed := map[string]fields{}
	for name, data := range r.live {
		observed[name] = maps.Clone(data) // editByHand changes r.live
	}
	return observed
}

func fieldsOf(name string, object map[string]any) fields {
	for step := range strings.FieldsSeq(place(name)) {
		object, _ = object[step].(map[string]any)
	}
	data := fields{}
	for _, key := range []string{"a", "b", "c"} {
		if value, ok := object[key].(string); ok {
			data[key] = value
		}
	}
	return data
}

// round saves a plan, makes the change if there is one, and reports whether the plan was then applied.
func (r *review) round(change func()) bool {
	for range 2 + r.random.IntN(3) {
		r.editState()
	}
	if r.random.IntN(3) == 0 {
		r.rotateSecret()
	}
	r.editByHand()
	r.writeChart()
	overwrite := fmt.Sprint("--overwrite-drift=", r.random.IntN(3) > 0)
	shown := r.savePlan("--output", "json", "--allow-delete", overwrite).target("app")
	reviewed, reviewedSecret := r.observe(), r.secretValue
	r.t.Logf("plan %s\n state %v\n live %v", overwrite, r.state, reviewed)

	if change != nil {
		change()
		r.writeChart()
	}
	before := r.observe()
	r.t.Logf("apply\n state %v\n live %v", r.state, before)
	r.requests.take()
	out := r.applyPlan()
	if change == nil && len(shown.Refusals) == 0 {
		out.exits(0)
	}
	if out.code != 0 {
		out.exits(1)
		r.equal(r.requests.writes(), []string(nil))
		return false
	}

	written := r.written()
	for _, write := range written {
		if !slices.Contains(shown.changes(), write) {
			r.t.Fatalf("the plan showed %v, and no %s:\n%s", shown.changes(), write, out)
		}
	}
	if slices.Contains(written, "delete "+protectedClaim) {
		r.eventually(func() bool { return r.get(protectedClaim) == nil }, "the claim to go")
	}
	for name, after := range r.observe() {
		r.checkWithinPlan(name, reviewed[name], before[name], after, reviewedSecret)
	}
	if change == nil {
		r.equal(r.ok("diff", "--output", "json").target("app").Action, "none")
	}
	return true
}

// checkWithinPlan requires that each field that the apply changed went from and to the values that were reviewed.
func (r *review) checkWithinPlan(name string, reviewed, before, after fields, reviewedSecret string) {
	object := r.savedPlan().object(name)
	shown := fieldsOf(name, object.After)
	if name == login && shown["a"] == "(hidden)" {
		shown["a"] = reviewedSecret
	}
	for _, key := range []string{"a", "b", "c"} {
		if before[key] == after[key] {
			continue
		}
		path := strings.ReplaceAll(place(name), " ", ".") + "." + key
		listed := object.Change == "create" ||
			slices.ContainsFunc(object.Fields, func(field savedField) bool { return strings.HasPrefix(path, field.Path) })
		r.equal([]any{name, path, listed, before[key], after[key]}, []any{name, path, true, reviewed[key], shown[key]})
	}
}

// savedPhases are the phases, each planned first and applied from the file.
func savedPhases(s *story) (saved []func() []string) {
	for _, phase := range phases(s) {
		saved = append(saved, func() []string {
			s.savePlan(phase()[1:]...)
			return []string{"apply", "--plan", planFile}
		})
	}
	return saved
}

// With KEELSON_FAULTS=all, the run is killed at every write. Otherwise it is at one write of each phase.
func TestAnInterruptedApplyFinishesWithTheSamePlan(t *testing.T) {
	t.Parallel()
	for n := int64(1); n < writesOfThePhases; n++ {
		sampled := slices.Contains([]int64{6, 23, 32}, n)
		if os.Getenv("KEELSON_FAULTS") != "all" && !sampled {
			continue
		}
		t.Run(fmt.Sprint("write ", n), func(t *testing.T) {
			s := newStory(t)
			switch interrupted := (sequence{phases: savedPhases, ended: (*kube).converged}).interruptAt(s, n, true, n%2 == 0); {
			case !interrupted && sampled:
				t.Fatal("the phases have fewer writes than the sample needs")
			case !interrupted:
				t.Skip("the phases have fewer writes")
			}
		})
	}
}
