package cluster

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func causes(err error) []metav1.StatusCause {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		return status.ErrStatus.Details.Causes
	}
	return nil
}

// echo matches a rejected value that is long or structured: the server repeats whole objects.
var echo = regexp.MustCompile(`(?s)Invalid value: (?:"(?:[^"\\]|\\.){100,}"|[\w.*\[\] ]*[{\[].*[}\]]): `)

// Describe spells a refused write without the server's echo of the object.
func Describe(err error) string {
	var parts []string
	for _, cause := range causes(err) {
		message := echo.ReplaceAllString(cause.Message, "")
		if cause.Field != "" && cause.Field != "patch" && cause.Field != "<nil>" {
			message = cause.Field + ": " + message
		}
		parts = append(parts, message)
	}
	if !apierrors.IsInvalid(err) || len(parts) == 0 {
		return echo.ReplaceAllString(err.Error(), "")
	}
	return strings.Join(parts, "; ")
}

var immutable = regexp.MustCompile(`(?i)immutable|may not change|cannot change|updates to .* (are|is) forbidden|may not be (changed|updated)|cannot be (changed|modified)`)

// ImmutableFields returns the fields that an update was refused for, if that is all that is
// wrong with it. Any other fault would be there after a replace too.
func ImmutableFields(err error) (fields []string) {
	if !apierrors.IsInvalid(err) {
		return nil
	}
	for _, cause := range causes(err) {
		switch message := echo.ReplaceAllString(cause.Message, ""); {
		case immutable.MatchString(message) && cause.Field != "":
			fields = append(fields, cause.Field)
		case cause.Field == "spec.template.metadata.labels": // follows from an immutable selector
		default:
			return nil
		}
	}
	return slices.Compact(fields)
}

// Malformed reports whether the server rejected an object for its own content, which does
// not depend on its namespace or on what else is installed.
func Malformed(err error) bool {
	if apierrors.IsBadRequest(err) {
		return strings.Contains(err.Error(), "cannot be handled as") || strings.Contains(err.Error(), "strict decoding error")
	}
	return apierrors.IsInvalid(err) && !strings.Contains(err.Error(), "admission webhook") &&
		slices.ContainsFunc(causes(err), func(c metav1.StatusCause) bool { return c.Field != "" })
}

// Denied reports whether RBAC refused the request, rather than an admission rule.
func Denied(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot ") && strings.Contains(err.Error(), " resource ")
}

// MissingNamespace reports whether a create failed for want of its namespace.
func MissingNamespace(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces"
}

// MissingReference reports whether a write failed because the object refers to something that
// does not exist, such as a service account or a priority class.
func MissingReference(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && mentions(err, "not found", "no PriorityClass")
}

// WebhookUnavailable reports whether a dry run failed because an admission webhook could not be asked.
func WebhookUnavailable(err error) bool {
	return apierrors.IsInternalError(err) || mentions(err, "does not support dry run")
}

// Unanswered reports whether a request failed with no verdict on the object from the server or a webhook.
func Unanswered(err error) bool {
	return err != nil && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown && !mentions(err, "denied the request")
}

// AlreadyAllocated reports whether a Service was refused because its address or node port is taken.
func AlreadyAllocated(err error) bool {
	return mentions(err, "already allocated")
}

func mentions(err error, phrases ...string) bool {
	return err != nil && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}
