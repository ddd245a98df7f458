package state

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/errlist"
)

// settingsOf returns a release's settings over the state's, with Helmfile's other spellings
// brought to the keys that the rest of the package reads.
func (r *reader) settingsOf(doc *document, spec *releaseSpec) (settings, error) {
	out, own := doc.spec.HelmDefaults.canonical(), spec.Settings.canonical()
	override(&out, own)
	var problems errlist.List
	// Helmfile puts these last on Helm's command line, so they win over the keys.
	problems.Add(r.applyArgs(&out, "args", out.Args), r.applyArgs(&out, "syncArgs", out.SyncArgs))
	var offline settings
	problems.Add(r.applyArgs(&offline, "templateArgs", out.TemplateArgs))
	out.offline = offline.offline
	return out, problems.Err()
}

func (s settings) canonical() settings {
	if is(s.RollbackOnFailure) || s.Atomic == nil {
		s.Atomic = s.RollbackOnFailure
	}
	if is(s.DisableOpenAPIValidation) || s.DisableValidation == nil {
		s.DisableValidation = s.DisableOpenAPIValidation
	}
	if s.CRDs == "" && s.SkipCRDs != nil {
		if s.CRDs = "upgrade"; *s.SkipCRDs {
			s.CRDs = "skip"
		}
	}
	if s.Wait == nil && s.TrackMode == "kubedog" {
		s.Wait = new(true)
	}
	return s
}

// switches are Helm's flags without a value that stand for a key.
func (s *settings) switches() map[string]**bool {
	return map[string]**bool{
		"--wait": &s.Wait, "--wait-for-jobs": &s.WaitForJobs, "--atomic": &s.Atomic, "--rollback-on-failure": &s.Atomic,
		"--cleanup-on-fail": &s.CleanupOnFail, "--create-namespace": &s.CreateNamespace, "--devel": &s.Devel,
		"--plain-http": &s.PlainHTTP, "--insecure-skip-tls-verify": &s.InsecureSkipTLSVerify, "--take-ownership": &s.TakeOwnership,
		"--disable-openapi-validation": &s.DisableValidation, "--skip-schema-validation": &s.SkipSchemaValidation, "--skip-crds": &s.SkipCRDs,
	}
}

// harmlessArgs change neither what is rendered nor where it goes.
const harmlessArgs = "--debug --install -i --reset-values --force --force-replace --force-conflicts --server-side --recreate-pods " +
	"--dependency-update --hide-notes --render-subchart-notes --description --burst-limit --qps --tiller-namespace " +
	"--three-way-merge --context --color --no-color --suppress-secrets --disable-validation"

// applyArgs maps Helm's flags to settings, and refuses those that it cannot.
func (r *reader) applyArgs(s *settings, key string, args []text) error {
	var words []text
	for _, arg := range args {
		for word := range strings.FieldsSeq(arg.value) {
			words = append(words, text{arg.place, word})
		}
	}
	var problems errlist.List
	for len(words) > 0 {
		at := words[0].place
		flag, value, _ := strings.Cut(words[0].value, "=")
		for words = words[1:]; len(words) > 0 && !strings.HasPrefix(words[0].value, "-"); words = words[1:] {
			value = cmp.Or(value, words[0].value)
		}
		if key == "templateArgs" && s.offline.applyArg(flag, text{at, value}) {
			continue
		}
		mapped, valid := s.applyArg(flag, text{at, value})
		switch {
		case !valid:
			problems.Add(at.Errorf("%s: %s cannot take that value; correct it", key, flag))
		case key == "templateArgs" && (mapped || flag == "--dry-run" || flag == "--validate" || flag == "--include-crds"):
			r.warnIdle(at, key, "keelson template has flags of its own, such as --validate")
		case mapped:
		case slices.Contains(strings.Fields(harmlessArgs), flag):
			r.warnIdle(at, flag+" in "+key, "no helm command is run")
		default:
			// What stands in a flag's place may be a stray value, and secret.
			if !strings.HasPrefix(flag, "-") {
				flag = "a word that is no flag"
			}
			problems.Add(at.Errorf("%s in %q is not supported: no helm command is run; say it with a release's keys, such as set or values", flag, key))
		}
	}
	return problems.Err()
}

// offlineCluster is what templateArgs say about the cluster of a render that has none.
type offlineCluster struct {
	kubeVersion text
	apiVersions []string
}

func (c *offlineCluster) applyArg(flag string, value text) bool {
	switch flag {
	case "--api-versions", "-a":
		c.apiVersions = append(c.apiVersions, strings.Split(value.value, ",")...)
	case "--kube-version":
		c.kubeVersion = value
	default:
		return false
	}
	return true
}

func (s *settings) applyArg(flag string, value text) (mapped, valid bool) {
	if setting, ok := s.switches()[flag]; ok {
		on, err := strconv.ParseBool(cmp.Or(value.value, "true"))
		if *setting = &on; flag == "--skip-crds" && on {
			s.CRDs = "skip"
		}
		return true, err == nil
	}
	switch flag {
	case "--kube-context":
		s.KubeContext = value
		return true, value.value != ""
	case "--history-max":
		count, err := strconv.Atoi(value.value)
		s.HistoryMax = &count
		return true, err == nil && count >= 0
	case "--timeout":
		duration, err := time.ParseDuration(value.value)
		if err != nil {
			duration, err = time.ParseDuration(value.value + "s")
		}
		s.Timeout = new(int(duration.Seconds()))
		return true, err == nil && duration >= 0
	}
	return false, true
}
