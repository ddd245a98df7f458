package plan

import "github.com/keelson/keelson/pkg/internal/model"

// TrackedBy returns the Argo CD Application whose mark a live object carries, or "". The body
// is the object as its chart has it, if it has one.
func TrackedBy(ref model.Ref, body, live map[string]any) string {
	application, _ := argoApplication(&Object{Ref: ref, Body: body, Live: live})
	return application
}
