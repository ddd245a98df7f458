package doctor

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/model"
)

// applicationSet has the fields of an ApplicationSet that the rules read.
type applicationSet struct {
	Spec struct {
		SyncPolicy struct{ PreserveResourcesOnDeletion bool }
		Template   struct{ Metadata struct{ Finalizers []string } }
		Strategy   struct{ Type string }
	}
	Status struct{ ApplicationStatus []turn }

	ref model.Ref
}

// turn is where an Application stands in a rolling sync: Waiting, Pending, Progressing or Healthy.
type turn struct {
	Application, Status, Step string
	LastTransitionTime        metav1.Time
}

func (set *applicationSet) String() string { return set.ref.String() }

// turnOf returns nothing unless an ApplicationSet syncs the Application in a rolling sync.
func (s *snapshot) turnOf(a *application) (*applicationSet, *turn) {
	for _, set := range s.applicationSets {
		if set.ref.Namespace != a.ref.Namespace || set.ref.Name != a.generatedBy() || set.Spec.Strategy.Type != "RollingSync" {
			continue
		}
		for _, t := range set.Status.ApplicationStatus {
			if t.Application == a.ref.Name && t.Step != "-1" { // which is for an Application that no step selects
				return set, &t
			}
		}
	}
	return nil, nil
}

// underWay names the Applications for which a rolling sync waits.
func (set *applicationSet) underWay() (lines []string) {
	for _, t := range set.Status.ApplicationStatus {
		if t.Status == "Pending" || t.Status == "Progressing" {
			lines = append(lines, fmt.Sprintf("the Application %s, in step %s, is %s", t.Application, t.Step, t.Status))
		}
	}
	return lines
}
