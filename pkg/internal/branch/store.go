package branch

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
)

// A claim is a Lease in its release's namespace, with the record in an annotation. It is no
// part of the release, so it outlives an uninstall and any use of Helm.
const (
	claimPrefix = "keelson.claim."
	claimKey    = "keelson.dev/claim"
	claimFormat = 1
)

// record is the stored format: fields may be added, and none may change or go.
type record struct {
	Version     int       `json:"version"`
	State       string    `json:"state"`
	Environment string    `json:"environment"`
	Branch      string    `json:"branch"`
	Commit      string    `json:"commit"`
	Author      string    `json:"author"`
	Base        string    `json:"base"`
	BaseCommit  string    `json:"baseCommit"`
	Expires     time.Time `json:"expires"`
	Installs    bool      `json:"installs,omitempty"`
}

func recordOf(c *model.Claim) record {
	return record{claimFormat, c.State, c.Environment, c.Branch, c.Commit, c.Author, c.Base, c.BaseCommit, c.Expires.UTC(), c.Installs}
}

func (r record) claim(target model.ID) *model.Claim {
	return &model.Claim{
		Target:      target,
		State:       r.State,
		Environment: r.Environment,
		Branch:      r.Branch,
		Commit:      r.Commit,
		Author:      r.Author,
		Base:        r.Base,
		BaseCommit:  r.BaseCommit,
		Expires:     r.Expires,
		Installs:    r.Installs,
	}
}

// Store reads and writes the claims of one cluster.
type Store struct{ Client *cluster.Client }

// Stored is a claim as it was read. Writing over it fails if it has changed since.
type Stored struct {
	// Claim is nil if there is none.
	Claim           *model.Claim
	store           Store
	resourceVersion string
}

func (s Store) decode(lease *coordinationv1.Lease) (Stored, error) {
	var r record
	if err := json.Unmarshal([]byte(lease.Annotations[claimKey]), &r); err != nil || r.Version < 1 {
		return Stored{}, fmt.Errorf("the Lease %s/%s is not a readable claim; remove it with kubectl delete lease -n %[1]s %[2]s",
			lease.Namespace, lease.Name)
	}
	if r.Version > claimFormat {
		return Stored{}, fmt.Errorf("the claim %s/%s has format %d, and this Keelson reads up to %d; upgrade Keelson",
			lease.Namespace, lease.Name, r.Version, claimFormat)
	}
	target := model.ID{Cluster: s.Client.Cluster.Name, Namespace: lease.Namespace, Name: strings.TrimPrefix(lease.Name, claimPrefix)}
	return Stored{Claim: r.claim(target), store: s, resourceVersion: lease.ResourceVersion}, nil
}

// List returns the cluster's claims or, for a user who may not list them everywhere, those in
// the given namespaces. A claim that cannot be read is an error only in those.
func (s Store) List(ctx context.Context, namespaces []string) (claims []Stored, err error) {
	leases, err := s.listIn(ctx, metav1.NamespaceAll)
	if cluster.Denied(err) && len(namespaces) > 0 {
		leases, err = s.listIn(ctx, namespaces...)
	}
	if err != nil {
		return nil, fmt.Errorf("read the claims: %w", err)
	}
	for _, lease := range leases {
		if stored, err := s.decode(&lease); err == nil {
			claims = append(claims, stored)
		} else if slices.Contains(namespaces, lease.Namespace) {
			return nil, err
		}
	}
	return claims, nil
}

func (s Store) listIn(ctx context.Context, namespaces ...string) (leases []coordinationv1.Lease, err error) {
	for _, namespace := range namespaces {
		list, err := s.Client.Leases.Leases(namespace).List(ctx, metav1.ListOptions{LabelSelector: claimKey})
		if err != nil {
			return nil, err
		}
		leases = append(leases, list.Items...)
	}
	return leases, nil
}

// Get reads a target's claim.
func (s Store) Get(ctx context.Context, id model.ID) (Stored, error) {
	lease, err := s.Client.Leases.Leases(id.Namespace).Get(ctx, claimPrefix+id.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Stored{store: s}, nil
	}
	if err != nil {
		return Stored{}, fmt.Errorf("read the claim: %w", err)
	}
	return s.decode(lease)
}

// Replace stores a claim in place of what was read.
func (s Stored) Replace(ctx context.Context, c *model.Claim) error {
	text, err := json.Marshal(recordOf(c))
	if err != nil {
		return err
	}
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name:            claimPrefix + c.Target.Name,
			ResourceVersion: s.resourceVersion,
			Labels:          map[string]string{claimKey: "true", "app.kubernetes.io/managed-by": "keelson"},
			Annotations:     map[string]string{claimKey: string(text)},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &c.Branch},
	}
	leases := s.store.Client.Leases.Leases(c.Target.Namespace)
	write := func() (err error) {
		if s.Claim == nil {
			_, err = leases.Create(ctx, lease, metav1.CreateOptions{FieldManager: cluster.FieldManager})
		} else {
			_, err = leases.Update(ctx, lease, metav1.UpdateOptions{FieldManager: cluster.FieldManager})
		}
		return err
	}
	applied := func() (bool, error) {
		now, err := s.store.Get(ctx, c.Target)
		return now.Claim != nil && now.Claim.Branch == c.Branch && now.Claim.Expires.Equal(c.Expires), err
	}
	if err := cluster.RetryUnlessApplied(ctx, write, applied); err != nil {
		return fmt.Errorf("store the claim: %w", err)
	}
	return nil
}

// Delete removes the very claim that was read.
func (s Stored) Delete(ctx context.Context) error {
	id := s.Claim.Target
	err := cluster.RetryIdempotent(ctx, func() error {
		unchanged := metav1.NewRVDeletionPrecondition(s.resourceVersion)
		return s.store.Client.Leases.Leases(id.Namespace).Delete(ctx, claimPrefix+id.Name, *unchanged)
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("release the claim: %w", err)
	}
	return nil
}
