package e2e

import (
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// The examples run in place, as their READMEs say. They define real operators' kinds, so they
// share a cluster only with each other.
func TestTheExamples(t *testing.T) {
	t.Parallel()
	sandbox := ownSandbox(t, "--clusters", "infra-test")
	for name, tell := range map[string]func(*kube){"crossplane": crossplaneExample, "opa": opaExample, "kafka": kafkaExample} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStoryOn(t, sandbox)
			s.dir = filepath.Join(world.root, "examples", name)
			s.ns = name + "-example"
			s.ok("validate").lacks("warning:")
			tell(s.on("infra-test"))
			s.clean()
			s.ok("destroy", "--yes", "--allow-delete")
		})
	}
}

func crossplaneExample(k *kube) {
	const database = "Instance.rds.aws.m.upbound.io/v1beta1/orders"
	k.equal(k.ok("apply", "--output", "json").target("database").Health.Status, "Healthy")

	// The short timeout spares the bundle's minute of grace. It may end the first run before the
	// provider has answered, so the evidence is read from a second.
	k.setenv("STORAGE_GB", "50")
	k.fails("apply", "--timeout", "1s")
	k.eventually(func() bool { return k.field(database, "status conditions 1 status") == "False" }, "the update to fail")
	k.is(database, "status conditions 0", "map[reason:Available status:True type:Ready]")
	failed := k.fails("apply", "--timeout", "1s", "--output", "json").target("database")
	k.equal(failed.Result, "failed")
	k.equal(failed.Health.Status, "Degraded")
	k.equal(failed.Health.Message, "Instance $NS/orders is Degraded: update failed: storage cannot shrink from 100 GB to 50 GB")

	k.setenv("STORAGE_GB", "200")
	k.equal(k.ok("apply", "--output", "json").target("database").Health.Status, "Healthy")
	k.is(database, "status atProvider allocatedStorage", "200")
	k.equal(k.revisions("database"), "superseded failed deployed")
}

func opaExample(k *kube) {
	k.setenv("POLICY", "broken")
	broken := k.fails("apply", "--output", "json").
		has("has been Degraded for", "ConfigMap $NS/gateway-policy is Degraded", "rego_parse_error")
	k.equal(broken.target("policy").Health.Status, "Degraded")
	k.equal(broken.target("gateway").Result, "skipped")
	k.hasNo("Deployment/gateway")

	gatewayCreated := k.watchCreation("Deployment/gateway")
	k.setenv("POLICY", "")
	k.equal(k.ok("apply", "--output", "json").target("policy").Health.Status, "Healthy")
	k.is("ConfigMap/gateway-policy", "metadata annotations openpolicyagent.org/kube-mgmt-status", `{"status":"ok"}`)
	k.inSequence(k.lastWrite("ConfigMap/gateway-policy"), gatewayCreated())
}

func kafkaExample(k *kube) {
	const kafka, job = "Kafka.kafka.strimzi.io/v1/events", "Job/create-topics"
	jobCreated := k.watchCreation(job)
	billingCreated, shippingCreated := k.watchCreation("Deployment/billing"), k.watchCreation("Deployment/shipping")

	k.setenv("TOOLS_TAG", "fail-crash")
	broken := k.fails("apply", "--output", "json").
		has("waiting for Kafka $NS/events", "pre-install hook Job $NS/create-topics: the Job failed: BackoffLimitExceeded")
	k.equal(broken.target("kafka").Health.Status, "Healthy")
	k.equal([]string{broken.target("billing").Result, broken.target("shipping").Result}, []string{"skipped", "skipped"})
	k.hasNo("ConfigMap/topics", "Deployment/billing", "Deployment/shipping")
	k.is(kafka, "status conditions 0", "map[status:True type:Ready]")
	k.inSequence(k.lastWrite(kafka), jobCreated())

	k.setenv("TOOLS_TAG", "")
	fixed := k.ok("apply", "--output", "json")
	k.equal([]string{fixed.target("billing").Health.Status, fixed.target("shipping").Health.Status}, []string{"Healthy", "Healthy"})
	k.is(job, "status succeeded", "1")
	k.inSequence(k.lastWrite(job), billingCreated())
	k.inSequence(k.lastWrite(job), shippingCreated())
}

// clusterWrite is a write's place in a cluster's history. A sandbox keeps every kind in one
// etcd, so its resource versions count all writes in order.
type clusterWrite struct {
	what    string
	version int
}

func (k *kube) writeAt(what, resourceVersion string) clusterWrite {
	k.t.Helper()
	version, err := strconv.Atoi(resourceVersion)
	k.check(err)
	return clusterWrite{what, version}
}

func (k *kube) lastWrite(name string) clusterWrite {
	k.t.Helper()
	return k.writeAt("the last write to "+name, k.field(name, "metadata resourceVersion"))
}

// watchCreation watches for an object that does not exist yet. Its result waits for the creation.
func (k *kube) watchCreation(name string) func() clusterWrite {
	k.t.Helper()
	client, bare := k.resource(name)
	options := metav1.ListOptions{FieldSelector: "metadata.name=" + bare}
	list, err := client.List(k.t.Context(), options)
	k.check(err)
	options.ResourceVersion = list.GetResourceVersion()
	watcher, err := client.Watch(k.t.Context(), options)
	k.check(err)
	k.t.Cleanup(watcher.Stop)
	return func() clusterWrite {
		k.t.Helper()
		var event watch.Event
		select {
		case event = <-watcher.ResultChan():
		case <-time.After(patience):
			k.t.Fatalf("gave up waiting for %s", name)
		}
		k.equal(event.Type, watch.Added)
		object, err := meta.Accessor(event.Object)
		k.check(err)
		return k.writeAt("the creation of "+name, object.GetResourceVersion())
	}
}

func (k *kube) inSequence(first, second clusterWrite) {
	k.t.Helper()
	if first.version >= second.version {
		k.t.Fatalf("%s (version %d) came before %s (version %d)", second.what, second.version, first.what, first.version)
	}
}
