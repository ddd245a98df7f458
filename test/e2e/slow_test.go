package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

// delay holds back each request that pick chooses.
func (r *recorder) delay(by time.Duration, pick func(*http.Request) bool) {
	r.setIntercept(func(_ http.ResponseWriter, request *http.Request) bool {
		if pick(request) {
			select {
			case <-time.After(by):
			case <-request.Context().Done():
			}
		}
		return request.Context().Err() != nil
	})
}

func anyRequest(*http.Request) bool { return true }

func TestASlowServerFailsNothing(t *testing.T) {
	t.Parallel()
	const latency = 3 * time.Second
	t.Run("an upgrade with a new kind", func(t *testing.T) {
		s := newStory(t)
		k := s.alpha()
		s.app(deployment("web", 1, "image: web:one"))
		s.ok("apply")
		s.app(deployment("web", 1, "image: web:two"), crd("Widget", ""), widget("db", "size: 1"))
		k.record().delay(latency, anyRequest)
		s.ok("apply").has("1 upgraded").lacks("could not")
		s.equal(k.revisions("app"), "superseded deployed")
		k.has("Widget/db")
		k.hasNo("Lease/keelson-app")
	})
	t.Run("an uninstall with a long history", func(t *testing.T) {
		s := newStory(t)
		k := s.alpha()
		s.app(configMap("settings", "a: v{{ .Values.n }}"))
		s.state("app, historyMax: 20")
		for n := range 11 {
			s.ok("apply", "--set", fmt.Sprint("n=", n))
		}
		k.record().delay(latency, isWrite)
		s.ok("destroy", "--yes").lacks("could not")
		s.equal(k.revisions("app"), "")
	})
}

func TestTheTimeoutBoundsAWriteThatHangs(t *testing.T) {
	t.Parallel()
	to := func(resource string) func(*http.Request) bool {
		return func(r *http.Request) bool { return isWrite(r) && strings.Contains(r.URL.Path, resource) }
	}
	isDryRun := func(r *http.Request) bool { return r.URL.Query().Has("dryRun") }
	for name, c := range map[string]struct {
		hangs     func(*http.Request) bool
		documents []string
		revisions string
	}{
		"a patch":   {to("/configmaps"), []string{configMap("settings", "a: two")}, "deployed failed"},
		"a create":  {to("/configmaps"), []string{configMap("settings", "a: one"), configMap("new", "a: one")}, "deployed failed"},
		"a delete":  {to("/configmaps"), []string{configMap("other", "a: one")}, "deployed failed"},
		"a record":  {to("/secrets"), []string{configMap("settings", "a: two")}, "deployed"},
		"a dry run": {isDryRun, []string{configMap("settings", "a: two")}, "deployed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			s.app(configMap("settings", "a: one"), configMap("other", "a: one"))
			s.ok("apply")
			s.app(c.documents...)
			requests := k.record()
			requests.delay(time.Hour, c.hangs)
			s.fails("apply", "--timeout", "10").has("did not answer within the timeout of 10s")
			s.equal(k.revisions("app"), c.revisions)
			k.hasNo("Lease/keelson-app")
			requests.setIntercept(nil)
			s.ok("apply").has("1 upgraded")
		})
	}
}

func TestAServerThatDropsEveryConnectionIsTriedFiveTimes(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	requests := s.alpha().record()
	requests.spoil(reset, anyRequest)
	s.fails("diff").has("cannot reach", "the connection broke on each of 5 tries")
	tries := 0
	for _, request := range requests.take() {
		if request.URL.Path == "/version" {
			tries++
		}
	}
	s.equal(tries, 5)
}

func TestAWatchThatNeverSpeaksFailsNothing(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(widget("db", "size: 1"))
	k.gatedWidgets("")
	k.record().setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !r.URL.Query().Has("watch") {
			return false
		}
		k.report("Healthy", 1)
		w.Header().Set("Content-Type", "application/json")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		return true
	})
	s.ok("apply", "--timeout", "10").has("1 installed")
}

func TestTheLogOfAFailedPodKeepsNoPartOfASecret(t *testing.T) {
	const password = "Plover7Shingle"
	s := newStory(t)
	k := s.alpha()
	s.chart("app", hook(job("migrate", "fail-crash"), "pre-install"))
	s.encrypt("secret.sops.yaml", "dsn: postgres://shop:"+password+"@db.invalid/shop\n")
	s.state("app, secrets: [secret.sops.yaml]")
	k.record().setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		isLog := strings.HasSuffix(r.URL.Path, "/log")
		if isLog {
			fmt.Fprintln(w, "login with", password, "denied")
		}
		return isLog
	})
	s.fails("apply").has("login with (hidden) denied").lacks(password)
	s.helm("helm3", "history", "app", "--output", "json").has("login with (hidden) denied").lacks(password)
}
