package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
)

const (
	pageSize = 250
	// readers bounds the work of one loop. The client bounds a cluster's requests as a whole.
	readers = 16
)

// snapshot is all that the rules know of one cluster.
type snapshot struct {
	Subject
	options Options
	masker  *masker
	now     time.Time

	releases []*release
	denied   []access

	configs         []*config
	secrets         []*argoSecret
	applications    []*application
	applicationSets []*applicationSet
	// secretsSeen has the namespaces whose Argo CD Secrets are all in secrets.
	secretsSeen map[string]bool
	// listed has the Application, on any cluster of the run, that counts an object of this one as its own.
	listed map[model.Key]*application

	mu sync.Mutex
}

func gather(ctx context.Context, subjects []Subject, options Options) []*snapshot {
	masker := &masker{known: options.Redactor, learnt: redact.New()}
	var fleet, usable []*snapshot
	for _, subject := range subjects {
		s := &snapshot{
			Subject: subject, options: options, masker: masker, now: time.Now(),
			secretsSeen: map[string]bool{}, listed: map[model.Key]*application{},
		}
		fleet = append(fleet, s)
		if s.usable() {
			usable = append(usable, s)
		} else {
			s.note("its releases and Argo CD", "the cluster cannot be used")
		}
	}
	var wg sync.WaitGroup
	for i, s := range usable {
		wg.Go(func() {
			s.gatherReleases(ctx)
			s.gatherAccess(ctx)
			duplicate := slices.IndexFunc(usable[:i], func(other *snapshot) bool { return other.Client.Identity() == s.Client.Identity() })
			switch {
			case options.Narrowed && !s.installsArgoCD():
				s.note("Argo CD", "no selected release installs it")
			case duplicate >= 0 && !options.Narrowed:
				s.note("Argo CD", "this is the same cluster as "+usable[duplicate].Cluster.Name+", under which it is reported")
			default:
				s.gatherArgoCD(ctx)
				s.gatherResources(ctx, usable)
				s.tryScripts(ctx)
			}
		})
	}
	wg.Wait()
	for _, s := range usable {
		s.listResources()
		s.noteUpgrade()
	}
	return fleet
}

func (s *snapshot) connected() bool { return s.OpenErr == nil && s.ConnectErr == nil }

func (s *snapshot) wrongUID() bool {
	return s.connected() && s.Cluster.UID != "" && s.Cluster.UID != s.Client.UID
}

// usable reports whether the cluster answers and is the one that the state means.
func (s *snapshot) usable() bool { return s.connected() && !s.wrongUID() }

func (s *snapshot) note(subject, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Notes = append(s.Notes, Note{Subject: subject, Reason: reason})
}

// noteFailedRead notes a failed read. All refusals get the same wording, so that the report lists a subject once.
func (s *snapshot) noteFailedRead(subject string, err error) {
	if cluster.Denied(err) {
		s.note(subject, "these credentials may not read them")
	} else {
		s.note(subject, err.Error())
	}
}

// overdue reports whether what began at the time has gone on for too long. A server's clock
// may be ahead of ours.
func (s *snapshot) overdue(since time.Time) bool {
	return max(0, s.now.Sub(since)) >= s.options.StuckAfter
}

func (s *snapshot) ago(at time.Time) string {
	return duration.HumanDuration(max(0, s.now.Sub(at))) + " ago"
}

func parallel[T any](items []T, f func(T)) {
	var group errgroup.Group
	group.SetLimit(readers)
	for _, item := range items {
		group.Go(func() error {
			f(item)
			return nil
		})
	}
	_ = group.Wait() // no work returns an error
}

// list visits the objects of a kind page by page, for as long as visit returns true.
func list(
	ctx context.Context, client *cluster.Client, kind model.Ref, options metav1.ListOptions, visit func(*unstructured.Unstructured) bool,
) error {
	options.Limit = pageSize
	for {
		page, err := client.List(ctx, kind, options)
		if err != nil {
			return err
		}
		for i := range page.Items {
			if !visit(&page.Items[i]) {
				return nil
			}
		}
		options.Continue = page.GetContinue()
		if options.Continue == "" {
			return nil
		}
	}
}

// get reads an object at a version that is served. One whose kind is gone does not exist.
func get(ctx context.Context, client *cluster.Client, ref model.Ref) (map[string]any, error) {
	served, ok := client.APIs().Served(ref)
	switch {
	case ok:
		return client.Get(ctx, served)
	case client.APIs().Down(ref):
		return nil, fmt.Errorf("the API group %s does not answer", ref.Group())
	default:
		return nil, nil
	}
}

func refOf(u *unstructured.Unstructured) model.Ref {
	return model.Ref{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName()}
}

func decode(from, into any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
