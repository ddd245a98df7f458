package secrets

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/azkv"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/kms"
	"github.com/getsops/sops/v3/pgp"

	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// CheckRecipients returns a warning for each SOPS file whose recipients are not those of its rule in
// .sops.yaml, and for whatever keeps it from telling. It needs no key and makes no request. The paths are absolute.
func CheckRecipients(paths []string) (warnings []string) {
	silence()
	var configs memo.Map[string, *creationRules]
	for _, path := range paths {
		warning, err := checkFile(path, &configs)
		if err != nil {
			warning = "the recipients of SOPS files are not checked: " + err.Error()
		}
		if warning != "" && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func checkFile(path string, configs *memo.Map[string, *creationRules]) (warning string, err error) {
	configPath := configFor(path)
	if configPath == "" {
		// With no file found, SOPS has a warning only for this name.
		if result, _ := config.LookupConfigFile(filepath.ToSlash(path)); result.Warning != "" {
			return "", errors.New("sops does not read a .sops.yml; rename it to .sops.yaml")
		}
		return "", nil
	}
	rules, err := configs.Do(configPath, func() (*creationRules, error) { return readRules(configPath) })
	if err != nil || len(rules.rules) == 0 {
		return "", err
	}
	metadata, ok := metadataOf(path)
	if !ok {
		return "", nil // reading its values reports it
	}
	rule, err := rules.find(path)
	if err != nil {
		return "", err
	}
	if rule == nil {
		return fmt.Sprintf("%s: no rule in %s covers it, so its recipients are not checked; add a rule, or widen a path_regex",
			textfile.Display(path), textfile.Display(configPath)), nil
	}
	groups, err := rule.keyGroups()
	if err != nil || groups == nil {
		return "", err
	}
	found := compareRecipients(metadata, sops.Metadata{KeyGroups: groups, ShamirThreshold: rule.Threshold})
	if len(found.lines) == 0 {
		return "", nil
	}
	return fmt.Sprintf("%s: its recipients differ from its rule at %s:\n  %s\n%s",
		textfile.Display(path), rule.at, strings.Join(found.lines, "\n  "), found.remedy(path, configPath)), nil
}

func metadataOf(path string) (metadata sops.Metadata, ok bool) {
	_, err := open(path, func(doc *document) (*File, error) {
		metadata = doc.tree.Metadata
		return nil, nil
	})
	return metadata, err == nil
}

// difference is how a file's keys differ from those of its rule.
type difference struct {
	lines []string
	// removed is set if a key that the rule no longer has can take part in opening the file.
	removed bool
	// threshold is set if `sops updatekeys` would leave the file needing another number of groups than the rule.
	threshold bool
}

// compareRecipients pays no heed to the order of keys or of groups, which does not change who can open a file.
func compareRecipients(file, rule sops.Metadata) (d difference) {
	fileGroups := slices.Clone(file.KeyGroups)
	var unmatched []int
	for number, wanted := range rule.KeyGroups {
		at := slices.IndexFunc(fileGroups, func(group sops.KeyGroup) bool {
			return len(without(group, wanted))+len(without(wanted, group)) == 0
		})
		if at < 0 {
			unmatched = append(unmatched, number)
			continue
		}
		fileGroups = slices.Delete(fileGroups, at, at+1)
	}
	// The groups that are left are paired in their order.
	for i := range max(len(unmatched), len(fileGroups)) {
		var has, wanted sops.KeyGroup
		where := "a group that the rule does not have: "
		if i < len(fileGroups) {
			has = fileGroups[i]
		}
		if i < len(unmatched) {
			wanted, where = rule.KeyGroups[unmatched[i]], fmt.Sprintf("group %d: ", unmatched[i]+1)
		}
		if max(len(file.KeyGroups), len(rule.KeyGroups)) == 1 {
			where = ""
		}
		for _, name := range without(wanted, has) {
			d.lines = append(d.lines, where+"it lacks "+name)
		}
		for _, name := range without(has, wanted) {
			d.lines, d.removed = append(d.lines, where+"it still has "+name), true
		}
	}
	if has, wanted := groupsNeeded(file), groupsNeeded(rule); has != wanted {
		d.lines = append(d.lines, fmt.Sprintf("it takes %s to open, and the rule asks for %d", model.Count(has, "key group"), wanted))
		d.threshold = groupsNeeded(sops.Metadata{KeyGroups: rule.KeyGroups, ShamirThreshold: file.ShamirThreshold}) != wanted
	}
	return d
}

func groupsNeeded(metadata sops.Metadata) int {
	groups := len(metadata.KeyGroups)
	return min(cmp.Or(metadata.ShamirThreshold, groups), groups)
}

// without names the keys of a group that the other group does not have.
func without(group, other sops.KeyGroup) (names []string) {
	for _, key := range group {
		name := key.TypeToIdentifier() + " " + shorten(identity(key), 200)
		if !slices.ContainsFunc(other, func(k keys.MasterKey) bool { return sameKey(key, k) }) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// sameKey lets an Azure key without a version stand for any version, since only Azure knows the newest.
func sameKey(a, b keys.MasterKey) bool {
	x, _ := a.(*azkv.MasterKey)
	y, _ := b.(*azkv.MasterKey)
	if x != nil && y != nil && (x.Version == "" || y.Version == "") {
		return x.VaultURL == y.VaultURL && x.Name == y.Name
	}
	return a.TypeToIdentifier() == b.TypeToIdentifier() && identity(a) == identity(b)
}

// identity leaves out what does not make it another key: an SSH key's comment, the case of a
// fingerprint, and the role, profile and context with which an AWS key is used.
func identity(key keys.MasterKey) string {
	switch key := key.(type) {
	case *age.MasterKey:
		words := strings.Fields(key.Recipient)
		return strings.Join(words[:min(2, len(words))], " ")
	case *pgp.MasterKey:
		return strings.ToUpper(key.Fingerprint)
	case *kms.MasterKey:
		return key.Arn
	default:
		return key.ToString()
	}
}

// remedy names the configuration where sops, which looks for it from the working directory, would take another.
func (d difference) remedy(path, configPath string) string {
	program := "sops"
	if here, _ := filepath.Abs("file"); configFor(here) != configPath {
		program += " --config " + model.ShellWord(textfile.Display(configPath))
	}
	file := textfile.Display(path)
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	file = model.ShellWord(file)
	switch {
	case d.threshold:
		return fmt.Sprintf("run `%[1]s decrypt %[2]s | %[1]s encrypt --filename-override %[2]s --output %[2]s`, "+
			"since updatekeys keeps a file's threshold", program, file)
	case d.removed:
		return fmt.Sprintf("run `%[1]s updatekeys %[2]s && %[1]s rotate --in-place %[2]s`, "+
			"so that a removed key cannot open later versions", program, file)
	default:
		return fmt.Sprintf("run `%s updatekeys %s`", program, file)
	}
}
