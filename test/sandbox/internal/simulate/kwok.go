package simulate

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/utils/clock"
	"sigs.k8s.io/kwok/pkg/client/clientset/versioned"
	"sigs.k8s.io/kwok/pkg/kwok/controllers"
	kwoklog "sigs.k8s.io/kwok/pkg/log"
	"sigs.k8s.io/kwok/pkg/utils/gotpl"
)

// Start plays the cluster's stages until ctx ends. KWOK runs inside this process,
// so a built sandbox needs neither a Go toolchain nor a process per cluster for it.
func Start(ctx context.Context, config *rest.Config, log io.Writer) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	dynamicClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	kwok, err := versioned.NewForConfig(config)
	if err != nil {
		return err
	}
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery()))
	controller, err := controllers.NewController(controllers.Config{
		Clock:                     clock.RealClock{},
		TypedClient:               client,
		DynamicClient:             dynamicClient,
		TypedKwokClient:           kwok,
		RESTClient:                client.Discovery().RESTClient(),
		RESTMapper:                mapper,
		ManageAllNodes:            true,
		CIDR:                      "10.244.0.0/16",
		NodePlayStageParallelism:  1,
		PodPlayStageParallelism:   4,
		PodsOnNodeSyncParallelism: 1,
		FuncMap:                   templateFunctions(),
	})
	if err != nil {
		return fmt.Errorf("configure KWOK: %w", err)
	}
	watcher := failureWatcher{Writer: log, failed: make(chan struct{}, 1), started: new(atomic.Bool)}
	ctx = kwoklog.NewContext(ctx, kwoklog.NewLogger(watcher, kwoklog.LevelInfo))
	if err := controller.Start(ctx); err != nil {
		return fmt.Errorf("start KWOK: %w", err)
	}
	go retryStages(ctx, watcher.failed, kwok, mapper)
	go watcher.retryUntilStarted(ctx)
	go finishNamespaces(ctx, client)
	return nil
}

func templateFunctions() gotpl.FuncMap {
	var pods, balancers atomic.Uint32
	return gotpl.FuncMap{
		"PodPatch": func(pod any) (string, error) {
			n := pods.Add(1)
			return podPatch(pod, fmt.Sprintf("10.244.%d.%d", n/250%250, n%250+1))
		},
		// 192.0.2.0/24 is reserved for documentation, so it is nobody's real address.
		"LoadBalancerIP": func() string { return fmt.Sprintf("192.0.2.%d", balancers.Add(1)%250+1) },
	}
}

// failureWatcher passes KWOK's log on, and signals when KWOK could not start on
// a kind. The log is the only place where it says so.
type failureWatcher struct {
	io.Writer
	failed chan struct{}
	// started is set once KWOK has started on any kind.
	started *atomic.Bool
}

func (w failureWatcher) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("failed to start controller")) {
		w.signal()
	}
	if bytes.Contains(line, []byte("Start stage controller")) {
		w.started.Store(true)
	}
	return w.Writer.Write(line)
}

func (w failureWatcher) signal() {
	select {
	case w.failed <- struct{}{}:
	default:
	}
}

// retryUntilStarted is for a KWOK that has not noticed the stages at all. It
// then says nothing, and no node ever becomes Ready.
func (w failureWatcher) retryUntilStarted(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(3 * time.Second):
		}
		if w.started.Load() {
			return
		}
		w.signal()
	}
}

// retryStages lets a stage be created before its CRD. KWOK gives up on an unknown
// kind until some stage changes, so one of ours is changed.
func retryStages(ctx context.Context, failed <-chan struct{}, kwok versioned.Interface, mapper *restmapper.DeferredDiscoveryRESTMapper) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-failed:
		}
		mapper.Reset()
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"retried":%q}}}`, time.Now().Format(time.RFC3339Nano))
		_, err := kwok.KwokV1alpha1().Stages().Patch(ctx, "sandbox-node-ready", types.MergePatchType, patch, metav1.PatchOptions{})
		if err != nil {
			kwoklog.FromContext(ctx).Error("Could not retry the stages", "err", err)
		}
		time.Sleep(time.Second)
	}
}
