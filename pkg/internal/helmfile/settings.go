package helmfile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

// Settings are a release's settings over helmDefaults, with Helmfile's synonyms and Helm's flags
// translated to Keelson's keys.
type Settings struct {
	statefile.Settings
	// KubeVersion and APIVersions come from templateArgs. They describe the cluster for a render that has none.
	KubeVersion strictyaml.Text
	APIVersions []string
	// DefaultKeyring is that of helmDefaults. A repository's comes between it and the release's own.
	DefaultKeyring strictyaml.Text
}

// MergeSettings merges a release's settings into helmDefaults. It refuses the flags that it cannot translate.
func MergeSettings(defaults, own statefile.Settings, w *Warner) (Settings, error) {
	s := Settings{Settings: translateSynonyms(defaults), DefaultKeyring: defaults.Keyring}
	s.Keyring = strictyaml.Text{}
	// Only a release's false wins over a repository's verify.
	if !isTrue(s.Verify) {
		s.Verify = nil
	}
	override(&s.Settings, translateSynonyms(own))
	// Helmfile puts these last on Helm's command line, so they win over the keys.
	err := errlist.Join(s.applyArgs("args", s.Args, w), s.applyArgs("syncArgs", s.SyncArgs, w), s.applyTemplateArgs(w))
	return s, err
}

func translateSynonyms(s statefile.Settings) statefile.Settings {
	if isTrue(s.RollbackOnFailure) || s.Atomic == nil {
		s.Atomic = s.RollbackOnFailure
	}
	if isTrue(s.DisableOpenAPIValidation) || s.DisableValidation == nil {
		s.DisableValidation = s.DisableOpenAPIValidation
	}
	if s.CRDs == "" && s.SkipCRDs != nil {
		s.CRDs = "upgrade"
		if *s.SkipCRDs {
			s.CRDs = "skip"
		}
	}
	if s.Wait == nil && s.TrackMode == "kubedog" {
		s.Wait = new(true)
	}
	return s
}

// helmFlag is one flag of a Helm command line. The Text is its value.
type helmFlag struct {
	strictyaml.Text
	name string
}

// parseFlags reads "--name value" and "--name=value", which may be split over several items of the list.
func parseFlags(args []strictyaml.Text) (flags []helmFlag) {
	for _, arg := range args {
		for word := range strings.FieldsSeq(arg.Value) {
			if len(flags) > 0 && !strings.HasPrefix(word, "-") {
				last := &flags[len(flags)-1]
				last.Value = cmp.Or(last.Value, word)
				continue
			}
			name, value, _ := strings.Cut(word, "=")
			flags = append(flags, helmFlag{arg.WithValue(value), name})
		}
	}
	return flags
}

func (s *Settings) applyArgs(key string, args []strictyaml.Text, w *Warner) error {
	var problems errlist.List
	for _, flag := range parseFlags(args) {
		known, err := s.applyFlag(key, flag)
		if !known {
			err = checkOtherFlag(key, flag, w)
		}
		problems.Add(err)
	}
	return problems.Err()
}

// applyTemplateArgs takes only the description of the cluster. The other flags are checked and change nothing.
func (s *Settings) applyTemplateArgs(w *Warner) error {
	const key = "templateArgs"
	var problems errlist.List
	for _, flag := range parseFlags(s.TemplateArgs) {
		switch known, err := new(Settings).applyFlag(key, flag); {
		case flag.name == "--api-versions" || flag.name == "-a":
			s.APIVersions = append(s.APIVersions, strings.Split(flag.Value, ",")...)
		case flag.name == "--kube-version":
			s.KubeVersion = flag.Text
		case err != nil:
			problems.Add(err)
		case known || slices.Contains([]string{"--dry-run", "--validate", "--include-crds"}, flag.name):
			w.NoEffect(flag.Place, key, "keelson template has flags of its own, such as --validate")
		default:
			problems.Add(checkOtherFlag(key, flag, w))
		}
	}
	return problems.Err()
}

// applyFlag sets the key that a flag stands for, and reports whether there is one.
func (s *Settings) applyFlag(key string, flag helmFlag) (known bool, err error) {
	var valid bool
	switch setting := s.booleanFlags()[flag.name]; {
	case setting != nil:
		on, err := strconv.ParseBool(cmp.Or(flag.Value, "true"))
		*setting, valid = &on, err == nil
		if flag.name == "--skip-crds" && on {
			s.CRDs = "skip"
		}
	case flag.name == "--kube-context":
		s.KubeContext, valid = flag.Text, flag.Value != ""
	case flag.name == "--keyring":
		s.Keyring, valid = flag.Text, flag.Value != ""
	case flag.name == "--history-max":
		count, err := strconv.Atoi(flag.Value)
		s.HistoryMax, valid = &count, err == nil && count >= 0
	case flag.name == "--timeout":
		duration, err := time.ParseDuration(flag.Value)
		if err != nil {
			duration, err = time.ParseDuration(flag.Value + "s")
		}
		s.Timeout, valid = new(int(duration.Seconds())), err == nil && duration >= 0
	default:
		return false, nil
	}
	if !valid {
		return true, flag.Errorf("%s: %s cannot take that value; correct it", key, flag.name)
	}
	return true, nil
}

func (s *Settings) booleanFlags() map[string]**bool {
	return map[string]**bool{
		"--atomic":                     &s.Atomic,
		"--cleanup-on-fail":            &s.CleanupOnFail,
		"--create-namespace":           &s.CreateNamespace,
		"--devel":                      &s.Devel,
		"--disable-openapi-validation": &s.DisableValidation,
		"--insecure-skip-tls-verify":   &s.InsecureSkipTLSVerify,
		"--plain-http":                 &s.PlainHTTP,
		"--rollback-on-failure":        &s.Atomic,
		"--skip-crds":                  &s.SkipCRDs,
		"--skip-schema-validation":     &s.SkipSchemaValidation,
		"--take-ownership":             &s.TakeOwnership,
		"--verify":                     &s.Verify,
		"--wait":                       &s.Wait,
		"--wait-for-jobs":              &s.WaitForJobs,
	}
}

// harmlessFlags change neither what is rendered nor where it goes.
const harmlessFlags = "--debug --install -i --reset-values --force --force-replace --force-conflicts --server-side --recreate-pods " +
	"--dependency-update --hide-notes --render-subchart-notes --description --burst-limit --qps --tiller-namespace " +
	"--three-way-merge --context --color --no-color --suppress-secrets --disable-validation"

// checkOtherFlag warns of a harmless flag that no key stands for, and refuses any other.
func checkOtherFlag(key string, flag helmFlag, w *Warner) error {
	name := flag.name
	if slices.Contains(strings.Fields(harmlessFlags), name) {
		w.NoEffect(flag.Place, name+" in "+key, "no helm command is run")
		return nil
	}
	// A stray word may be a secret value, so it is not repeated.
	if !strings.HasPrefix(name, "-") {
		name = "a word that is no flag"
	}
	return flag.Errorf("%s in %q is not supported: no helm command is run; say it with a release's keys, such as set or values", name, key)
}
