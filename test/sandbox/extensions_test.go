package main

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// webhook takes a kind, a namespace, a clientConfig, and the value of the label "by" that it looks for.
const webhook = `
apiVersion: admissionregistration.k8s.io/v1
kind: %[1]sWebhookConfiguration
metadata: {name: %[2]s-%[4]s}
webhooks:
  - name: hook.example.org
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig: %[3]s
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[2]s}}
    objectSelector: {matchLabels: {by: %[4]s}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]
`

const serviceBackend = `{service: {namespace: default, name: absent}}`

// denyingBackend starts a webhook that refuses everything, and returns its clientConfig.
func denyingBackend(t *testing.T) string {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Result: &metav1.Status{Message: "not today"}}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return fmt.Sprintf(`{url: %q, caBundle: %q}`, server.URL, base64.StdEncoding.EncodeToString(authority))
}

func (u user) createLabelled(t *testing.T, by string) error {
	meta := metav1.ObjectMeta{GenerateName: "probe-", Labels: map[string]string{"by": by}}
	_, err := u.CoreV1().ConfigMaps(u.namespace).Create(t.Context(), &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
	return err
}

func (u user) awaitDenial(t *testing.T, by string) {
	t.Helper()
	eventually(t, func() error { return holds(fmt.Sprint(u.createLabelled(t, by)), "not today") })
}

func serviceWebhooksDoNotBlock(t *testing.T, u user) {
	for kind, marker := range map[string]string{"Validating": "first", "Mutating": "second"} {
		hook := u.apply(t, webhook, kind, u.namespace, serviceBackend, "service")
		// Configurations take effect in order, so once this one does, so has the other.
		u.apply(t, webhook, kind, u.namespace, denyingBackend(t), marker)
		u.awaitDenial(t, marker)
		must(t, u.createLabelled(t, "service"))

		live, err := hook.Get(t.Context(), hook.name, metav1.GetOptions{})
		must(t, errors.Join(err, holds(live, `"failurePolicy":"Fail"`, `"name":"absent"`)))
	}
}

func urlWebhooksAreCalled(t *testing.T, u user) {
	// It starts at a Service, to show that being skipped does not stick.
	u.apply(t, webhook, "Validating", u.namespace, serviceBackend, "url")
	u.apply(t, webhook, "Validating", u.namespace, denyingBackend(t), "url")
	u.awaitDenial(t, "url")
}

func aggregatedAPIsBreakNothing(t *testing.T, u user) {
	const api = `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.%[1]s.example.org}
spec:
  group: %[1]s.example.org
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {namespace: %[2]s, name: %[1]s}
`
	u.apply(t, deployment, "metrics", "metrics")
	u.apply(t, `{apiVersion: v1, kind: Service, metadata: {name: metrics}, spec: {selector: {app: metrics}, ports: [{port: 443}]}}`)
	u.apply(t, api, "metrics", u.namespace).await(t, `"status":"True"`)
	eventually(t, func() error {
		_, _, err := u.Discovery().ServerGroupsAndResources()
		return err
	})

	u.apply(t, api, "absent", u.namespace).await(t, "ServiceNotFound")
	doomed := u.apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: doomed}}`)
	u.namespace = doomed.name
	u.apply(t, deployment, "web", "web").await(t, `"availableReplicas":2`)
	doomed.remove(t)
	pods, err := u.CoreV1().Pods(u.namespace).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	if len(pods.Items) > 0 {
		t.Error("the namespace went before its pods")
	}
}
