package refs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/keelson/keelson/pkg/internal/secrets"
)

func lookupIn(ctx context.Context, r *Resolver, dir string) Lookup {
	return func(reference *Reference) (any, error) { return r.Resolve(ctx, reference, Origin{Dir: dir}) }
}

func localFiles(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"doc.yaml":     "db: {port: 5432, tls: true, since: 2020-01-02, list: [hunter2], password: hunter2, none: null}\n",
		"windows.yaml": "\ufeffa: b\r\n",
		"text":         "hunter2\n",
		"broken.yaml":  "hunter2: *hunter2\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("WORD", "hunter2")
	t.Setenv("NAME", "doc")
	t.Setenv("WITH_QUERY", "a?hunter2=b")
	t.Setenv("WITH_STEPS", "hunter2/b")
	return dir
}

func TestLocalStores(t *testing.T) {
	lookup := lookupIn(t.Context(), &Resolver{}, localFiles(t))
	for source, want := range map[string]any{
		"ref+echo://a/b/":                                "a/b",
		"ref+echo://a/b/c#/a/b":                          "c",
		"ref+echo://a%2Bb%20c":                           "a+b c",
		"ref+file://text":                                "hunter2\n",
		"ref+file://text?encode=base64":                  "aHVudGVyMgo=",
		"ref+file://doc.yaml#/db/port":                   5432,
		"ref+file://doc.yaml#db/tls":                     true,
		"ref+file://doc.yaml#/db/since":                  "2020-01-02",
		"ref+file://doc.yaml#/db/list":                   []any{"hunter2"},
		"ref+file://windows.yaml#/a":                     "b",
		"db:ref+file://doc.yaml#/db/port":                "db:5432",
		"ref+envsubst://$WORD":                           "hunter2",
		"ref+envsubst://${NOT_SET:-other}":               "other",
		"ref+file://ref+envsubst://$NAME+.yaml#/db/port": 5432,
		"ref+exec://cat/text":                            "hunter2",
		"ref+exec://cat?args=text&trim=false":            "hunter2\n",
		"ref+exec://cat/doc.yaml#/db/port":               5432,
		"ref+exec://printenv/GIVEN?env_GIVEN=yes":        "yes",
	} {
		got, err := Expand(source, lookup)
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", source, err, diff)
		}
	}
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	lookup := lookupIn(t.Context(), &Resolver{SOPS: secrets.NewStore()}, localFiles(t))
	t.Setenv("OP_SERVICE_ACCOUNT_TOKEN", "")
	for source, want := range map[string]string{
		"ref+doppler://a/b":                               `the store "doppler" is not supported; use one of awssecrets, `,
		"ref+echo://ref+tfstate://a/b":                    `the store "tfstate" is not supported`,
		"ref+file://text?encod=base64":                    `file has no option "encod"; did you mean "encode"?`,
		"ref+file://text?encode=hex":                      "takes raw or base64",
		"ref+file://text?secret_id=hunter2":               "secret_id=(hidden)",
		"ref+file://100%":                                 "write % as %25",
		"ref+file://#/a":                                  "it has no path",
		"ref+exec://true?timeout=1m":                      "not a number of seconds",
		"ref+file://absent":                               "starts at the folder of the state file",
		"ref+file://ref+envsubst://$WORD":                 "(hidden)",
		"ref+file://doc.yaml#/db/absent":                  "the secret has no value at db/absent",
		"ref+file://doc.yaml#/db/none":                    "the secret has no value at db/none",
		"ref+file://doc.yaml#/db/password/more":           "db/password is not a map",
		"ref+file://text#/key":                            "not a map in YAML or JSON",
		"ref+file://broken.yaml#/key":                     "not a map in YAML or JSON",
		"in ref+file://doc.yaml#/db":                      "gives a map or a list",
		"ref+envsubst://$NOT_SET":                         "NOT_SET",
		"ref+exec://cat/text/absent":                      "exit status 1",
		"ref+exec://sleep/60?timeout=1":                   "did not end within 1s",
		"ref+sops://doc.yaml#/db":                         "not a SOPS file in the format yaml",
		"ref+sops://text?format=toml":                     `SOPS has no format "toml"`,
		"ref+file://ref+envsubst://$WITH_QUERY":           "the details may quote an inner",
		"ref+file://doc.yaml#/ref+envsubst://$WITH_STEPS": "the secret lacks the key",
		"ref+op://vault/item/field":                       "OP_SERVICE_ACCOUNT_TOKEN is not set",
	} {
		_, err := Expand(source, lookup)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v; want %q", source, err, want)
		}
	}
}

func TestOptionsThatWouldBeIgnoredAreRefused(t *testing.T) {
	for source, want := range map[string]string{
		"ref+vault://kv/db?auth_method=oidc#/a":     "takes token, approle",
		"ref+k8s://v1/Secret/a/b/c?inCluster=false": "can only be switched on",
	} {
		_, err := Expand(source, func(r *Reference) (any, error) { return "", r.Check() })
		if !errors.Is(err, ErrMalformed) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v; want %q", source, err, want)
		}
	}
}

func TestNoExecRunsNoProgram(t *testing.T) {
	dir := t.TempDir()
	kubeconfig := `{current-context: a, contexts: [{name: a, context: {cluster: a, user: a}}],
clusters: [{name: a, cluster: {server: "` + vaultAt(t, func(http.ResponseWriter, *http.Request) {}) + `"}}]}`
	// client-go uses a login program only over TLS.
	kubeconfig = strings.NewReplacer("http:", "https:", "]}", `], users: [{name: a, user: {exec:
{apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: touch, args: ["`+dir+`/ran"]}}}]}`).Replace(kubeconfig)
	if err := os.WriteFile(filepath.Join(dir, "kubeconfig"), []byte(kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, source := range []string{"ref+exec://touch/ran", "ref+k8s://v1/Secret/a/b/c?kubeConfigPath=kubeconfig"} {
		_, err := Expand(source, lookupIn(t.Context(), &Resolver{NoExec: "--no-exec"}, dir))
		if _, statErr := os.Stat(filepath.Join(dir, "ran")); statErr == nil || !strings.Contains(fmt.Sprint(err), "--no-exec forbids") {
			t.Errorf("%s gives %v, and its program left %v", source, err, statErr)
		}
	}
}

// vaultAt points vault references at a server whose reads are the handler's. It controls when they are answered.
func vaultAt(t *testing.T, read http.HandlerFunc) (address string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/sys/") {
			fmt.Fprint(w, `{"data": {"path": "kv/"}}`)
		} else {
			read(w, r)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("VALS_ADDRESS", server.URL)
	t.Setenv("VAULT_AGENT_ADDR", "")
	t.Setenv("VAULT_AUTH_METHOD", "")
	t.Setenv("VAULT_TOKEN", "made-up")
	t.Setenv("VAULT_MAX_RETRIES", "0")
	return server.URL
}

func TestOnlyTheLoopbackAddressItselfIsSparedTheCertificateCheck(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": {"path": "kv/", "key": "answered"}}`)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	lookalike := strings.Replace(server.URL, "127.0.0.1", "localhost", 1) + "/127.0.0.1"
	for scheme, prefix := range map[string]string{"vault": "VAULT_", "openbao": "BAO_"} {
		for name, value := range map[string]string{"AGENT_ADDR": "", "AUTH_METHOD": "", "SKIP_VERIFY": "false", "MAX_RETRIES": "0"} {
			t.Setenv(prefix+name, value)
		}
		t.Setenv(prefix+"TOKEN", "made-up")
		for _, test := range []struct{ variable, option, want string }{
			{server.URL, "", "answered"},
			{lookalike, "", "failed to verify certificate"},
			{server.URL, lookalike, "give the address in " + prefix + "ADDR"},
		} {
			t.Setenv(prefix+"ADDR", test.variable)
			result, err := Expand("ref+"+scheme+"://kv/db?address="+test.option+"#/key", lookupIn(t.Context(), &Resolver{}, ""))
			if !strings.Contains(fmt.Sprint(result, err), test.want) {
				t.Errorf("%s with %+v gives %v, %v", scheme, test, result, err)
			}
		}
	}
}

func manyUses(n int, format string) []Use {
	tree := map[string]any{}
	for i := range n {
		tree[fmt.Sprint(i)] = fmt.Sprintf(format, i)
	}
	return Uses(tree)
}

func TestSecretsAreFetchedOnceAndAtOnce(t *testing.T) {
	var reads atomic.Int32
	var together sync.WaitGroup
	together.Add(maxRequests)
	vaultAt(t, func(w http.ResponseWriter, _ *http.Request) {
		// The first read logs in alone. The next ones are answered only when all of them have come.
		if n := reads.Add(1); n > 1 && n <= 1+maxRequests {
			together.Done()
			together.Wait()
		}
		fmt.Fprint(w, `{"data": {"user": "u", "port": 1}}`)
	})
	uses := append(manyUses(40, "ref+vault://kv/%d#/user"), manyUses(40, "secretref+vault://kv/%d#port")...)
	results, errs := ExpandAll(uses, lookupIn(t.Context(), &Resolver{}, ""))
	if err := errors.Join(errs...); err != nil || reads.Load() != 40 || results[0] != "u" || results[79] != 1 {
		t.Errorf("%d reads gave %v, %v", reads.Load(), results, err)
	}
}

func TestASilentStoreIsWaitedForOnce(t *testing.T) {
	var reads atomic.Int32
	vaultAt(t, func(http.ResponseWriter, *http.Request) {
		reads.Add(1)
		<-t.Context().Done()
	})
	_, errs := ExpandAll(manyUses(100, "ref+vault://kv/%d?timeout=1#/a"), lookupIn(t.Context(), &Resolver{}, ""))
	for _, err := range errs {
		if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "no answer within 1s") {
			t.Fatalf("got %v", err)
		}
	}
	if reads.Load() > 1 {
		t.Errorf("the store was asked %d times", reads.Load())
	}
}

func TestAnInterruptionEndsTheWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	vaultAt(t, func(http.ResponseWriter, *http.Request) {
		cancel()
		<-t.Context().Done()
	})
	_, errs := ExpandAll(manyUses(2, "ref+vault://kv/%d?timeout=3600#/a"), lookupIn(ctx, &Resolver{}, ""))
	if !errors.Is(errs[0], context.Canceled) || !errors.Is(errs[1], context.Canceled) {
		t.Errorf("got %v", errs)
	}
}
