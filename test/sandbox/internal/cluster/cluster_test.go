package cluster

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/keelson/keelson/test/sandbox/internal/kubebin"
	"github.com/keelson/keelson/test/sandbox/internal/store"
	"github.com/keelson/keelson/test/sandbox/internal/workdir"
)

func TestStartTriesAnotherPortWhenOneIsTaken(t *testing.T) {
	dir := workdir.Dir(t.TempDir())
	lock, err := dir.Claim()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = lock.Release() }()
	finder, err := kubebin.FromEnvironment(os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	programs, err := finder.Find(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	etcd, err := store.Start(t.Context(), dir.State("etcd"), dir.Log("etcd"))
	if err != nil {
		t.Fatal(err)
	}
	defer etcd.Stop()
	squatter := httptest.NewServer(http.NotFoundHandler())
	defer squatter.Close()

	picks := 0
	c, err := Start(t.Context(), Config{
		Name: "one", Dir: dir, Programs: programs, EtcdURL: etcd.URL(),
		Crashed: func(err error) { t.Error(err) },
		PickPort: func() (int, error) {
			picks++
			if picks == 1 {
				return squatter.Listener.Addr().(*net.TCPAddr).Port, nil
			}
			return FreePort()
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	c.Stop()
}
