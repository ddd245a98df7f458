package doctor

import (
	"context"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/internal/model"
)

const secretTypeLabel = "argocd.argoproj.io/secret-type"

// argoSecret is a Secret that registers a cluster or a repository. No rule may quote its data.
type argoSecret struct {
	ref  model.Ref
	kind string
	data map[string]string
	// paused is set on a cluster that Argo CD has been told to leave alone.
	paused bool
}

func (a *argoSecret) String() string { return a.ref.String() }

func (a *argoSecret) server() string { return strings.TrimRight(a.data["server"], "/") }

func (s *snapshot) gatherSecrets(ctx context.Context, namespace string) {
	kind := model.Ref{APIVersion: "v1", Kind: "Secret", Namespace: namespace}
	err := list(ctx, s.Client, kind, metav1.ListOptions{LabelSelector: secretTypeLabel}, func(u *unstructured.Unstructured) bool {
		var body struct{ Data map[string][]byte }
		_ = decode(u.Object, &body) // the server has validated it
		secret := &argoSecret{
			ref:    refOf(u),
			kind:   u.GetLabels()[secretTypeLabel],
			data:   map[string]string{},
			paused: skipsReconcile(u.GetAnnotations()),
		}
		for key, value := range body.Data {
			secret.data[key] = string(value)
			s.masker.learnField(key, string(value))
		}
		s.secrets = append(s.secrets, secret)
		return true
	})
	s.secretsSeen[namespace] = err == nil
	if err != nil {
		s.noteFailedRead("Argo CD's cluster and repository Secrets in the namespace "+namespace, err)
	}
}

var (
	credentialKey = regexp.MustCompile(`(?i)password|token|secret|key(data)?$`)
	// configField finds keys and values in a cluster's config, which need not be valid JSON or JSON at all.
	configField = regexp.MustCompile(`(\w+)["']?\s*:\s*(?:"((?:[^"\\]|\\.)*)"|'?([^\s"',{}]+))`)
)

func (m *masker) learnField(key, value string) {
	switch {
	case key == "config":
		for _, field := range configField.FindAllStringSubmatch(value, -1) {
			if field[1] != key {
				m.learnField(field[1], field[2]+field[3])
			}
		}
	case credentialKey.MatchString(key) && key != "insecureIgnoreHostKey":
		m.learnt.Add(value)
	default:
		m.learnAddress(value)
	}
}
