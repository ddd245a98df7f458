package main

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

// processes returns the command lines that mention dir. Every process of a sandbox does.
func processes(t *testing.T, dir string) []string {
	t.Helper()
	output, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	must(t, err)
	return slices.DeleteFunc(strings.Split(string(output), "\n"), func(line string) bool { return !strings.Contains(line, dir) })
}

// addresses returns what the sandbox in dir listens on, as its files and flags give it.
func addresses(t *testing.T, dir string) []string {
	t.Helper()
	text := strings.Join(processes(t, dir), "\n")
	for _, name := range []string{"env", "kubeconfig", "state/clusters/one/egress.yaml"} {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		text += string(data)
	}
	return regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(text, -1)
}

func awaitNothingLeft(t *testing.T, dir string, addresses []string) {
	t.Helper()
	eventually(t, func() error {
		if left := processes(t, dir); len(left) > 0 {
			return fmt.Errorf("still running: %q", left)
		}
		// Binding proves that a port is free without calling whoever has it next.
		for _, address := range addresses {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return err
			}
			_ = listener.Close()
		}
		return nil
	})
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o755))
}

func TestUpAndDown(t *testing.T) {
	root := t.TempDir()
	dir, key := filepath.Join(root, "it's here"), filepath.Join(root, "key.txt")
	write(t, key, "")
	write(t, filepath.Join(root, "charts/web/Chart.yaml"), "{apiVersion: v2, name: web, version: 1.0.0}")
	wantContains(t, succeed(t, "down", "--dir", dir), "No sandbox is running")
	t.Cleanup(func() { succeed(t, "down", "--dir", dir) })

	// Two at once, with relative paths: one starts it, and the other waits for that.
	outputs := make(chan string)
	for range 2 {
		go func() {
			cmd := program("up", "--dir", "it's here", "--clusters", "one", "--charts", "charts", "--age-key", "key.txt")
			cmd.Dir = root
			output, err := cmd.CombinedOutput()
			if err != nil {
				t.Errorf("up: %v\n%s", err, output)
			}
			outputs <- string(output)
		}()
	}
	wantContains(t, <-outputs+<-outputs, "is ready", "already running")

	const script = `. "$0" && printenv KUBECONFIG && printenv SOPS_AGE_KEY_FILE && printenv KEELSON_BRANCH && printenv KEELSON_CHART_MIRROR`
	output, err := exec.Command("sh", "-c", script, filepath.Join(dir, "env")).Output()
	must(t, err)
	values := strings.Split(string(output), "\n")
	if want := []string{filepath.Join(dir, "kubeconfig"), key, "main"}; !slices.Equal(values[:3], want) {
		t.Errorf("env sets %q, want %q", values[:3], want)
	}
	response, err := http.Get(values[3] + "/web-1.0.0.tgz")
	must(t, err)
	must(t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		t.Errorf("the mirror answers %s", response.Status)
	}
	config, err := clientcmd.LoadFromFile(values[0])
	must(t, err)
	if one := config.Clusters["one"]; config.CurrentContext != "" || one.InsecureSkipTLSVerify || len(one.CertificateAuthorityData) == 0 {
		t.Errorf("want no current context and verified TLS, got %q and %+v", config.CurrentContext, one)
	}
	busy, _ := program("serve", "--dir", dir).CombinedOutput()
	wantContains(t, string(busy), "already running")

	listening := addresses(t, dir)
	if len(listening) != 4 {
		t.Fatalf("want the API server, etcd, the pod network and the mirror, got %q", listening)
	}
	wantContains(t, succeed(t, "down", "--dir", dir), "Stopped")
	awaitNothingLeft(t, dir, listening)
	if _, err := os.Stat(values[0]); err == nil {
		t.Error("the kubeconfig outlived its clusters")
	}
}

func TestServeStops(t *testing.T) {
	t.Run("when stdin closes", func(t *testing.T) {
		dir := t.TempDir()
		cmd, stdin := startServing(t, dir)
		listening := addresses(t, dir)
		must(t, errors.Join(stdin.Close(), cmd.Wait()))
		awaitNothingLeft(t, dir, listening)
	})
	t.Run("on SIGINT", func(t *testing.T) {
		dir := t.TempDir()
		cmd, _ := startServing(t, dir)
		listening := addresses(t, dir)
		must(t, errors.Join(cmd.Process.Signal(syscall.SIGINT), cmd.Wait()))
		awaitNothingLeft(t, dir, listening)
	})
	t.Run("when its directory is deleted", func(t *testing.T) {
		dir := t.TempDir()
		startServing(t, dir)
		listening := addresses(t, dir)
		must(t, os.RemoveAll(dir))
		awaitNothingLeft(t, dir, listening)
	})
}

func TestFailedStartShowsTheLogAndLeavesNothing(t *testing.T) {
	bin, dir := t.TempDir(), t.TempDir()
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		write(t, filepath.Join(bin, name), "#!/bin/sh\necho out of cheese\nexit 7\n")
	}
	t.Setenv("KEELSON_KUBE_BIN", bin)
	output, err := program("up", "--dir", dir, "--clusters", "one").CombinedOutput()
	if err == nil {
		t.Error("up succeeded")
	}
	wantContains(t, string(output), "cluster one", "exit status 7", "one.kube-apiserver.log", "out of cheese")
	awaitNothingLeft(t, dir, nil)
}

func TestBadInput(t *testing.T) {
	dir, foreign := t.TempDir(), t.TempDir()
	write(t, filepath.Join(foreign, "kubeconfig"), "mine")
	for want, args := range map[string][]string{
		"--dir is required":  {"up"},
		"unknown command":    {"sideways"},
		`"../a" is not`:      {"up", "--dir", dir, "--clusters", "../a"},
		"listed twice":       {"up", "--dir", dir, "--clusters", "a,a"},
		"--age-key":          {"up", "--dir", dir, "--age-key", filepath.Join(dir, "absent")},
		"--charts":           {"up", "--dir", dir, "--charts", filepath.Join(dir, "absent")},
		"no sandbox made it": {"up", "--dir", foreign},
	} {
		output, err := program(args...).CombinedOutput()
		if first, _, _ := strings.Cut(string(output), "\n"); err == nil || !strings.Contains(first, want) {
			t.Errorf("%q: want a failure with %q, got %v:\n%s", args, want, err, output)
		}
	}
	succeed(t, "down", "--dir", foreign)
	_, err := os.Stat(filepath.Join(foreign, "kubeconfig"))
	must(t, err)
}
