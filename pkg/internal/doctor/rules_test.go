package doctor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// now is the time of every snapshot in these tests.
var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func parseObject(t *testing.T, text string) map[string]any {
	t.Helper()
	var object map[string]any
	if err := yaml.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return object
}

// snapshotOf has one Application, whose fields replace those of a sound one, and an Argo CD that knows the cluster prod.
func snapshotOf(t *testing.T, fields string) *snapshot {
	t.Helper()
	object := parseObject(t, `
kind: Application
metadata: {name: shop, namespace: argocd, creationTimestamp: "2026-01-01T00:00:00Z"}
spec:
  source: {repoURL: "https://git.example/shop", targetRevision: main}
  destination: {name: prod}
  syncPolicy: {automated: {selfHeal: true}}
status:
  reconciledAt: "2026-01-01T11:59:00Z"
  sync: {status: Synced, revision: abc}
`)
	for path, value := range parseObject(t, fields) {
		object = diff.Fields(strings.Split(path, ".")...).Set(object, value)
	}
	a, err := newApplication(&unstructured.Unstructured{Object: object})
	if err != nil {
		t.Fatal(err)
	}
	s := &snapshot{
		Subject:      Subject{Cluster: &model.Cluster{Name: "devops"}},
		options:      Options{StuckAfter: 5 * time.Minute},
		now:          now,
		applications: []*application{a},
		configs:      []*config{{ref: model.Ref{Namespace: "argocd"}}},
		secretsSeen:  map[string]bool{"argocd": true},
		secrets: []*argoSecret{{
			ref: model.Ref{Namespace: "argocd"}, kind: "cluster",
			data: map[string]string{"name": "prod", "server": "https://prod.example/"},
		}},
	}
	s.findArgoCD(a)
	return s
}

func TestEachFaultOfAnApplicationIsFoundByOneRule(t *testing.T) {
	const differs = "status.sync.status: OutOfSync\nstatus.resources: [{kind: Service, name: web, status: OutOfSync}]\n"
	lastSync := func(fields string) string { return differs + "status.operationState: {" + fields + "}\n" }
	condition := func(kind, message string) string {
		return fmt.Sprintf("status.conditions: [{type: %s, message: %q}]\n", kind, message)
	}
	const neverReconciled = "status: {}\n"
	for _, c := range []struct{ name, fields, want string }{
		{"sound", "", ""},
		{"registered server", `spec.destination: {server: "https://prod.example"}`, ""},
		{"own cluster", "spec.destination: {name: in-cluster}", ""},
		{"unknown cluster", "spec.destination: {name: other}\n" + condition("InvalidSpecError", "no such cluster"), "app-destination"},
		{"name and server", "spec.destination: {name: prod, server: x}", "app-destination"},
		{"other invalid spec", condition("InvalidSpecError", "no such project"), "app-error"},
		{"never reconciled", neverReconciled, "app-never-reconciled"},
		{"just created", neverReconciled + `metadata.creationTimestamp: "2026-01-01T11:58:00Z"`, ""},
		{"paused", neverReconciled + `metadata.annotations: {argocd.argoproj.io/skip-reconcile: "true"}`, ""},
		{"stale", `status.reconciledAt: "2026-01-01T10:00:00Z"`, "app-stale"},
		{"repository refuses", condition("ComparisonError", "authentication required"), "app-repo-auth"},
		{"destination refuses", condition("ComparisonError", "Failed to load live state: Unauthorized"), "app-comparison-error"},
		{"about to be synced", differs, ""},
		{"manual sync", differs + "spec.syncPolicy: {}", "app-out-of-sync"},
		{"failed sync", lastSync("phase: Failed, syncResult: {revision: abc}"), "app-sync-failed"},
		{"failed sync of an older revision", lastSync("phase: Failed, syncResult: {revision: old}"), ""},
		{"failed dry run", lastSync("phase: Failed, operation: {sync: {dryRun: true}}"), ""},
		{"healed twice", lastSync("phase: Succeeded, operation: {sync: {autoHealAttemptsCount: 2}}"), ""},
		{"healed three times", lastSync("phase: Succeeded, operation: {sync: {autoHealAttemptsCount: 3}}"), "app-sync-loop"},
		{"being deleted", `metadata.deletionTimestamp: "2026-01-01T11:59:00Z"`, ""},
		{"stuck deleting", `metadata.deletionTimestamp: "2026-01-01T11:00:00Z"`, "app-stuck-deleting"},
		{"follows HEAD", "spec.source.targetRevision: HEAD", "app-head-revision"},
		{"chart without a version", "spec.source: {chart: web}", ""},
		{"prunes", "spec.syncPolicy.automated.prune: true", "app-selfheal-prune"},
		{"prunes on request", "spec.syncPolicy.automated.prune: true\nspec.syncPolicy.syncOptions: [Prune=confirm]", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := snapshotOf(t, c.fields)
			var fired []string
			rules := slices.Concat(applicationErrorRules(), applicationStuckRules(), applicationSyncRules(), applicationRiskRules())
			for _, rule := range rules {
				if len(rule.check(s)) > 0 {
					fired = append(fired, rule.ID)
				}
			}
			if got := strings.Join(fired, " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestFaultsOfSecrets(t *testing.T) {
	repository := func(kind, key, value string) string {
		data := map[string]string{"url": "https://git.example/shop"}
		data[key] = value
		return strings.Join(repositoryFaults(&argoSecret{kind: kind, data: data}), "; ")
	}
	for _, c := range []struct{ name, got, want string }{
		{"bare host", serverFault("prod.example:6443"), ""},
		{"ARN", serverFault("arn:aws:eks:eu-west-1:123456789012:cluster/prod"), ""},
		{"no server", serverFault(""), "is missing"},
		{"line break", serverFault("https://prod.example\n"), "line break"},
		{"other scheme", serverFault("ftp://prod.example"), "neither"},
		{"sound config", configFault(`{"bearerToken": "hunter2"}`), ""},
		{"YAML", configFault("bearerToken: hunter2"), "not JSON"},
		{"encoded twice", configFault(`"{\"bearerToken\": \"hunter2\"}"`), "encodes it twice"},
		{"wrong type", configFault(`{"tlsClientConfig": {"insecure": "hunter2"}}`), "tlsClientConfig.insecure"},
		{"bad base64", configFault(`{"tlsClientConfig": {"keyData": "hunter2"}}`), "not base64"},
		{"bad boolean", repository("repository", "insecure", "hunter2"), "true or false"},
		{"key that a template does not read", repository("repo-creds", "insecure", "hunter2"), ""},
		{"key on one line", repository("repository", "sshPrivateKey", "hunter2"), "PEM"},
	} {
		if (c.got == "") != (c.want == "") || !strings.Contains(c.got, c.want) || strings.Contains(c.got, "hunter2") {
			t.Errorf("%s: got %q, want %q and none of the data", c.name, c.got, c.want)
		}
	}
}

func TestOnlyARecentHarmlessTroubleIsSettling(t *testing.T) {
	s := &snapshot{now: now, options: Options{StuckAfter: 5 * time.Minute}}
	for _, c := range []struct {
		status  health.Status
		trouble gate.Trouble
		age     time.Duration
		want    bool
	}{
		{health.Progressing, gate.NotReady, time.Minute, true},
		{health.Progressing, gate.NotReady, -time.Hour, true}, // the server's clock is ahead
		{health.Progressing, gate.NotReady, 5 * time.Minute, false},
		{health.Progressing, gate.ImagePull, 0, false},
		{health.Progressing, gate.CrashLoop, 0, false},
		{health.Degraded, "", 0, false},
	} {
		o := &object{failing: true, trouble: c.trouble, since: now.Add(-c.age)}
		o.verdict.Status = c.status
		if got := s.settling(o); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestLikelyIgnoreNamesWhatOthersWrite(t *testing.T) {
	for _, c := range []struct{ manager, owned, want string }{
		{"hpa", `{"f:spec": {"f:replicas": {}}}`, `jsonPointers: ["/spec/replicas"]`},
		{"injector", `{"f:data": {".": {}, "f:a/b": {}}}`, `jsonPointers: ["/data/a~1b"]`},
		{"injector", `{"f:spec": {"f:ports": {'k:{"port":80}': {}}}}`, `managedFieldsManagers: ["injector"]`},
		{"controller", `{"f:status": {"f:ready": {}}}`, ""},
		{"argocd-controller", `{"f:spec": {"f:replicas": {}}}`, ""},
	} {
		live := parseObject(t, fmt.Sprintf("metadata: {managedFields: [{manager: %s, fieldsV1: %s}]}", c.manager, c.owned))
		if got, _ := likelyIgnore(&resource{Kind: "Deployment", live: live}); got != c.want {
			t.Errorf("%s owns %s: got %q, want %q", c.manager, c.owned, got, c.want)
		}
	}
}

func TestMaskerHidesCredentialsByTheirForm(t *testing.T) {
	m := &masker{known: redact.New(), learnt: redact.New()}
	for text, want := range map[string]string{
		"https://bob:hunter2@git.example/x":     "https://MASK@git.example/x",
		"ssh://git@git.example/x":               "ssh://git@git.example/x",
		"oci://registry.example/x@sha256:abc":   "oci://registry.example/x@sha256:abc",
		"helm template --set db.pass=hunter2 .": "helm template --set db.pass=MASK .",
		"Authorization: Bearer hunter2":         "Authorization: Bearer MASK",
		"the bearer token has expired":          "the bearer token has expired",
	} {
		if got := strings.ReplaceAll(m.text(text), redact.Mask, "MASK"); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}
