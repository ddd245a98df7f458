package e2e

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const longAgo = "2020-01-01T00:00:00Z"

func justNow() string { return time.Now().UTC().Format(time.RFC3339) }

// listed spells an object as status.resources and a sync's result do.
func listed(group, kind, name, more string) string {
	return fmt.Sprintf("{group: %q, version: v1, kind: %s, namespace: $NS, name: %s, %s}", group, kind, name, more)
}

// Argo CD gives a live hook no status, and says that it requires pruning.
func listedHook(name string) string {
	return listed("batch", "Job", name, "hook: true, requiresPruning: true")
}

// syncing is an Application with a sync under way. The argument state has more fields of its operationState.
func syncing(began, message, state, resource, task string) string {
	return fmt.Sprintf(`operation: {sync: {}}, status: {sync: {status: OutOfSync}, health: {status: Missing}, resources: [%s],
      operationState: {phase: Running, startedAt: %q, message: %q, syncResult: {revision: abc123, resources: [%s]}, %s}}`,
		resource, began, message, task, state)
}

func awaitingHook(began, name string) string {
	return syncing(began, "waiting for completion of hook batch/Job/"+name, "", listedHook(name),
		listed("batch", "Job", name, "status: Synced, hookType: PreSync, hookPhase: Running"))
}

func retrying(began string, count int, retry string) string {
	return syncing(began, fmt.Sprintf("one or more objects failed to apply. Retrying attempt #%d at 3:04PM.", count),
		fmt.Sprintf("finishedAt: %q, retryCount: %d, operation: {retry: {%s}}", justNow(), count, retry),
		listed("", "Service", "web", "status: OutOfSync"),
		listed("", "Service", "web", "status: SyncFailed, hookPhase: Failed, message: its port is invalid"))
}

// hold deletes an object that a finalizer keeps.
func (k *kube) hold(name string) {
	k.t.Helper()
	k.edit(name, "metadata: {finalizers: [example.org/keep]}")
	k.delete(name)
}

// applications creates one for each key, which is the rules that must fire and then its name. It returns those findings.
func (k *kube) applications(patches map[string]string) (want []string) {
	k.t.Helper()
	for key, patch := range patches {
		words := strings.Fields(key)
		name := words[len(words)-1]
		k.application(name, patch)
		for _, id := range words[:len(words)-1] {
			want = append(want, id+" Application $NS/"+name)
		}
	}
	return want
}

func doctorStuckSyncs(s *story) {
	k, remote := s.alpha(), s.on("beta")
	k.create(argoSettings(""), argoSecret("spoke", "cluster", fmt.Sprintf("name: spoke, server: %q", remote.config.Host)),
		job("slow", "never-ready"), deployment("first", 1, "image: never-ready"), configMap("pruned", "a: b"), job("former", "done"),
		strings.Replace(job("refused", "any"), "restartPolicy:", "serviceAccountName: absent\n      restartPolicy:", 1))
	remote.create(job("unpulled", "fail-pull"))
	k.hold("ConfigMap/pruned")
	k.hold("Job/former")
	leftover := listed("", "ConfigMap", "pruned", "status: OutOfSync, requiresPruning: true")

	want := k.applications(map[string]string{
		"app-sync-stuck endless":   retrying(justNow(), 3, "limit: -1"),
		"app-sync-stuck refreshed": retrying(longAgo, 9, "limit: -1, refresh: true"),
		"app-sync-stuck patient":   retrying(longAgo, 40, "limit: 100"),
		"retried-once":             retrying(justNow(), 1, "limit: -1"),
		"soon-over":                retrying(justNow(), 4, "limit: 5"),
		"app-sync-stuck unpulled":  awaitingHook(justNow(), "unpulled") + ", spec: {destination: {server: null, name: spoke}}",
		"app-sync-stuck refused":   awaitingHook(longAgo, "refused"),
		"migrating":                awaitingHook(justNow(), "slow"),
		"paused": awaitingHook(longAgo, "slow") +
			`, metadata: {annotations: {argocd.argoproj.io/skip-reconcile: "true"}}`,
		"app-sync-stuck abandoned": strings.Replace(awaitingHook(longAgo, "slow"), "operation: {sync: {}}, ", "", 1),
		"app-sync-stuck ending":    strings.Replace(awaitingHook(longAgo, "slow"), "phase: Running", "phase: Terminating", 1),
		"closed-window":            syncing(longAgo, "Sync operation blocked by sync window", "", "", ""),
		"app-sync-stuck confirm":   syncing(longAgo, "waiting for pruning confirmation of /ConfigMap/data", "", "", ""),
		"app-sync-stuck old-hook":  syncing(longAgo, "waiting for deletion of hook batch/Job/former", "", listedHook("former"), ""),
		"app-sync-stuck pruning": syncing(longAgo, "waiting for deletion of /ConfigMap/pruned", "", leftover,
			listed("", "ConfigMap", "pruned", "status: Pruned, hookPhase: Succeeded")),
		"app-sync-stuck wave": syncing(longAgo, "waiting for healthy state of apps/Deployment/first", "",
			listed("apps", "Deployment", "first", "status: Synced"),
			listed("apps", "Deployment", "first", "status: Synced, hookPhase: Running")),
	})
	s.eventually(func() bool {
		out := s.doctor().stdout
		return strings.Contains(out, "ImagePullBackOff") && strings.Contains(out, "FailedCreate") && strings.Contains(out, "pod first-")
	}, "the pods to fail")

	d := s.doctor().findsAbout("$NS/", want...)
	d.has("how the sync of Application $NS/closed-window ends")
	d.says("app-sync-stuck", "$NS/endless", "retry 3, and its retries have no limit", "Service $NS/web: its port is invalid",
		"argocd app terminate-op $NS/endless", "give spec.syncPolicy.retry a limit")
	d.says("app-sync-stuck", "$NS/refreshed", "each attempt takes the newest revision")
	d.says("app-sync-stuck", "$NS/patient", "retry 40 of 100")
	d.says("app-sync-stuck", "the hook Job $NS/unpulled on beta", "ImagePullBackOff", "--context beta -n $NS describe job.batch/unpulled")
	d.says("app-sync-stuck", "the hook Job $NS/refused", `serviceaccount "absent" not found`)
	d.says("app-sync-stuck", "neither finishes it nor starts another", "argocd app sync $NS/abandoned")
	d.says("app-sync-stuck", "$NS/ending", "is Terminating", "application controller")
	d.says("app-sync-stuck", "argocd app confirm-deletion $NS/confirm")
	d.says("app-sync-stuck", "Job $NS/former on alpha is being deleted: it waits for the finalizer example.org/keep")
	d.says("app-sync-stuck", "ConfigMap $NS/pruned on alpha is being deleted", "patch configmap/pruned")
	d.says("app-sync-stuck", "it waits for Deployment $NS/first on alpha, which is Progressing", "not ready")
}

func doctorStuckDeletions(s *story) {
	k, remote := s.alpha(), s.on("beta")
	k.create(argoSettings(""), argoSecret("spoke", "cluster", fmt.Sprintf("name: spoke, server: %q", remote.config.Host)),
		argoSecret("far", "cluster", `name: far, server: "https://far.example.org"`),
		configMap("next", "a: b"), job("owner", "never-ready"), job("backup", "never-ready"))
	k.edit("Job/backup", "metadata: {annotations: {argocd.argoproj.io/hook: PreDelete}}")
	remote.create(configMap("held", "a: b"))
	remote.hold("ConfigMap/held")
	s.eventually(func() bool { return k.podOf("owner") != "" }, "the Job's pod")
	pod := k.podOf("owner")
	k.edit(pod, "metadata: {finalizers: [example.org/keep]}")
	client, name := k.resource("Job/owner")
	s.check(client.Delete(s.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
	s.eventually(func() bool { return k.get(pod).GetDeletionTimestamp() != nil }, "the pod's deletion to begin")

	const cascade = "resources-finalizer.argocd.argoproj.io"
	deleting := func(finalizer string, resources ...string) string {
		return fmt.Sprintf("metadata: {finalizers: [%s]}, status: {resources: [%s]}", finalizer, strings.Join(resources, ", "))
	}
	held, gone := listed("", "ConfigMap", "held", "status: Synced"), listed("", "ConfigMap", "gone", "status: OutOfSync")
	child := strings.Replace(listed("argoproj.io", "Application", "remote", "status: Synced"), "v1", "v1alpha1", 1)
	want := k.applications(map[string]string{
		"app-stuck-deleting remote": deleting(cascade+"/background", gone, held) + ", spec: {destination: {server: null, name: spoke}}",
		"app-stuck-deleting far":    deleting(cascade, gone, held) + ", spec: {destination: {server: null, name: far}}",
		"app-stuck-deleting parent": deleting(cascade, child),
		"app-stuck-deleting pods":   deleting(cascade+"/foreground", listed("batch", "Job", "owner", "status: Synced")),
		"app-stuck-deleting hook":   deleting(cascade+", pre-delete-finalizer.argocd.argoproj.io", listedHook("backup")),
		"app-stuck-deleting confirm": deleting(cascade,
			listed("", "ConfigMap", "next", "status: Synced, requiresDeletionConfirmation: true")),
		"app-stuck-deleting idle":    deleting(cascade, gone, listed("", "ConfigMap", "next", "status: Synced")),
		"app-stuck-deleting foreign": deleting("example.org/audit"),
		"app-stuck-deleting busy":    deleting(cascade) + ", operation: {sync: {}}",
	})
	for _, finding := range want {
		k.delete(argoApp + finding[strings.LastIndex(finding, "/")+1:])
	}

	s.doctor("--stuck-after", "24h").findsAbout("$NS/")
	d := s.doctor("--stuck-after", "0").findsAbout("$NS/", want...).omits("$NS/gone")
	d.says("app-stuck-deleting", "ConfigMap $NS/held on beta is being deleted: it waits for the finalizer example.org/keep",
		"kubectl --context beta -n $NS patch configmap/held")
	d.says("app-stuck-deleting", "$NS/far", "ConfigMap $NS/held was still there when Argo CD last looked")
	d.says("app-stuck-deleting", "$NS/parent", "release what blocks the deletion of Application $NS/remote")
	d.says("app-stuck-deleting", "Job $NS/owner on alpha is being deleted", "patch "+strings.Replace(pod, "Pod", "pod", 1))
	d.says("app-stuck-deleting", "it waits for the hook Job $NS/backup on alpha")
	d.says("app-stuck-deleting", "ConfigMap $NS/next is deleted only after a confirmation", "argocd app confirm-deletion $NS/confirm")
	d.says("app-stuck-deleting", "$NS/idle", "ConfigMap $NS/next still exists", "application controller")
	d.says("app-stuck-deleting", "example.org/audit", "removes no finalizer but its own")
	d.says("app-stuck-deleting", "argocd app terminate-op $NS/busy")
}

func doctorPassedOver(s *story) {
	k := s.alpha()
	k.create(argoSettings(""), configMap("shared", "a: b"), configMap("taken", "a: b"),
		fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: rolling},
          spec: {strategy: {type: RollingSync}, syncPolicy: {preserveResourcesOnDeletion: true}},
          status: {applicationStatus: [
            {application: its-turn, status: Pending, step: "1", lastTransitionTime: %[1]q},
            {application: drifted, status: Healthy, step: "1", lastTransitionTime: %[1]q},
            {application: kept-waiting, status: Waiting, step: "2", lastTransitionTime: %[1]q},
            {application: next-in-line, status: Waiting, step: "2", lastTransitionTime: %[2]q}]}}`, longAgo, justNow()))
	k.edit("ConfigMap/taken", `metadata: {annotations: {argocd.argoproj.io/tracking-id: "team_other:/ConfigMap:$NS/taken"}}`)
	rolling := fmt.Sprintf(`metadata: {ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: rolling, uid: %s}]},
      spec: {syncPolicy: {automated: {enabled: false}}}, status: {sync: {status: OutOfSync}}`,
		k.get("ApplicationSet.argoproj.io/v1alpha1/rolling").GetUID())

	const paths = `, metadata: {annotations: {argocd.argoproj.io/manifest-generate-paths: "."}}`
	const noHealing = "syncPolicy: {automated: {selfHeal: false}}"
	const sources = `sources: [{repoURL: "https://git.example.org/a", targetRevision: main}, {chart: web, targetRevision: 1.0.0}]`
	twoSources := `spec: {source: null, ` + noHealing + `, ` + sources + `}, status: {sync: {status: OutOfSync, revisions: [new, 1.0.0]},
      operationState: {phase: Succeeded, syncResult: {revisions: [old, 1.0.0], source: {repoURL: ""}, ` + sources + `}}}` + paths
	healing := func(name, more string) string {
		return `status: {sync: {status: OutOfSync}, resources: [` + listed("", "ConfigMap", name, "status: OutOfSync") + `],
          operationState: {phase: Succeeded, operation: {sync: {autoHealAttemptsCount: 4}}, syncResult: {revision: abc123}}, ` + more + `}`
	}
	want := k.applications(map[string]string{
		"app-out-of-sync edited":      outOfSyncAfter("Succeeded", "older", 0) + ", spec: {" + noHealing + "}" + paths,
		"app-out-of-sync two-sources": twoSources,
		"chart-raised":                strings.Replace(twoSources, "1.0.0", "2.0.0", 1),
		"app-sync-failed failed":      outOfSyncAfter("Failed", "older", 0) + paths,
		"reverted":                    strings.Replace(outOfSyncAfter("Failed", "older", 0), "OutOfSync", "Synced", 2) + paths,
		"app-sync-loop loop":          outOfSyncAfter("Succeeded", "older", 5) + paths,

		"app-shared-resource warned": healing("shared",
			`conditions: [{type: SharedResourceWarning, message: "ConfigMap/shared is part of applications $NS/warned and other"}]`),
		"app-shared-resource unwarned": healing("taken", ""),

		"old-hook": "status: {sync: {status: OutOfSync}, resources: [" + listedHook("migrate") + "]}",
		"app-out-of-sync app-selfheal-prune kept": `spec: {syncPolicy: {automated: {prune: true}}}, status: {sync: {status: OutOfSync},
          resources: [` + listed("", "ConfigMap", "kept", "status: OutOfSync, requiresPruning: true") + `],
          operationState: {phase: Succeeded, syncResult: {revision: abc123,
            resources: [` + listed("", "ConfigMap", "kept", "status: PruneSkipped, message: ignored (no prune)") + `]}}}`,

		"its-turn": rolling, "next-in-line": rolling, "app-out-of-sync drifted": rolling, "app-out-of-sync kept-waiting": rolling,
	})

	d := s.doctor().findsAbout("$NS/", want...)
	d.says("app-out-of-sync", "$NS/edited", "selfHeal is off",
		"its revision is now abc123, but only a commit to its manifest-generate-paths")
	d.says("app-sync-failed", "revision older: one or more objects failed")
	d.says("app-sync-loop", "revision older was synced 5 times")
	d.says("app-shared-resource", "$NS/warned", "each undoes the other's sync: this one has synced the same revision 4 times")
	d.says("app-shared-resource", "ConfigMap $NS/taken carries the tracking mark of the Application team/other")
	d.says("app-out-of-sync", "the sync option Prune=false keeps it", "IgnoreExtraneous")
	d.says("app-out-of-sync", "$NS/drifted", "ApplicationSet $NS/rolling syncs it only for a new revision")
	d.says("app-out-of-sync", "$NS/kept-waiting", "waiting in step 2", "the Application its-turn, in step 1, is Pending")
}
