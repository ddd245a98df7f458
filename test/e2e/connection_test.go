package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// useGateway makes Keelson reach alpha and beta at one address with a path, where only the
// user's token tells them apart. The users are the kubeconfig's entries for the two.
func (s *story) useGateway(alphaUser, betaUser string) {
	s.t.Helper()
	behind := map[string]http.Handler{"Bearer alpha": s.on("alpha").record().server, "Bearer beta": s.on("beta").record().server}
	server := httptest.NewTLSServer(http.StripPrefix("/k8s/clusters/c", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cluster := behind[r.Header.Get("Authorization")]
		r.Header.Del("Authorization")
		if cluster == nil {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		cluster.ServeHTTP(w, r)
	})))
	s.t.Cleanup(server.Close)
	s.write("kubeconfig", fmt.Sprintf(
		`{apiVersion: v1, kind: Config, clusters: [{name: c, cluster: {server: '%s/k8s/clusters/c', insecure-skip-tls-verify: true}}],
contexts: [{name: alpha, context: {cluster: c, user: alpha}}, {name: beta, context: {cluster: c, user: beta}}],
users: [{name: alpha, user: %s}, {name: beta, user: %s}]}`, server.URL, alphaUser, betaUser))
	s.setenv("KUBECONFIG", filepath.Join(s.dir, "kubeconfig"))
}

func TestTwoClustersBehindOneAddress(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	s.replace("keelson.yaml", "  alpha: {}", "  alpha: {}\n  beta: {}")
	s.useGateway("{token: alpha}", "{token: alpha}")
	s.fails("apply", "--cluster", "beta").has("it is defined twice")
	s.useGateway("{token: alpha}", "{token: beta}")
	s.ok("apply", "--cluster", "beta")
	s.on("beta").has("ConfigMap/settings")
	s.alpha().hasNo("Namespace/$NS")
}

func TestACredentialPluginFirstRunsAlone(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	s.replace("keelson.yaml", "  alpha: {}", "  alpha: {}\n  beta: {}")
	s.script("login.sh", `[ -e "$0.session" ] || { echo prompt >> "$0.log"; sleep 1; }
echo run >> "$0.log"
[ ! -e "$0.denied" ] || exit 1
: > "$0.session"
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "'$1'"}}'`)
	const user = "{exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login.sh, args: [%s], interactiveMode: IfAvailable}}"
	s.useGateway(fmt.Sprintf(user, "alpha"), fmt.Sprintf(user, "beta"))
	s.ok("diff").has("2 to install")
	s.equal(s.read("login.sh.log"), "prompt\nrun\nrun\n")

	s.write("login.sh.log", "")
	s.write("login.sh.denied", "")
	s.fails("diff").has("getting credentials")
	s.equal(s.read("login.sh.log"), "run\nrun\n")
}

func TestHelmsVariablesAreObeyedOrRefused(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.write("helmfile.yaml", "releases: [{name: app, chart: ./charts/app}]")
	s.setenv("HELM_KUBECONTEXT", "beta")
	s.setenv("HELM_NAMESPACE", s.ns)
	s.ok("apply")
	s.on("beta").has("ConfigMap/settings")
	s.alpha().hasNo("Namespace/$NS")

	s.setenv("HELM_KUBEASUSER", "deployer")
	s.fails("diff").has("HELM_KUBEASUSER is set")
	s.setenv("HELM_KUBEASUSER", "")
	s.setenv("HELM_DRIVER", "configmap")
	s.fails("apply").has(`HELM_DRIVER is "configmap"`)
	s.ok("template")

	// A state with clusters says for itself where its releases go.
	s.setenv("HELM_DRIVER", "secret")
	s.write("keelson.yaml", "clusters: {alpha: {}}\nreleases: [{name: app, chart: ./charts/app}]")
	s.ok("list", "--output", "json").has(`"alpha"`, `"default"`).lacks("beta", "$NS")
}

// Kubernetes 1.29 and older are asked for each API group in turn.
func TestAnAPIGroupThatIsDownHoldsNothingUp(t *testing.T) {
	s := newStory(t)
	s.app(crd("Widget", ""), widget("one", "size: 1"), configMap("settings", "a: one"))
	var asked atomic.Int64
	requests := s.alpha().record()
	requests.setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch r.URL.Path {
		case "/api", "/apis":
			r.Header.Set("Accept", "application/json")
		case "/apis/policy/v1":
			asked.Add(1)
			w.WriteHeader(http.StatusServiceUnavailable)
			return true
		}
		return false
	})
	s.ok("apply")
	s.alpha().has("Widget/one")
	asked.Store(0)
	s.clean()
	s.equal(asked.Load(), int64(2)) // the library's own two tries

	s.app(crd("Widget", ""), widget("one", "size: 1"), configMap("settings", "a: one"),
		"{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1}}")
	s.fails("apply").has("PodDisruptionBudget")
}

func TestAnOldServerOfAProvider(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", `minor: "{{ .Capabilities.KubeVersion.Minor }}"`))
	s.alpha().record().setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/version") {
			return false
		}
		_, _ = io.WriteString(w, `{"major": "1", "minor": "24+", "gitVersion": "v1.24.4-eks-a737599"}`)
		return true
	})
	s.ok("apply").has("older than Keelson supports")
	s.alpha().is("ConfigMap/settings", "data minor", "24+")
}
