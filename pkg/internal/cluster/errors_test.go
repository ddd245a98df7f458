package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func invalid(faults ...*field.Error) *apierrors.StatusError {
	return apierrors.NewInvalid(schema.GroupKind{Kind: "Widget"}, "web", faults)
}

func badValue(path string, value any, detail string) *field.Error {
	return field.Invalid(field.NewPath(path), value, detail)
}

func badField(path, detail string) *field.Error { return field.Forbidden(field.NewPath(path), detail) }

func forbidden(message string) *apierrors.StatusError {
	return apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "web", errors.New(message))
}

func withStatus(code int32, reason metav1.StatusReason, message string, all ...metav1.StatusCause) *apierrors.StatusError {
	status := metav1.Status{Code: code, Reason: reason, Message: message, Details: &metav1.StatusDetails{Causes: all}}
	return &apierrors.StatusError{ErrStatus: status}
}

// fromWebhook returns a webhook's answer as the server passes it on.
func fromWebhook(answer *apierrors.StatusError) error {
	answer.ErrStatus.Message = `admission webhook "check.example" denied the request: ` + answer.ErrStatus.Message
	return answer
}

func TestImmutableFields(t *testing.T) {
	const templateLabels = "spec.template.metadata.labels"
	labels := map[string]string{"app": "web"}
	selector := badValue("spec.selector", labels, "field is immutable")
	mismatch := badValue(templateLabels, labels, "`selector` does not match template `labels`")
	goSyntax := metav1.StatusCause{
		Type:    metav1.CauseTypeFieldValueInvalid,
		Field:   "spec.selector",
		Message: `Invalid value: v1.LabelSelector{MatchLabels:map[string]string{"app":"web"}}: field is immutable`,
	}
	untyped := metav1.StatusCause{Field: "spec.size", Message: "field is immutable"}
	for _, test := range []struct {
		name string
		err  error
		want string
	}{
		{"selector", invalid(selector), "spec.selector"},
		{"selector, from an older server", withStatus(422, metav1.StatusReasonInvalid, "", goSyntax), "spec.selector"},
		{"selector and the labels that it no longer matches", invalid(mismatch, selector), "spec.selector"},
		{"wrapped", fmt.Errorf("patch: %w", invalid(selector)), "spec.selector"},
		{"one field twice", invalid(selector, selector), "spec.selector"},
		{"two fields", invalid(selector, badValue("type", "Opaque", "field is immutable")), "spec.selector type"},
		{"StatefulSet", invalid(badField("spec", "updates to statefulset spec for fields other than 'replicas' are forbidden")), "spec"},
		{"Service", invalid(badValue("spec.clusterIPs[0]", []string{"None"}, "may not change once set")), "spec.clusterIPs[0]"},
		{"RoleBinding", invalid(badValue("roleRef", labels, "cannot change roleRef")), "roleRef"},
		{"ConfigMap", invalid(badField("data", "field is immutable when `immutable` is set")), "data"},
		{"PriorityClass", invalid(badField("value", "may not be changed in an update.")), "value"},
		{"rule of a CRD", invalid(badValue("spec.zone", "b", "Zone cannot be modified")), "spec.zone"},
		{"webhook that names the field", fromWebhook(invalid(selector)), "spec.selector"},

		{"no error", nil, ""},
		{"no status", errors.New("spec.selector: field is immutable"), ""},
		{"no causes", withStatus(422, metav1.StatusReasonInvalid, "spec.selector: field is immutable"), ""},
		{"another reason", withStatus(403, metav1.StatusReasonForbidden, "", goSyntax), ""},
		{"cause without a type", withStatus(422, metav1.StatusReasonInvalid, "", untyped), ""},
		{"rule about the whole object", invalid(field.Invalid(nil, nil, "the zone is immutable")), ""},
		{"another fault too", invalid(selector, badValue("spec.replicas", -1, "must be greater than or equal to 0")), ""},
		{"malformed label too", invalid(selector, badValue(templateLabels, "a b", "a valid label must be alphanumeric")), ""},
		{"labels alone", invalid(mismatch), ""},
		{"the words in a value", invalid(badValue("metadata.labels", `a": field is immutable`, "a valid label has no space")), ""},
		{"the word in a field's name", invalid(badValue("spec.immutable", 0, "spec.immutable in body should be at least 1")), ""},
		{"the word among the choices", invalid(field.NotSupported(field.NewPath("spec.tags"), "x", []string{"Immutable"})), ""},
		{"the words in another type of cause", invalid(field.Required(field.NewPath("spec.zone"), "it cannot be changed later")), ""},
		{"unknown field", invalid(badValue("patch", "{}", `strict decoding error: unknown field "spec.immutable"`)), ""},
		{"volume that shrinks", invalid(badField("spec.resources.requests.storage", "field can not be less than previous value")), ""},
	} {
		got := ImmutableFields(test.err)
		if strings.Join(got, " ") != test.want || (got == nil) != (test.want == "") {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestEachRefusalIsToldApart(t *testing.T) {
	predicates := map[string]func(error) bool{
		"Malformed":          Malformed,
		"Denied":             Denied,
		"MissingNamespace":   MissingNamespace,
		"MissingReference":   MissingReference,
		"WebhookUnavailable": WebhookUnavailable,
		"Unanswered":         Unanswered,
		"AlreadyAllocated":   AlreadyAllocated,
	}
	const rbac = `User "ci" cannot create resource "pods" in API group "" in the namespace "shop"`
	negative := badValue("spec.replicas", -1, "must be greater than or equal to 0")
	portTaken := badValue("spec.ports[0].nodePort", 30080, "provided port is already allocated")
	policy := metav1.StatusCause{Message: "ValidatingAdmissionPolicy 'tags' denied request: no latest"}
	for _, test := range []struct {
		name string
		err  error
		want string
	}{
		{"no error", nil, ""},
		{"bad value", invalid(negative), "Malformed"},
		{"bad value that mentions a webhook", invalid(badValue("metadata.name", "admission webhook", "no spaces")), "Malformed"},
		{"wrong type", apierrors.NewBadRequest(`Pod in version "v1" cannot be handled as a Pod: json: cannot unmarshal`), "Malformed"},
		{"unknown field in a patch", invalid(badValue("patch", "{}", `strict decoding error: unknown field "a"`)), "Malformed"},
		{"other bad request", apierrors.NewBadRequest("the namespace does not match"), ""},
		{"admission policy", withStatus(422, metav1.StatusReasonInvalid, policy.Message, policy), ""},
		{"RBAC", forbidden(rbac), "Denied"},
		{"RBAC, wrapped", fmt.Errorf("create: %w", forbidden(rbac)), "Denied"},
		{"RBAC with a binding to no role", forbidden(rbac + `: RBAC: role "gone" not found`), "Denied"},
		{"quota", forbidden("exceeded quota: pods"), ""},
		{"quota, wrapped in RBAC's words", fmt.Errorf("we cannot make resource a: %w", forbidden("exceeded quota: pods")), ""},
		{"namespace", apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "shop"), "MissingNamespace MissingReference"},
		{"role", apierrors.NewNotFound(schema.GroupResource{Resource: "roles"}, "reader"), "MissingReference"},
		{"service account", forbidden(`error looking up service account shop/web: serviceaccount "web" not found`), "MissingReference"},
		{"priority class", forbidden("no PriorityClass with name high was found"), "MissingReference"},
		{"webhook that is down", apierrors.NewInternalError(errors.New("failed calling webhook")), "WebhookUnavailable"},
		{"webhook with side effects", apierrors.NewBadRequest(`admission webhook "a" does not support dry run`), "WebhookUnavailable"},
		{"webhook with no reason", fromWebhook(withStatus(http.StatusBadRequest, "", "no")), ""},
		{"webhook with causes", fromWebhook(invalid(negative)), ""},
		{"webhook in RBAC's words", fromWebhook(forbidden(rbac)), ""},
		{"network", errors.New("connection refused"), "Unanswered"},
		{"proxy", withStatus(http.StatusBadGateway, "", "bad gateway"), "Unanswered"},
		{"port taken", invalid(portTaken), "AlreadyAllocated Malformed"},
		{"port taken, and another fault", invalid(portTaken, negative), "Malformed"},
	} {
		var holding []string
		for name, holds := range predicates {
			if holds(test.err) {
				holding = append(holding, name)
			}
		}
		slices.Sort(holding)
		if got := strings.Join(holding, " "); got != test.want {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func TestDescribeLeavesOutTheEchoOfTheObject(t *testing.T) {
	for want, err := range map[string]error{
		"spec: field is immutable": invalid(badValue("spec", map[string]int{"a": 1}, "field is immutable")),
		"unknown field":            invalid(badValue("patch", strings.Repeat("x", 100), "unknown field")),
		"a: Invalid value: -1: too low; b: Forbidden: not so": invalid(badValue("a", -1, "too low"), badField("b", "not so")),
		`pods "web" is forbidden: exceeded quota`:             forbidden("exceeded quota"),
	} {
		if got := Describe(err); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
