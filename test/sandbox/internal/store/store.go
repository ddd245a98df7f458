// Package store runs the etcd that all of a sandbox's clusters share.
package store

import (
	"context"
	"fmt"
	"net/url"

	"go.etcd.io/etcd/server/v3/embed"
	"google.golang.org/grpc"

	"github.com/keelson/keelson/test/sandbox/internal/process"
)

// Store is an etcd inside this process.
type Store struct {
	etcd *embed.Etcd
}

// Start returns once etcd serves on a free loopback port.
func Start(ctx context.Context, dir, log string) (*Store, error) {
	config := embed.NewConfig()
	config.Dir = dir
	config.UnsafeNoFsync = true // The data is dropped at every start.
	config.LogLevel = "warn"
	config.LogOutputs = []string{log}
	config.ListenClientUrls = []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.AdvertiseClientUrls = config.ListenClientUrls
	config.ListenPeerUrls = nil // One member has no peers to listen for.
	config.EnableGRPCGateway = false
	config.GRPCAdditionalServerOptions = []grpc.ServerOption{grpc.ChainUnaryInterceptor(skipServiceWebhooks)}

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return nil, fmt.Errorf("start etcd: %w\n%s", err, process.Tail(log))
	}
	select {
	case <-etcd.Server.ReadyNotify():
		return &Store{etcd: etcd}, nil
	case <-ctx.Done():
		// Close alone would wait for the server to become ready.
		etcd.Server.Stop()
		etcd.Close()
		return nil, fmt.Errorf("wait for etcd: %w\n%s", context.Cause(ctx), process.Tail(log))
	}
}

// URL is the address for clients.
func (s *Store) URL() string { return "http://" + s.etcd.Clients[0].Addr().String() }

// Stop closes the listener and the database.
func (s *Store) Stop() { s.etcd.Close() }
