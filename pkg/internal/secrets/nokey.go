package secrets

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/keys"
	"github.com/getsops/sops/v3/pgp"

	"github.com/keelson/keelson/pkg/internal/textfile"
)

// ErrNoKey matches the error of a file that no key here can decrypt. Its last line is the remedy.
var ErrNoKey = errors.New("no usable key")

type lockedError string

func (e lockedError) Error() string { return string(e) }
func (lockedError) Unwrap() error   { return ErrNoKey }

// noKeyError lists the file's recipients, and where their keys were looked for.
func noKeyError(metadata *sops.Metadata, failures map[string]error) error {
	lines := []string{"no key here can decrypt it; it is encrypted for:"}
	if groups := len(metadata.KeyGroups); groups > 1 {
		lines[0] = fmt.Sprintf("it needs a key from %d of its %d key groups; these are not available:",
			cmp.Or(metadata.ShamirThreshold, groups), groups)
	}
	var ageErr error
	triedPGP := false
	for number, group := range metadata.KeyGroups {
		for _, key := range group {
			err := failures[string(key.EncryptedDataKey())]
			if err == nil {
				continue
			}
			line := describeKey(key, err)
			if len(metadata.KeyGroups) > 1 {
				line = fmt.Sprintf("group %d: %s", number+1, line)
			}
			lines = append(lines, "  "+line)
			if key.TypeToIdentifier() == age.KeyTypeIdentifier {
				ageErr = err
			}
			triedPGP = triedPGP || key.TypeToIdentifier() == pgp.KeyTypeIdentifier
		}
	}
	remedy := "get access to one of these keys"
	if ageErr != nil {
		lines = append(lines, "age keys were looked for in "+strings.Join(agePlaces(ageErr.Error()), ", "))
		remedy = "set " + age.SopsAgeKeyFileEnv + " to a file with one of these keys"
	}
	if triedPGP {
		lines = append(lines, "PGP keys were looked for in "+pgpPlace())
	}
	if os.Getenv("SOPS_KEYSERVICE") != "" {
		lines = append(lines, "SOPS_KEYSERVICE is not supported, so no remote key service was asked")
	}
	lines = append(lines, remedy+", or ask someone who has one to add yours with `sops updatekeys`")
	return lockedError(strings.Join(lines, "\n"))
}

func describeKey(key keys.MasterKey, err error) string {
	kind, text := key.TypeToIdentifier(), err.Error()
	name := kind + " " + shorten(key.ToString(), 160)
	switch {
	case kind != age.KeyTypeIdentifier && kind != pgp.KeyTypeIdentifier:
		// A key service never sees plaintext, and only it can say why it refused.
		return name + ": " + shorten(text, 400)
	case strings.Contains(strings.ToLower(text), "passphrase"), strings.Contains(text, "pinentry"), strings.Contains(text, "ioctl"):
		return name + " (a passphrase was wrong, or could not be asked for)"
	case strings.Contains(text, " plugin"):
		return name + " (an age plugin failed or is not installed)"
	default:
		return name
	}
}

func shorten(text string, limit int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return string(runes)
}

// agePlaces describes each source of age keys. SOPS's report is searched but never
// quoted: it repeats key commands and paths, into which people paste private keys.
func agePlaces(report string) []string {
	unreadable := func(place string) bool { return strings.Contains(report, "failed to parse '"+place+"'") }
	var places []string
	for _, variable := range []string{
		age.SopsAgeKeyEnv, age.SopsAgeKeyFileEnv, age.SopsAgeKeyCmdEnv, age.SopsAgeSshPrivateKeyFileEnv, age.SopsAgeSshPrivateKeyCmdEnv,
	} {
		value, set := os.LookupEnv(variable)
		state := "set"
		switch {
		case !set && variable != age.SopsAgeKeyEnv && variable != age.SopsAgeKeyFileEnv:
			continue
		case !set:
			state = "not set"
		case value == "":
			state = "empty"
		case unreadable(variable) && strings.HasSuffix(variable, "_FILE"):
			state = whyUnreadable(value)
		case unreadable(variable):
			state = "not a valid age key"
		case strings.HasSuffix(variable, "_CMD") && strings.Contains(report, "command "+value):
			state = "the command failed"
		case strings.HasSuffix(variable, "_FILE"):
			state = describeKeyFile(value)
		}
		places = append(places, fmt.Sprintf("%s (%s)", variable, state))
	}
	if path := defaultAgeKeyFile(); unreadable(path) {
		places = append(places, path+" ("+whyUnreadable(path)+")")
	} else if path != "" {
		places = append(places, path)
	}
	return append(places, "~/.ssh")
}

// whyUnreadable recognises what `age-keygen > FILE` leaves in Windows PowerShell.
func whyUnreadable(keyFile string) string {
	data, _ := textfile.ReadRaw(keyFile) // SOPS has just read it
	for _, mark := range []string{"\ufeff", "\xff\xfe", "\xfe\xff"} {
		if bytes.HasPrefix(data, []byte(mark)) {
			return "starts with a byte order mark; save it as UTF-8 without one"
		}
	}
	return "not a valid age key"
}

func describeKeyFile(path string) string {
	for _, mark := range []string{"AGE-SECRET-KEY-", "AGE-PLUGIN-", "PRIVATE KEY", "\n"} {
		if strings.Contains(path, mark) {
			return "holds a key, where the path of a file belongs"
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return shorten(path, 160) + ": " + errors.Unwrap(err).Error()
	}
	_ = f.Close()
	return path
}

func defaultAgeKeyFile() string {
	dir, _ := os.UserConfigDir()
	if runtime.GOOS == "darwin" {
		dir = cmp.Or(os.Getenv("XDG_CONFIG_HOME"), dir)
	}
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.FromSlash(age.SopsAgeKeyUserConfigPath))
}

func pgpPlace() string {
	program := cmp.Or(os.Getenv(pgp.SopsGpgExecEnv), "gpg")
	if _, err := exec.LookPath(program); err != nil {
		return fmt.Sprintf("%s (%s is not installed)", gnupgHome(), program)
	}
	return gnupgHome()
}
