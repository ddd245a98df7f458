package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// A script is tried on at most maxShapes distinct lists of conditions, from among the first
// maxSamples objects of each of its kinds.
const (
	maxShapes  = 50
	maxSamples = 1000
)

// script is a health check of an argocd-cm.
type script struct {
	// kind is group/Kind, Kind or a pattern, and key the ConfigMap's key that holds the script.
	kind, key string
	// err is why it does not compile. Otherwise checker runs it, on an object of any kind.
	err     error
	checker *health.Checker
	// samples has a live object for each distinct list of conditions.
	samples map[string]*unstructured.Unstructured
	// orderEvidence shows two orders of an object's conditions with different verdicts.
	orderEvidence []string
}

func compileScript(kind string, override argocd.Override) *script {
	sc := &script{kind: kind, key: override.HealthKey, samples: map[string]*unstructured.Unstructured{}}
	bundle := &health.Bundle{}
	for _, group := range []string{"", "*"} {
		check := health.Check{Group: group, Kind: "*", Path: kind, Source: override.Health, OpenLibs: override.OpenLibs}
		bundle.Checks = append(bundle.Checks, check)
	}
	sc.checker, sc.err = health.NewChecker(bundle)
	return sc
}

// scriptsFor returns the scripts that Argo CD may run for a kind: the exact one, else any that matches.
func (c *config) scriptsFor(group, kind string) (matching []*script) {
	name := strings.TrimPrefix(group+"/"+kind, "/")
	for _, sc := range c.scripts {
		if sc.kind == name {
			return []*script{sc}
		}
		if model.Match(sc.kind, name) {
			matching = append(matching, sc)
		}
	}
	return matching
}

func (s *snapshot) tryScripts(ctx context.Context) {
	for _, c := range s.configs {
		for _, kind := range slices.Sorted(maps.Keys(c.settings.Overrides)) {
			if override := c.settings.Overrides[kind]; override.Health != "" {
				c.scripts = append(c.scripts, compileScript(kind, override))
				if strings.ContainsAny(kind, "?[{") {
					s.note("whether the health check for "+kind+" depends on order", "only * is understood in a pattern")
				}
			}
		}
		s.sample(ctx, c)
		for _, sc := range c.scripts {
			if sc.err == nil {
				s.permute(ctx, sc)
			}
		}
	}
}

// sample takes objects from this cluster, and those already read from Applications' destinations.
func (s *snapshot) sample(ctx context.Context, c *config) {
	var mu sync.Mutex
	offer := func(u *unstructured.Unstructured) {
		conditions := conditionsOf(u.Object)
		if len(conditions) < 2 {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		shape := u.GetKind() + describeConditions(conditions)
		for _, sc := range c.scriptsFor(refOf(u).Group(), u.GetKind()) {
			if sc.samples[shape] == nil {
				sc.samples[shape] = u
			}
		}
	}
	parallel(s.Client.APIs().Kinds(), func(kind model.Ref) {
		scripts := c.scriptsFor(kind.Group(), kind.Kind)
		if len(scripts) == 0 || hasNoConditions(kind) {
			return
		}
		count := 0
		err := list(ctx, s.Client, kind, metav1.ListOptions{}, func(u *unstructured.Unstructured) bool {
			offer(u)
			count++
			return count < maxSamples
		})
		if err != nil && !apierrors.IsMethodNotSupported(err) && !apierrors.IsNotFound(err) {
			s.noteFailedRead("objects to try the health check for "+scripts[0].kind+" on", err)
		}
	})
	for _, a := range s.applications {
		for _, r := range a.Status.Resources {
			if a.config == c && r.live != nil {
				offer(&unstructured.Unstructured{Object: r.live})
			}
		}
	}
}

// hasNoConditions picks out kinds that are not worth listing: their objects are many, large or secret, and have no conditions.
func hasNoConditions(kind model.Ref) bool {
	return kind.Is("", "Secret") || kind.Is("", "ConfigMap") || kind.Kind == "Event"
}

func conditionsOf(live map[string]any) []any {
	conditions, _ := diff.Fields("status", "conditions").Get(live).([]any)
	return conditions
}

func describeConditions(conditions []any) string {
	names := make([]string, len(conditions))
	for i, condition := range conditions {
		names[i] = diff.Fields("type").Text(condition) + "=" + diff.Fields("status").Text(condition)
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// permute tries each rotation, forwards and backwards. That puts every condition first and
// last, and every pair in both orders.
func (s *snapshot) permute(ctx context.Context, sc *script) {
	shapes := slices.Sorted(maps.Keys(sc.samples))
	for _, shape := range shapes[:min(len(shapes), maxShapes)] {
		u := sc.samples[shape]
		conditions := conditionsOf(u.Object)
		stored := sc.checker.Check(ctx, u.Object)
		if stored.Status == health.Unknown { // it may have run out of time, and would in every order
			reason := fmt.Sprintf("on %s it gives Unknown: %s", refOf(u), stored.Message)
			s.note("whether the health check for "+sc.kind+" depends on order", reason)
			return
		}
		for i := range 2 * len(conditions) {
			order := slices.Concat(conditions[i/2:], conditions[:i/2])
			if i%2 == 1 {
				slices.Reverse(order)
			}
			if got := sc.checker.Check(ctx, diff.Fields("status", "conditions").Set(u.Object, order)); got.Status != stored.Status {
				sc.orderEvidence = []string{
					fmt.Sprintf("%s has %s, which gives %s", refOf(u), describeConditions(conditions), stored.Status),
					fmt.Sprintf("%s gives %s", describeConditions(order), got.Status),
				}
				return
			}
		}
	}
}
