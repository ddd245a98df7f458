package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"github.com/keelson/keelson/pkg/internal/model"
)

// rewatchDelay spaces the attempts after a watch or a read has failed.
const rewatchDelay = 500 * time.Millisecond

// maxSilence is how long a watch may send nothing before its object is read again. A proxy can swallow events without a sign.
const maxSilence = 30 * time.Second

// Follow calls see with each version of an object, and with nil when it does not exist,
// until see returns true or the context ends. It starts from known, if that is given.
// A broken or expired watch is resumed; only a refusal, or a server that has been given up on, is an error.
func (c *Client) Follow(ctx context.Context, ref model.Ref, known map[string]any, see func(object map[string]any) (done bool)) error {
	client, err := c.resource(ref)
	if err != nil {
		return err
	}
	for object := known; ; object = nil {
		var err error
		// With no resource version a watch starts with the object as it is now. The object's own version may be
		// too old to start from. But a Job may have ended and gone by now, and only the events since then tell how.
		options := metav1.ListOptions{FieldSelector: named(ref.Name)}
		if object == nil {
			object, err = c.Get(ctx, ref)
		} else if model.RemovesItself(ref, object) {
			options.ResourceVersion = (&unstructured.Unstructured{Object: object}).GetResourceVersion()
		}
		if err == nil {
			if see(object) {
				return nil
			}
			var done bool
			done, err = watchObject(ctx, client, ref.Name, options, object != nil, see)
			if done {
				return nil
			}
		}
		if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || errors.Is(err, errSilent) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(rewatchDelay):
		}
	}
}

func watchObject(
	ctx context.Context, client dynamic.ResourceInterface, name string, options metav1.ListOptions,
	exists bool, see func(map[string]any) bool,
) (bool, error) {
	watcher, err := client.Watch(ctx, options)
	if err != nil {
		return false, err
	}
	defer watcher.Stop()
	// An object that went between the read and the watch sends no event at all.
	var silence <-chan time.Time
	if exists && options.ResourceVersion == "" {
		silence = time.After(rewatchDelay)
	}
	for {
		select {
		case <-time.After(maxSilence):
			return false, nil
		case <-silence:
			if _, err := client.Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) && see(nil) {
				return true, nil
			}
		case event, open := <-watcher.ResultChan():
			object, ok := event.Object.(*unstructured.Unstructured)
			if !open || !ok || event.Type == watch.Error {
				return false, nil
			}
			silence = nil
			// A deletion's event carries the last state, which may be the only sight of a Job's success.
			if see(object.Object) || event.Type == watch.Deleted && see(nil) {
				return true, nil
			}
		}
	}
}

// FollowPods calls see with the selected pods whenever one changes, until the context ends.
// Pods only add evidence, so a user who may not see them gets no error.
func (c *Client) FollowPods(ctx context.Context, namespace string, options metav1.ListOptions, see func([]corev1.Pod)) {
	for ctx.Err() == nil {
		watcher, err := c.Core.Pods(namespace).Watch(ctx, options)
		if apierrors.IsForbidden(err) {
			return
		}
		if err == nil {
			pods := map[string]corev1.Pod{}
			for event := range watcher.ResultChan() {
				pod, ok := event.Object.(*corev1.Pod)
				if !ok {
					break
				}
				pods[pod.Name] = *pod
				if event.Type == watch.Deleted {
					delete(pods, pod.Name)
				}
				see(slices.SortedFunc(maps.Values(pods), func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) }))
			}
			watcher.Stop()
		}
		select {
		case <-ctx.Done():
		case <-time.After(rewatchDelay):
		}
	}
}
