package store

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

const skipCondition = "keelson-sandbox-has-no-backend"

// skipServiceWebhooks gives each admission webhook that points at a Service a
// match condition that is never true, as its configuration is stored.
//
// No pod runs to answer such a webhook, and no stand-in can, since the API server
// checks it against the chart's own caBundle. Admission does not apply to webhook
// configurations, and a controller would act too late for the write that follows.
// A condition is added, rather than failurePolicy changed, because then every
// field that a chart sets keeps its value and nothing shows as drift.
func skipServiceWebhooks(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	if txn, ok := request.(*etcdserverpb.TxnRequest); ok {
		for _, operation := range txn.GetSuccess() {
			put := operation.GetRequestPut()
			if put == nil || !isWebhookConfiguration(put.Key) {
				continue
			}
			value, err := rewrite(put.Value)
			if err != nil {
				return nil, fmt.Errorf("sandbox: rewrite %s: %w", put.Key, err)
			}
			put.Value = value
		}
	}
	return next(ctx, request)
}

// isWebhookConfiguration reads a key of the form /CLUSTER/RESOURCE/NAME.
func isWebhookConfiguration(key []byte) bool {
	parts := bytes.SplitN(key, []byte("/"), 4)
	if len(parts) != 4 {
		return false
	}
	resource := string(parts[2])
	return resource == "validatingwebhookconfigurations" || resource == "mutatingwebhookconfigurations"
}

func rewrite(stored []byte) ([]byte, error) {
	codec := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	object, kind, err := codec.Decode(stored, nil, nil)
	if err != nil {
		return nil, err
	}
	switch configuration := object.(type) {
	case *admissionv1.ValidatingWebhookConfiguration:
		for i, hook := range configuration.Webhooks {
			configuration.Webhooks[i].MatchConditions = conditionsFor(hook.ClientConfig, hook.MatchConditions)
		}
	case *admissionv1.MutatingWebhookConfiguration:
		for i, hook := range configuration.Webhooks {
			configuration.Webhooks[i].MatchConditions = conditionsFor(hook.ClientConfig, hook.MatchConditions)
		}
	}
	object.GetObjectKind().SetGroupVersionKind(*kind)
	return runtime.Encode(codec, object)
}

// conditionsFor also takes the condition off a webhook that has moved to a URL.
func conditionsFor(client admissionv1.WebhookClientConfig, conditions []admissionv1.MatchCondition) []admissionv1.MatchCondition {
	conditions = slices.DeleteFunc(conditions, func(c admissionv1.MatchCondition) bool { return c.Name == skipCondition })
	if client.Service != nil {
		conditions = append(conditions, admissionv1.MatchCondition{Name: skipCondition, Expression: "false"})
	}
	return conditions
}
