package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// fault makes one request fail. Calling pass sends the request on, and returns the server's answer.
type fault func(w http.ResponseWriter, pass func() *httptest.ResponseRecorder)

func status(code int) fault {
	return func(w http.ResponseWriter, _ func() *httptest.ResponseRecorder) { w.WriteHeader(code) }
}

func reset(http.ResponseWriter, func() *httptest.ResponseRecorder) { panic(http.ErrAbortHandler) }

// answerLost lets the server carry the request out, and then fails the answer.
func answerLost(then fault) fault {
	return func(w http.ResponseWriter, pass func() *httptest.ResponseRecorder) {
		pass()
		then(w, nil)
	}
}

func truncated(w http.ResponseWriter, pass func() *httptest.ResponseRecorder) {
	answer := pass()
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.Header().Set("Content-Length", fmt.Sprint(answer.Body.Len()))
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
	w.(http.Flusher).Flush()
	panic(http.ErrAbortHandler)
}

func faults() map[string]fault {
	return map[string]fault{
		"reset": reset, "429": status(429), "500": status(500), "503": status(503), "truncated": truncated,
		"reset after acting": answerLost(reset), "504 after acting": answerLost(status(504)),
	}
}

// spoil applies a fault to the requests that pick chooses. Watches are left alone.
func (r *recorder) spoil(f fault, pick func(*http.Request) bool) {
	r.setIntercept(func(w http.ResponseWriter, request *http.Request) bool {
		if request.URL.Query().Has("watch") || !pick(request) {
			return false
		}
		f(w, func() *httptest.ResponseRecorder {
			answer := httptest.NewRecorder()
			r.server.ServeHTTP(answer, request)
			return answer
		})
		return true
	})
}

// alternate picks every other try of each request, starting with the first.
func alternate() func(*http.Request) bool {
	var tries sync.Map
	return func(r *http.Request) bool {
		count, _ := tries.LoadOrStore(r.Method+r.URL.String()+r.Header.Get("X-Name"), new(atomic.Int64))
		return count.(*atomic.Int64).Add(1)%2 == 1
	}
}

// phases take a release through each kind of write. Each changes the files, and returns the command.
func phases(s *story) []func() []string {
	version := func(v string, more string) {
		s.chart("app", configMap("settings", "v: "+v+", edited: chart"), deployment("web", 1, "image: web:"+v), claim("data"), more,
			hook(job("migrate", "migrate:"+v), "pre-install,pre-upgrade"))
	}
	s.chart("old", configMap("old", "a: one"))
	return []func() []string{
		func() []string {
			version("one", configMap("leaves", "a: one"))
			s.state("app", "old, needs: [app]")
			return []string{"apply"}
		},
		func() []string {
			s.alpha().edit("ConfigMap/settings", "data: {edited: by-hand}")
			version("two", configMap("arrives", "a: one"))
			return []string{"apply"}
		},
		func() []string {
			s.state("app")
			return []string{"apply", "--prune"}
		},
	}
}

// converged checks the end of the phases.
func (k *kube) converged(volume string) {
	k.t.Helper()
	k.equal(k.ok("diff", "--output", "json").target("app").Action, "none")
	k.is("ConfigMap/settings", "data", "map[edited:by-hand v:two]")
	k.is("PersistentVolumeClaim/data", "metadata uid", volume)
	k.has("ConfigMap/arrives")
	k.hasNo("ConfigMap/leaves", "ConfigMap/old")
	k.equal(k.revisions("old"), "")
	revisions := k.revisions("app")
	if strings.Contains(revisions, "pending") || strings.Count(revisions, "deployed") != 1 || !strings.HasSuffix(revisions, "deployed") {
		k.t.Fatalf("the revisions are %s", revisions)
	}
}

func TestAnApplyRidesOutEachFault(t *testing.T) {
	t.Parallel()
	for name, f := range faults() {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			requests, volume := k.record(), ""
			requests.spoil(f, alternate())
			for _, phase := range phases(s) {
				s.ok(phase()...)
				volume = cmp.Or(volume, k.field("PersistentVolumeClaim/data", "metadata uid"))
			}
			k.converged(volume)
			s.equal(k.revisions("app"), "superseded deployed")
			k.hasNo("Lease/keelson-app")
		})
	}
}

// incidentPhases take a release through a rollback, a hold and a rename. It has been installed and upgraded before them.
func incidentPhases(s *story) []func() []string {
	k := s.alpha()
	version := func(v string) {
		s.chart("app", configMap("settings", "v: "+v+", edited: chart"), configMap("{{ .Release.Name }}", "a: one"), claim("data"),
			hook(configMap("undo", "a: one"), "pre-rollback"))
	}
	s.state("app")
	for _, v := range []string{"one", "two"} {
		version(v)
		s.ok("apply")
	}
	k.edit("ConfigMap/settings", "data: {added: by-hand}")
	command := func(args ...string) func() []string { return func() []string { return args } }
	return []func() []string{
		command("rollback", "-l", "name=app"),
		command("hold", "-l", "name=app", "--reason", "for longer"),
		func() []string {
			s.ok("apply").has("1 held")
			k.is("ConfigMap/settings", "data v", "one")
			return []string{"unhold", "-l", "name=app"}
		},
		func() []string {
			s.held("")
			s.replace("keelson.yaml", "name: app}", "name: shop, renamedFrom: app}")
			return []string{"apply"}
		},
	}
}

// renamed checks the end of the incident's phases.
func (k *kube) renamed(volume string) {
	k.t.Helper()
	k.equal(k.ok("diff", "--output", "json").target("shop").Action, "none")
	k.is("ConfigMap/settings", "data", "map[added:by-hand edited:chart v:two]")
	k.is("PersistentVolumeClaim/data", "metadata uid", volume)
	k.is("PersistentVolumeClaim/data", "metadata annotations meta.helm.sh/release-name", "shop")
	k.hasNo("ConfigMap/app")
	k.equal(k.revisions("app"), "")
}

// sequence is a series of commands that the tests interrupt.
type sequence struct {
	name   string
	phases func(*story) []func() []string
	// ended checks its end, given the UID of the claim.
	ended func(k *kube, volume string)
	// writes is an upper bound on the number of its writes. The last case checks the bound.
	writes int64
}

// interruptAt stops the phases at their nth write, runs that phase again, and goes on. It
// reports whether there was such a write.
func (q sequence) interruptAt(s *story, n int64, kill, landed bool) (reached bool) {
	k, phases := s.alpha(), q.phases(s)
	requests, volume := k.record(), ""
	var writes atomic.Int64
	for _, phase := range phases {
		args, running := phase(), make(chan *process, 1)
		if !reached {
			requests.spoil(func(w http.ResponseWriter, pass func() *httptest.ResponseRecorder) {
				if landed && writes.CompareAndSwap(n, n+1) {
					pass()
				}
				if kill {
					p := <-running
					running <- p
					_ = p.cmd.Process.Kill() // another write may have done so
				}
				w.WriteHeader(http.StatusForbidden)
			}, func(r *http.Request) bool {
				renewal := r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/leases/")
				return isWrite(r) && (writes.Load() >= n || !renewal && writes.Add(1) >= n)
			})
		}
		p := s.start(args...)
		running <- p
		first := p.wait()
		requests.setIntercept(nil)
		if !reached && writes.Load() >= n {
			reached = true
			s.ok(args...)
		} else {
			first.exits(0)
		}
		volume = cmp.Or(volume, k.field("PersistentVolumeClaim/data", "metadata uid"))
	}
	q.ended(k, volume)
	return reached
}

const writesOfThePhases = 38

// With KEELSON_FAULTS=all, as `make faults` sets it, every write is tried. Otherwise a seeded sample is.
func TestARunThatIsInterruptedAtAnyWriteConverges(t *testing.T) {
	t.Parallel()
	random, all := rand.New(rand.NewPCG(9, 9)), os.Getenv("KEELSON_FAULTS") == "all"
	for _, q := range []sequence{
		{"apply", phases, (*kube).converged, writesOfThePhases},
		{"incident", incidentPhases, (*kube).renamed, 26},
	} {
		for n := int64(1); n <= q.writes; n++ {
			for _, kill := range []bool{false, true} {
				landed, sampled := random.IntN(2) == 0, random.IntN(12) == 0
				if !all && !sampled {
					continue
				}
				t.Run(fmt.Sprintf("%s, write %d, kill %v, landed %v", q.name, n, kill, landed), func(t *testing.T) {
					if q.interruptAt(newStory(t), n, kill, landed) && n == q.writes {
						t.Error("there are more writes than are tried")
					}
				})
			}
		}
	}
}

func TestASilentServerIsGivenUpOnAndTheOthersFinish(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	s.replace("keelson.yaml", "  alpha: {}", "  alpha: {}\n  beta: {}")
	var silent atomic.Bool
	s.alpha().record().setIntercept(func(_ http.ResponseWriter, r *http.Request) bool {
		silent.CompareAndSwap(false, isWrite(r) && r.Header.Get("X-Name") == "settings")
		if silent.Load() {
			<-r.Context().Done()
		}
		return silent.Load()
	})
	out := s.fails("apply", "--output", "json").has("no answer within 20s")
	s.equal([]string{out.target("alpha/app").Result, out.target("beta/app").Result}, []string{"failed", "done"})
}

func TestAStallIsNotSilence(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	s.alpha().create() // in a missing namespace, nothing is read until the Lease's renewals break the silence
	var stalled atomic.Bool
	probed := make(chan struct{}, 100)
	s.alpha().record().setIntercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == "/livez" {
			probed <- struct{}{}
		}
		if strings.HasSuffix(r.URL.Path, "/configmaps/settings") && stalled.CompareAndSwap(false, true) {
			<-r.Context().Done()
			return true
		}
		return false
	})
	s.ok("apply").has("1 installed")
	s.equal(len(probed) > 0, true)
}

func TestAnExpiredWatchIsResumed(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(widget("db", "size: 1"))
	k.gatedWidgets("")
	var watches atomic.Int64
	k.record().setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !r.URL.Query().Has("watch") {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		switch watches.Add(1) {
		case 1:
			fmt.Fprintln(w, `{"type": "ERROR", `+
				`"object": {"apiVersion": "v1", "kind": "Status", "status": "Failure", "reason": "Expired", "code": 410}}`)
		case 2:
			fmt.Fprint(w, `{"type": "MODIFIED", "object": {"apiVer`)
		case 3:
			k.report("Healthy", 1) // while nothing is watching
			w.WriteHeader(http.StatusGone)
		default:
			return false
		}
		return true
	})
	s.ok("apply").has("Healthy")
}

func TestATokenThatExpiresInTheMiddleOfARun(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	requests := s.alpha().record()
	var expired atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		expired.CompareAndSwap(false, isWrite(r))
		if expired.Load() && r.Header.Get("Authorization") != "Bearer 2" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		requests.server.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.script("login.sh", `echo >> "$0.count"
echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "'$(($(wc -l < "$0.count")))'"}}'`)
	useLogin := func(user string) {
		s.write("kubeconfig",
			"{apiVersion: v1, kind: Config, clusters: [{name: c, cluster: {server: '"+server.URL+"', insecure-skip-tls-verify: true}}],\n"+
				"contexts: [{name: alpha, context: {cluster: c, user: u}}], users: [{name: u, user: "+user+"}]}")
		s.setenv("KUBECONFIG", filepath.Join(s.dir, "kubeconfig"))
		expired.Store(false)
	}
	useLogin("{token: fixed}")
	s.fails("apply").has(`rejected the credentials of context "alpha"; log in again`)
	useLogin("{exec: {apiVersion: client.authentication.k8s.io/v1, command: ./login.sh, interactiveMode: Never}}")
	s.ok("apply").has("1 installed")
}
