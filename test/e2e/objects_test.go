package e2e

import (
	"fmt"
	"strings"
)

// These build the documents of the stories' charts. Fields are given in YAML's flow style.

func configMap(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: { %s }", name, data)
}

func secret(name, stringData string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: { %s }", name, stringData)
}

// deployment has one container, main, with the given fields. The sandbox fails an image whose
// name has fail-pull, fail-crash or never-ready in it.
func deployment(name string, replicas int, container string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      containers: [{name: main, %[3]s }]`, name, replicas, container)
}

func job(name, image string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: %q}]`, name, image)
}

func claim(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: %s}\n"+
		"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}", name)
}

// annotated adds annotations to one of these documents.
func annotated(document, annotations string) string {
	return strings.Replace(document, "metadata: {", "metadata: {annotations: { "+annotations+" }, ", 1)
}

func hook(document, events string) string {
	return annotated(document, fmt.Sprintf("helm.sh/hook: %q", events))
}

// crd defines a kind in the story's group, with the given schema for its spec; an empty
// schema admits anything.
func crd(kind, spec string) string { return crdIn("$GROUP", "v1", kind, spec) }

func crdIn(group, version, kind, spec string) string {
	if spec == "" {
		spec = "x-kubernetes-preserve-unknown-fields: true"
	}
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {kind: %[3]s, plural: %[1]s}
  versions:
    - name: %[5]s
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, %[4]s }
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}`, strings.ToLower(kind)+"s", group, kind, spec, version)
}

func widget(name, spec string) string {
	return fmt.Sprintf("apiVersion: $GROUP/v1\nkind: Widget\nmetadata: {name: %s}\nspec: { %s }", name, spec)
}

// withSpec adds fields to the spec of one of these documents.
func withSpec(document, fields string) string {
	return strings.Replace(document, "\nspec:\n", "\nspec:\n  "+fields+"\n", 1)
}

// database is a StatefulSet whose pods each have a claim, as data-db-0.
func database(replicas int, size, retention string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: %d
  serviceName: db
  podManagementPolicy: Parallel
  persistentVolumeClaimRetentionPolicy: { %s }
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {terminationGracePeriodSeconds: 0, containers: [{name: main, image: db}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}`, replicas, retention, size)
}

func webService(spec string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: 80}], %s }", spec)
}

func autoscalerOf(name string, least int) string {
	return fmt.Sprintf(`apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: %[1]s}
spec: {minReplicas: %[2]d, maxReplicas: 12, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s}}`, name, least)
}

func kept(document string) string { return annotated(document, "helm.sh/resource-policy: keep") }
