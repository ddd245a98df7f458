package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
)

// outOfSyncAfter is the status of an Application that is still out of sync after its last sync.
func outOfSyncAfter(phase, revision string, attempts int) string {
	return fmt.Sprintf(`status: {sync: {status: OutOfSync},
          resources: [{group: apps, version: v1, kind: Deployment, namespace: $NS, name: looping, status: OutOfSync}],
          operationState: {phase: %s, message: one or more objects failed, operation: {sync: {autoHealAttemptsCount: %d}},
            syncResult: {revision: %s, resources: [
              {kind: Job, namespace: $NS, name: migrate, hookPhase: Failed, message: backoff limit reached}]}}}`, phase, attempts, revision)
}

func doctorApplications(s *story) {
	k := s.alpha()
	s.ok("apply")
	k.create(argoSettings(""),
		`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: careless}, spec: {}}`,
		`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: overruled},
          spec: {syncPolicy: {preserveResourcesOnDeletion: true},
            template: {metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}}}}`)
	k.create(argoSecret("frozen", "cluster", `name: frozen, server: "https://frozen.example.org"`))
	k.edit("Secret/frozen", `metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "true"}}`)
	k.as("argocd-controller").create(deployment("looping", 1, "image: web"))
	k.as("autoscaler").edit("Deployment/looping", "spec: {replicas: 2}")

	condition := func(kind, message string) string {
		return fmt.Sprintf("status: {conditions: [{type: %s, message: %q}]}", kind, message)
	}
	const ignores = "ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]"
	want := []string{"appset-deletes-resources ApplicationSet $NS/careless", "appset-deletes-resources ApplicationSet $NS/overruled",
		"object-tracked-by-argocd ConfigMap $NS/settings"}
	// An Application with no rule looks similar, but must give no finding.
	want = append(want, k.applications(map[string]string{
		"app-never-reconciled new": "status: null",
		" paused":                  `status: null, metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "true"}}`,
		"app-stale forgotten":      `status: {reconciledAt: "2020-01-01T00:00:00Z"}`,
		"app-out-of-sync manual":   "spec: {syncPolicy: null}, status: {sync: {status: OutOfSync}}",
		"app-out-of-sync disabled": "spec: {syncPolicy: {automated: {enabled: false}}}, status: {sync: {status: OutOfSync}}",
		"app-out-of-sync leftover": "status: {sync: {status: OutOfSync}, " +
			"resources: [{version: v1, kind: Secret, namespace: $NS, name: old, status: OutOfSync, requiresPruning: true}]}",
		"app-out-of-sync edited": outOfSyncAfter("Succeeded", "abc123", 0) + ", spec: {syncPolicy: {automated: {selfHeal: false}}}",
		" new-commit":            outOfSyncAfter("Succeeded", "older", 0) + ", spec: {syncPolicy: {automated: {selfHeal: false}}}",
		" stale-on-frozen":       `status: {reconciledAt: "2020-01-01T00:00:00Z"}, spec: {destination: {server: null, name: frozen}}`,
		" new-on-frozen":         "status: null, spec: {destination: {server: null, name: frozen}}",
		" about-to-sync":         "status: {sync: {status: OutOfSync}}",

		"app-repo-auth refused": condition("ComparisonError",
			"Failed to load target state: failed to list refs: authentication required"),
		"app-comparison-error path":    condition("ComparisonError", "Failed to load target state: deploy: app path does not exist"),
		"app-comparison-error cluster": condition("ComparisonError", "Failed to load live state: Unauthorized"),
		"app-comparison-error down": `status: {conditions: [{type: UnknownError, message: no route to host},
          {type: ComparisonError, message: "Failed to load live state: no route to host"}]}`,
		"app-error project":             condition("InvalidSpecError", "the repository is not permitted in project default"),
		"app-shared-resource contested": condition("SharedResourceWarning", "ConfigMap/shared is part of applications a and b"),

		"app-sync-failed failed": outOfSyncAfter("Failed", "abc123", 0),
		" fixed-since":           outOfSyncAfter("Failed", "older", 0),
		" tried-again":           outOfSyncAfter("Failed", "abc123", 0) + ", operation: {sync: {}}",
		"app-sync-loop loop":     outOfSyncAfter("Succeeded", "abc123", 7),
		" healed-once":           outOfSyncAfter("Succeeded", "abc123", 1),
		"app-sync-loop by-history": strings.Replace(outOfSyncAfter("Succeeded", "abc123", 0), "{",
			"{history: ["+strings.Repeat(`{revision: abc123, deployedAt: "2020-01-01T00:00:00Z"}, `, 3)+"], ", 1),

		"app-ignore-unrespected ignoring": "spec: {" + ignores + "}",
		" respecting":                     "spec: {" + ignores + ", syncPolicy: {syncOptions: [RespectIgnoreDifferences=true]}}",
		"app-stuck-deleting doomed": condition("DeletionError", "the cluster is gone") +
			", metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}",
		"app-head-revision head": `spec: {source: null, sources: [{repoURL: "https://git.example.org/a", targetRevision: v1}, ` +
			`{repoURL: "https://git.example.org/b"}]}`,
		"app-selfheal-prune eager": "spec: {syncPolicy: {automated: {prune: true}}}",
		" second-owner":            "status: {resources: [{version: v1, kind: ConfigMap, namespace: $NS, name: settings}]}",
	})...)
	k.delete(argoApp + "doomed")

	d := s.doctor("--stuck-after", "0").findsAbout("$NS/", want...)
	d.says("app-out-of-sync", "only pruning is left", "Secret $NS/old has left the source")
	d.says("app-out-of-sync", "selfHeal is off", "Deployment $NS/looping differs")
	d.says("app-repo-auth", "https://git.example.org/refused.git")
	d.says("app-sync-failed", "revision abc123", "Job $NS/migrate: backoff limit reached", "argocd app sync $NS/failed")
	d.says("app-sync-loop", "synced 7 times", "autoscaler writes /spec/replicas",
		`- {group: "apps", kind: Deployment, name: "looping", jsonPointers: ["/spec/replicas"]}`)
	d.says("app-stuck-deleting", "resources-finalizer.argocd.argoproj.io", "the cluster is gone")
	d.says("object-tracked-by-argocd", "Application $NS/second-owner lists it")
	s.doctor("--stuck-after", "24h").findsAbout("$NS/new")
}

func doctorCredentials(s *story) {
	k := s.alpha()
	// Each credential has PLANTED in it, so one search finds any of them.
	k.create(argoSettings(""),
		argoSecret("cut", "cluster",
			`server: "https://admin:PLANTED-a@x.example.org y", config: '{"bearerToken": "PLANTED-b", "tlsClientConfig": '`),
		argoSecret("yaml", "cluster", `server: PLANTED c, config: "password: PLANTED-d"`),
		argoSecret("typed", "cluster", `server: "https://y.example.org", config: '{"tlsClientConfig": {"insecure": "PLANTED-e"}}'`),
		argoSecret("repo", "repository",
			`url: "https://git.example.org/a", password: PLANTED-f, type: PLANTED-g, enableOCI: PLANTED-h, sshPrivateKey: PLANTED-i`))
	messages := []string{
		"authentication required: https://ci:PLANTED-j@git.example.org/a.git",
		"the server answered PLANTED-b, PLANTED-d, PLANTED-f and PLANTED-j",
		"get https://PLANTED-k@git.example.org and https://ci:PL@NTED/PLANTED-l@git.example.org failed",
		"get https://charts.example.org/index.yaml?access_token=PLANTED-m failed",
		"`helm template . --set db.pass=PLANTED-n --password PLANTED-o` failed",
		"Authorization: Bearer PLANTED-p; the token ghp_PLANTEDqqqqqqqq was revoked",
		`cannot patch {"data":{"key":"PLANTED-r"}} or {\"password\":\"PLANTED s\"}`,
		"-----BEGIN OPENSSH PRIVATE KEY-----\nPLANTED-t\n-----END OPENSSH PRIVATE KEY-----",
		strings.Repeat("long ", 58) + "PLANTED-f" + strings.Repeat(" long", 100),
		"failed to get token: connection refused by oci://registry.example.org/a@sha256:abc \x1b[2J\n::error::```",
	}
	for i, message := range messages {
		quoted, err := json.Marshal(message)
		s.check(err)
		k.application(fmt.Sprint("leak-", i), fmt.Sprintf(`spec: {source: {repoURL: "https://ci:PLANTED-j@git.example.org/a.git"}},
          status: {conditions: [{type: ComparisonError, message: %s}]}`, quoted))
	}
	k.application("address", `spec: {destination: {server: "https://admin:PLANTED-u@z.example.org"}}, `+owning("any"))

	for _, format := range []string{"text", "json", "markdown"} {
		s.fails("doctor", "--full", "--debug", "--output", format).lacks("PLANTED", "NTED", "\x1b", " ::error::").
			has("Secret $NS/cut", "https://(hidden)@git.example.org/a.git",
				"failed to get token: connection refused by oci://registry.example.org/a@sha256:abc")
	}
	s.fails("doctor", "--full", "--output", "markdown").has("````text")
}

func doctorManyFindings(s *story) {
	k := s.alpha()
	k.create(argoSettings(""))
	k.bucket("shared", "False", "")
	// There are enough Applications to need a second page, and for doctor to list their resources.
	const count = 260
	for i := range count {
		k.application(fmt.Sprintf("team-%03d", i), `spec: {source: {repoURL: "https://git.example.org/mono.git"}}, `+owning("shared"))
	}
	k.application("annotated",
		`spec: {source: {repoURL: "https://git.example.org/mono"}}, `+
			`metadata: {annotations: {argocd.argoproj.io/manifest-generate-paths: "."}}`)

	d := s.doctor().findsAbout("$NS/annotated").
		findsAbout("$NS/team-259", "app-generate-paths Application $NS/team-259", "false-green Application $NS/team-259")
	d.says("app-generate-paths", "260 Applications use https://git.example.org/mono.git")
	for _, format := range []string{"text", "markdown"} {
		folded := s.fails("doctor", "--output", format).has("and 252 more; --full names them all").lacks("$NS/team-259")
		s.equal(strings.Count(folded.stdout, "260 Applications use"), 1)
	}
	s.fails("doctor", "--full").has("$NS/team-259")
}
