// Package supervisor starts the parts of a sandbox in order, and stops them all
// when it is asked to or when one of them fails.
package supervisor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/klog/v2"

	"github.com/keelson/keelson/test/sandbox/internal/chartrepo"
	"github.com/keelson/keelson/test/sandbox/internal/cluster"
	"github.com/keelson/keelson/test/sandbox/internal/kubebin"
	"github.com/keelson/keelson/test/sandbox/internal/store"
	"github.com/keelson/keelson/test/sandbox/internal/workdir"
)

// startTimeout is generous because a start shares its cores with builds and tests.
const startTimeout = 5 * time.Minute

type sandbox struct {
	Options
	// fail ends the run with an error. The first error is the one reported.
	fail     context.CancelCauseFunc
	cleanups []func()
}

// Run calls ready once the sandbox can be used, and keeps it up until ctx ends,
// which is not an error. Nothing is running when it returns.
func Run(ctx context.Context, options Options, progress io.Writer, ready func() error) (err error) {
	lock, err := options.Dir.Claim()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lock.Release()) }()

	running, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s := &sandbox{Options: options, fail: fail}
	defer s.stop()

	if err := s.start(running, progress); err != nil {
		fail(err)
	} else if err := ready(); err != nil {
		fail(err)
	}
	for running.Err() == nil {
		select {
		case <-running.Done():
		case <-time.After(2 * time.Second):
			// After `rm -r` or `git clean`, `down` could never find this process.
			if lock.Lost() {
				return fmt.Errorf("%s was deleted", options.Dir)
			}
		}
	}
	if !lock.Lost() {
		err = options.Dir.Unpublish()
	}
	if ctx.Err() != nil {
		return err
	}
	return errors.Join(context.Cause(running), err)
}

func (s *sandbox) start(ctx context.Context, progress io.Writer) error {
	if err := s.captureClientLogs(); err != nil {
		return err
	}
	variables := []workdir.Variable{{Name: "KUBECONFIG", Value: s.Dir.Kubeconfig()}}
	if s.AgeKey != "" {
		path, err := filepath.Abs(s.AgeKey)
		if err != nil {
			return err
		}
		variables = append(variables, workdir.Variable{Name: "SOPS_AGE_KEY_FILE", Value: path})
	}
	if s.Charts != "" {
		url, err := s.serveCharts()
		if err != nil {
			return fmt.Errorf("--charts: %w", err)
		}
		variables = append(variables, workdir.Variable{Name: "KEELSON_CHART_MIRROR", Value: url})
	}
	finder, err := kubebin.FromEnvironment(progress)
	if err != nil {
		return err
	}
	programs, err := finder.Find(ctx)
	if err != nil {
		return err
	}
	if err := s.startClusters(ctx, programs); err != nil {
		return err
	}
	return s.Dir.Publish(append(variables, workdir.Variable{Name: "KEELSON_BRANCH", Value: "main"}))
}

// captureClientLogs keeps client-go's remarks about broken watches off the
// terminal. The file stays open, since its goroutines outlast the clusters.
func (s *sandbox) captureClientLogs() error {
	log, err := os.OpenFile(s.Dir.Log("supervisor"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	klog.SetSlogLogger(slog.New(slog.NewTextHandler(log, nil)))
	return nil
}

func (s *sandbox) serveCharts() (url string, err error) {
	repository, err := chartrepo.Load(s.Charts)
	if err != nil {
		return "", err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: repository, ReadHeaderTimeout: time.Minute}
	s.cleanups = append(s.cleanups, func() { _ = server.Close() })
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.fail(fmt.Errorf("chart repository: %w", err))
		}
	}()
	return "http://" + listener.Addr().String(), nil
}

func (s *sandbox) startClusters(ctx context.Context, programs kubebin.Programs) error {
	starting, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	etcd, err := store.Start(starting, s.Dir.State("etcd"), s.Dir.Log("etcd"))
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, etcd.Stop)

	clusters := make([]*cluster.Cluster, len(s.Clusters))
	var group sync.WaitGroup
	for i, name := range s.Clusters {
		group.Go(func() {
			var err error
			clusters[i], err = cluster.Start(starting, cluster.Config{
				Name: name, Dir: s.Dir, Programs: programs, EtcdURL: etcd.URL(), Crashed: s.fail, PickPort: cluster.FreePort,
			})
			if err != nil {
				s.fail(err)
			}
		})
	}
	group.Wait()
	for _, c := range clusters {
		if c != nil {
			s.cleanups = append(s.cleanups, c.Stop)
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return cluster.WriteKubeconfig(s.Dir.Kubeconfig(), clusters)
}

func (s *sandbox) stop() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}
