// Package cluster runs one control plane.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/keelson/keelson/test/sandbox/internal/kubebin"
	"github.com/keelson/keelson/test/sandbox/internal/process"
	"github.com/keelson/keelson/test/sandbox/internal/simulate"
	"github.com/keelson/keelson/test/sandbox/internal/workdir"
)

const loopback = "127.0.0.1"

// Config describes a cluster.
type Config struct {
	Name     string
	Dir      workdir.Dir
	Programs kubebin.Programs
	EtcdURL  string
	// Crashed is called when one of the cluster's programs exits unasked.
	Crashed func(error)
	// PickPort returns a port that is probably free.
	PickPort func() (int, error)
}

// Cluster is an API server with its controllers, scheduler and simulated nodes.
type Cluster struct {
	Config
	credentials credentials
	url         string
	cleanups    []func()
}

// Start returns a cluster that has run a pod, or an error and nothing running.
// ctx bounds the start only.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	c := &Cluster{Config: config}
	if err := c.start(ctx); err != nil {
		c.Stop()
		return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context) (err error) {
	c.credentials, err = newCredentials(c.Name)
	if err != nil {
		return fmt.Errorf("make keys: %w", err)
	}
	network, err := simulate.StartNetwork(c.credentials.servingCert, c.credentials.servingKey)
	if err != nil {
		return err
	}
	c.onStop(network.Stop)
	if err := c.writeServerFiles(network.URL()); err != nil {
		return err
	}
	if err := c.startAPIServer(ctx); err != nil {
		return err
	}
	if err := c.startControllers(); err != nil {
		return err
	}
	if err := c.startSimulation(ctx); err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(c.restConfig())
	if err != nil {
		return err
	}
	return c.awaitReady(ctx, client)
}

func (c *Cluster) startSimulation(ctx context.Context) error {
	log, err := os.OpenFile(c.log(simulation), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	c.onStop(func() { _ = log.Close() })
	// Each step of Install may be repeated; the first try finds the Stage kind not served yet.
	err = c.await(ctx, "the nodes and stages", apiServer, func() error { return simulate.Install(ctx, c.restConfig()) })
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	c.onStop(stop)
	return simulate.Start(running, c.restConfig(), log)
}

// Stop ends the cluster's programs and waits for them.
func (c *Cluster) Stop() {
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
	c.cleanups = nil
}

func (c *Cluster) onStop(cleanup func()) { c.cleanups = append(c.cleanups, cleanup) }

// supervise kills child at Stop, and reports an earlier exit as a crash.
func (c *Cluster) supervise(child *process.Child) {
	stopping := make(chan struct{})
	c.onStop(func() {
		close(stopping)
		child.Kill()
	})
	go func() {
		<-child.Done()
		select {
		case <-stopping:
		default:
			c.Crashed(fmt.Errorf("cluster %s: %w", c.Name, child.ExitError()))
		}
	}()
}

// await repeats check until it passes. If time runs out, the error shows the log
// of the component that should have made it pass.
func (c *Cluster) await(ctx context.Context, what, component string, check func() error) error {
	var last error
	for {
		err := check()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return fmt.Errorf("timed out waiting for %s: %w\n%s", what, last, process.Tail(c.log(component)))
			}
			return context.Cause(ctx)
		}
	}
}

func (c *Cluster) file(name string) string     { return c.Dir.State("clusters", c.Name, name) }
func (c *Cluster) log(component string) string { return c.Dir.Log(c.Name + "." + component) }
