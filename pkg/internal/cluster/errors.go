package cluster

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The functions in this file tell the API server's refusals apart. They go by the typed parts of a status first:
// its reason, its code, and the type and field of each cause. They read English only where two refusals agree in all
// of those, and each then links to the source of the wording.

// statusOf returns the server's answer in an error, or an empty status if there was no answer.
func statusOf(err error) metav1.Status {
	if answer, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return answer.ErrStatus
	}
	return metav1.Status{}
}

func causes(err error) []metav1.StatusCause {
	if details := statusOf(err).Details; details != nil {
		return details.Causes
	}
	return nil
}

// says reports whether the server's own message has the phrase. Text that a caller has wrapped around it does not count.
func says(err error, phrase string) bool { return strings.Contains(statusOf(err).Message, phrase) }

// namesField reports whether a cause is about one field of the object. The server writes "patch" for
// a patched object that it cannot decode, and "<nil>" for a rule about a custom resource as a whole.
func namesField(cause metav1.StatusCause) bool {
	return cause.Field != "" && cause.Field != "patch" && cause.Field != "<nil>"
}

// deniedByWebhook must read the text. A webhook chooses its own reason, code and causes, and the server only
// adds to the message:
// https://github.com/kubernetes/apiserver/blob/v0.37.1/pkg/admission/plugin/webhook/errors/statuserror.go
func deniedByWebhook(err error) bool {
	return says(err, "admission webhook ") && says(err, " denied the request")
}

// echo matches a rejected value that is long or structured: the server repeats whole objects.
var echo = regexp.MustCompile(`(?s)Invalid value: (?:"(?:[^"\\]|\\.){100,}"|[\w.*\[\] ]*[{\[].*[}\]]): `)

// Describe returns the message of a refused write, without the server's echo of the object.
func Describe(err error) string {
	var parts []string
	for _, cause := range causes(err) {
		message := echo.ReplaceAllString(cause.Message, "")
		if namesField(cause) {
			message = cause.Field + ": " + message
		}
		parts = append(parts, message)
	}
	if !apierrors.IsInvalid(err) || len(parts) == 0 {
		return echo.ReplaceAllString(err.Error(), "")
	}
	return strings.Join(parts, "; ")
}

// ImmutableFields returns the fields that an update was refused for, if their being immutable is all that is wrong with it.
// The caller goes on to delete the object and create it again, so any cause that is not understood makes the result nil.
func ImmutableFields(err error) (fields []string) {
	if !apierrors.IsInvalid(err) {
		return nil
	}
	for _, cause := range causes(err) {
		switch {
		case isImmutable(cause):
			fields = append(fields, cause.Field)
		case !isSelectorMismatch(cause):
			return nil
		}
	}
	return slices.Compact(fields)
}

var (
	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// Each wording has several words, so that the name of a field cannot match.
	immutableWording = regexp.MustCompile(`(?i)\b(` + strings.Join([]string{
		`(is|are) immutable`,
		`immutable (field|once|after)`,
		`(may not|cannot) change`,
		`may not be (changed|updated)`,
		`cannot be (changed|modified)`,
		`updates to .* (is|are) forbidden`,
	}, "|") + `)`)
)

// isImmutable must read the text, because no type of cause means "immutable". The server reports such a field
// as invalid or as forbidden, as it does many other faults. Quoted text is the user's own value, and is left out.
// The usual wording is FieldImmutableErrorMsg, and some kinds have their own:
// https://github.com/kubernetes/apimachinery/blob/v0.37.1/pkg/api/validation/objectmeta.go
// https://github.com/kubernetes/kubernetes/blob/master/pkg/apis/core/validation/validation.go
func isImmutable(cause metav1.StatusCause) bool {
	possible := cause.Type == metav1.CauseTypeFieldValueInvalid || cause.Type == metav1.CauseTypeForbidden
	return possible && namesField(cause) && immutableWording.MatchString(quoted.ReplaceAllString(cause.Message, `""`))
}

// isSelectorMismatch recognises a fault that can follow from a change to an immutable selector.
// A malformed label has the same type and field, so only the text tells them apart:
// https://github.com/kubernetes/kubernetes/blob/master/pkg/apis/apps/validation/validation.go
func isSelectorMismatch(cause metav1.StatusCause) bool {
	return cause.Type == metav1.CauseTypeFieldValueInvalid &&
		cause.Field == "spec.template.metadata.labels" &&
		strings.HasSuffix(cause.Message, "`selector` does not match template `labels`")
}

// Malformed reports whether the server rejected an object for its own content, which does
// not depend on its namespace or on what else is installed.
func Malformed(err error) bool {
	switch {
	case deniedByWebhook(err):
		return false
	case apierrors.IsBadRequest(err):
		// A bad request has no causes, so only the text says that the object could not be decoded:
		// https://github.com/kubernetes/apiserver/blob/v0.37.1/pkg/endpoints/handlers/rest.go
		return says(err, "cannot be handled as") || says(err, "strict decoding error")
	default:
		// An admission policy also answers Invalid, but its cause has no field.
		hasField := func(cause metav1.StatusCause) bool { return cause.Field != "" }
		return apierrors.IsInvalid(err) && slices.ContainsFunc(causes(err), hasField)
	}
}

// authorizerWording is from forbiddenMessage:
// https://github.com/kubernetes/apiserver/blob/v0.37.1/pkg/endpoints/handlers/responsewriters/errors.go
var authorizerWording = regexp.MustCompile(` cannot \w+ resource `)

// Denied reports whether RBAC refused the request, rather than an admission rule.
// A quota or Pod Security gives the same reason, code and details, so only the text tells them apart.
func Denied(err error) bool {
	return apierrors.IsForbidden(err) && !deniedByWebhook(err) && authorizerWording.MatchString(statusOf(err).Message)
}

// MissingNamespace reports whether a create failed because its namespace does not exist.
func MissingNamespace(err error) bool {
	details := statusOf(err).Details
	return apierrors.IsNotFound(err) && details != nil && details.Kind == "namespaces"
}

// MissingReference reports whether a write failed because the object refers to something that
// does not exist, such as a service account or a priority class.
func MissingReference(err error) bool {
	if apierrors.IsForbidden(err) && !Denied(err) {
		// Admission plugins turn their own NotFound into Forbidden, and keep only its text:
		// https://github.com/kubernetes/kubernetes/blob/master/plugin/pkg/admission/serviceaccount/admission.go
		// https://github.com/kubernetes/kubernetes/blob/master/plugin/pkg/admission/priority/admission.go
		return says(err, "not found") || says(err, "no PriorityClass")
	}
	return apierrors.IsNotFound(err)
}

// WebhookUnavailable reports whether a dry run failed because an admission webhook could not be asked.
// One that is down gives an internal error. One with side effects gives a bad request, which has only text:
// https://github.com/kubernetes/apiserver/blob/v0.37.1/pkg/admission/plugin/webhook/errors/statuserror.go
func WebhookUnavailable(err error) bool {
	return apierrors.IsInternalError(err) || apierrors.IsBadRequest(err) && says(err, "does not support dry run")
}

// Unanswered reports whether a request failed with no verdict on the object from the server or a webhook.
func Unanswered(err error) bool {
	return err != nil && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown && !deniedByWebhook(err)
}

// AlreadyAllocated reports whether a Service was refused only because its address or node port is taken.
// One that is out of range has the same type and field, so only the text tells them apart:
// https://github.com/kubernetes/kubernetes/blob/master/pkg/registry/core/service/portallocator/allocator.go
func AlreadyAllocated(err error) bool {
	all := causes(err)
	isOtherFault := func(cause metav1.StatusCause) bool { return !strings.HasSuffix(cause.Message, "already allocated") }
	return len(all) > 0 && !slices.ContainsFunc(all, isOtherFault)
}
