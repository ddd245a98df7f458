package app

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// digested is a target's inputs. Claims store their digest, so it must come out the same on
// any machine and in later versions: it holds no path or position, and a setting that is not
// set adds nothing to it.
type digested struct {
	Installed    bool
	Needs        []model.ID
	Options      model.Options
	Chart        chartIdentity
	Dependencies []chartIdentity
	Bundles      []*health.Bundle
	Shape        model.Shape
	Hooks        []string
}

type chartIdentity struct{ Repository, Location, Version, Digest, Alias string }

func (s *session) digest(ctx context.Context, target *model.Target) (string, error) {
	if target.Disabled {
		return "disabled", nil
	}
	inputs := digested{Installed: target.Installed}
	var values state.Fingerprint
	if target.Installed {
		var errs [3]error
		inputs.Needs, inputs.Options = target.Needs, target.Options
		inputs.Chart, inputs.Dependencies, errs[0] = s.chartIdentities(ctx, target)
		inputs.Bundles, errs[1] = s.namelessBundles(ctx, target.Options)
		values, errs[2] = s.state.Fingerprint(ctx, target)
		inputs.Shape, inputs.Hooks = values.Shape, values.Hooks
		if err := errlist.Join(errs[:]...); err != nil {
			return "", err
		}
	}
	var settings any
	text, err := json.Marshal(inputs)
	if err == nil {
		err = json.Unmarshal(text, &settings)
	}
	if err != nil {
		return "", err
	}
	// In values, false and an empty text do differ from nothing.
	text, err = json.Marshal([]any{withoutZeros(settings), values.Values, values.Ciphertexts, values.Templates, values.StateValues})
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text)), err
}

func withoutZeros(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = withoutZeros(item)
		}
		if maps.DeleteFunc(value, func(_ string, item any) bool { return item == nil || reflect.ValueOf(item).IsZero() }); len(value) == 0 {
			return nil
		}
	case []any:
		for i, item := range value {
			value[i] = withoutZeros(item)
		}
		if len(value) == 0 {
			return nil
		}
	}
	return value
}

func (s *session) chartIdentities(ctx context.Context, target *model.Target) (own chartIdentity, added []chartIdentity, err error) {
	ref, _, err := s.state.Chart(target)
	if err == nil {
		own, err = s.chartIdentity(ctx, target, ref)
	}
	dependencies, dependenciesErr := s.state.Dependencies(target)
	for _, dependency := range dependencies {
		identity, identityErr := s.chartIdentity(ctx, target, dependency.Chart)
		identity.Alias = dependency.Alias
		added, err = append(added, identity), errlist.Join(err, identityErr)
	}
	return own, added, errlist.Join(err, dependenciesErr)
}

// chartIdentity downloads no remote chart: its address and its entry in the lock stand for it.
func (s *session) chartIdentity(ctx context.Context, target *model.Target, ref model.ChartRef) (_ chartIdentity, err error) {
	if ref.Source == model.ChartLocal {
		chart, err := s.storeOf(target).Get(ctx, ref)
		if err != nil {
			return chartIdentity{}, err
		}
		return chartIdentity{Digest: chart.Digest}, nil
	}
	identity := chartIdentity{Repository: ref.Repository.URL, Location: ref.Location}
	if identity.Version, identity.Digest, err = s.lockOf(target).Pin(ref); ref.Devel && identity.Version == "" {
		identity.Version = "devel"
	}
	return identity, err
}

// namelessBundles are a target's scripts and rules, without the fixtures or where they lie.
func (s *session) namelessBundles(ctx context.Context, options model.Options) (bundles []*health.Bundle, err error) {
	lists := [][]model.BundleRef{options.Bundles}
	if options.ArgoCD != nil {
		lists = append(lists, options.ArgoCD.Bundles)
	}
	for _, refs := range lists {
		// The name stands for a shipped bundle, so that a new Keelson does not end every claim.
		loaded, err := s.loadChecks(ctx, slices.DeleteFunc(slices.Clone(refs), func(ref model.BundleRef) bool { return ref.Dir == "" }))
		if err != nil {
			return nil, err
		}
		for _, bundle := range loaded.bundles {
			nameless := *bundle
			nameless.Name, nameless.Description = "", ""
			bundles = append(bundles, &nameless)
		}
	}
	return bundles, nil
}
