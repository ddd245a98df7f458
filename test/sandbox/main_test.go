package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"
)

// asProgram makes the test binary act as the sandbox, which saves linking it twice.
const asProgram = "SANDBOX_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

func program(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Env = append(os.Environ(), asProgram+"=1")
	return cmd
}

// succeed runs the program and returns its output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	output, err := program(args...).CombinedOutput()
	if err != nil {
		t.Fatalf("sandbox %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

// startServing returns once a sandbox with the cluster "one" is ready in dir.
func startServing(t *testing.T, dir string) (*exec.Cmd, io.Closer) {
	t.Helper()
	cmd := program("serve", "--dir", dir, "--clusters", "one")
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	must(t, errors.Join(inErr, outErr, cmd.Start()))
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = cmd.Wait()
	})
	if line, err := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		t.Fatalf("serve printed %q (%v), want ready", line, err)
	}
	return cmd, stdin
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// eventually repeats check until it passes. The limit only keeps a failure from hanging.
func eventually(t *testing.T, check func() error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for err := check(); err != nil; err = check() {
		select {
		case <-ctx.Done():
			t.Fatal(err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// user is a client of the cluster "one", working in one namespace.
type user struct {
	*kubernetes.Clientset
	config    *rest.Config
	namespace string
}

func connect(t *testing.T, dir string) user {
	t.Helper()
	file, err := clientcmd.LoadFromFile(filepath.Join(dir, "kubeconfig"))
	must(t, err)
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "one", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	must(t, err)
	config.QPS = -1
	return user{Clientset: kubernetes.NewForConfigOrDie(config), config: config, namespace: metav1.NamespaceDefault}
}

// object is the address of something in the cluster.
type object struct {
	dynamic.ResourceInterface
	name string
}

// apply applies one YAML object, made with fmt.Sprintf, once its kind is served.
func (u user) apply(t *testing.T, format string, args ...any) object {
	t.Helper()
	var desired unstructured.Unstructured
	must(t, yaml.Unmarshal(fmt.Appendf(nil, format, args...), &desired))
	kind := desired.GroupVersionKind()
	o := object{name: desired.GetName()}
	eventually(t, func() error {
		mapping, err := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(u.Discovery())).
			RESTMapping(kind.GroupKind(), kind.Version)
		if err != nil {
			return err
		}
		resource := dynamic.NewForConfigOrDie(u.config).Resource(mapping.Resource)
		o.ResourceInterface = resource
		if mapping.Scope.Name() == "namespace" {
			o.ResourceInterface = resource.Namespace(u.namespace)
		}
		return nil
	})
	_, err := o.Apply(t.Context(), o.name, &desired, metav1.ApplyOptions{FieldManager: "test", Force: true})
	must(t, err)
	return o
}

// await waits until the object's status, as compact JSON, holds all the parts.
func (o object) await(t *testing.T, parts ...string) {
	t.Helper()
	eventually(t, func() error {
		live, err := o.Get(t.Context(), o.name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		return holds(live.Object["status"], parts...)
	})
}

func (o object) remove(t *testing.T) {
	t.Helper()
	must(t, o.Delete(t.Context(), o.name, metav1.DeleteOptions{}))
	eventually(t, func() error {
		_, err := o.Get(t.Context(), o.name, metav1.GetOptions{})
		return gone(o.name, err)
	})
}

func holds(value any, parts ...string) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	for _, part := range parts {
		if !strings.Contains(string(text), part) {
			return fmt.Errorf("want %s in %s", part, text)
		}
	}
	return nil
}

// gone turns the error of a get into the error of a check that the object is absent.
func gone(name string, err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return errors.Join(fmt.Errorf("%s is still there", name), err)
}
