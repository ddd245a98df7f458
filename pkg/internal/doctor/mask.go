package doctor

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
)

const (
	maxLine     = 600
	maxEvidence = 12
)

// masker keeps credentials out of the report: those that it has been shown, by value, and
// others by their form, since Argo CD's messages repeat addresses and command lines.
type masker struct {
	// known is the run's redactor. What doctor finds goes into learnt instead, because the run's
	// redactor filters all output and would also rewrite rule ids and headings.
	known, learnt *redact.Redactor
}

const (
	credentialName = `(?:password|passwd|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|signature|credential|[?&]sig)`
	// inQuotes allows for JSON inside a JSON string.
	inQuotes = `\\"(?:[^\\]|\\[^"])*\\"|"(?:[^"\\]|\\.)*"|'[^']*'`
)

var (
	// The last @ ends the user, because a password that was not escaped may hold any character.
	userInfo   = regexp.MustCompile(`(?i)([a-z][a-z0-9+.-]*://)(\S+)@(\S{0,7})`)
	afterLabel = regexp.MustCompile(`(?i)(` + strings.Join([]string{
		`--set(?:-string|-json|-literal)?[ =][^\s=]+=`,
		`--(?:password|token|client-secret)[ =]`,
		`authorization"?[:=] ?"?(?:bearer|basic|token) `,
		credentialName + `=`,
		`(?:password|passwd): `,
	}, "|") + `)(?:` + inQuotes + `|\S+)`)
	afterKey = regexp.MustCompile(`(?i)(` + credentialName + `\\?["']?: ?)(?:` + inQuotes + `)`)
	// After these words, prose is as likely as a credential, so the value must look like one.
	afterWord = regexp.MustCompile(`(?i)((?:bearer|token:) )[\w.~+/=-]*\d[\w.~+/=-]{7,}`)
	// A refused write of a Secret is echoed, as JSON or as a Go map.
	secretData = regexp.MustCompile(`(\\*"(?:data|stringData)\\*": ?\{)[^}]*|(\b(?:data|stringData):map\[)[^\]]*`)
	byForm     = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)|` +
		`\b(?:gh[pousr]_|github_pat_|glpat-|gldt-|xox[abp]-|AGE-SECRET-KEY-)[\w-]{8,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`)
)

// credentialIn returns the user and password in a match of userInfo, or "" if it has none.
func credentialIn(match []string) string {
	if match[2] == "git" || match[3] == "sha256:" && !strings.Contains(match[2], "@") {
		return ""
	}
	return match[2]
}

// learnAddress makes the password of an address secret, or its user if that stands alone, as a token does.
func (m *masker) learnAddress(address string) {
	match := userInfo.FindStringSubmatch(address)
	if match == nil {
		return
	}
	credential, password, _ := strings.Cut(credentialIn(match), ":")
	if password != "" && password != "x-oauth-basic" {
		credential = password
	} else if len(credential) < 16 { // a user's name, such as an Azure organisation's, which is in the path too
		return
	}
	m.learnt.Add(credential)
	if unescaped, err := url.PathUnescape(credential); err == nil {
		m.learnt.Add(unescaped)
	}
}

func (m *masker) text(text string) string {
	text = m.learnt.Text(m.known.Text(text))
	text = userInfo.ReplaceAllStringFunc(text, func(address string) string {
		if match := userInfo.FindStringSubmatch(address); credentialIn(match) != "" {
			return match[1] + redact.Mask + "@" + match[3]
		}
		return address
	})
	text = byForm.ReplaceAllLiteralString(text, redact.Mask)
	text = secretData.ReplaceAllString(text, "${1}${2}"+redact.Mask)
	for _, pattern := range []*regexp.Regexp{afterLabel, afterKey, afterWord} {
		text = pattern.ReplaceAllString(text, "${1}"+redact.Mask)
	}
	return text
}

// finding masks before it splits and cuts, since half of a secret is no longer recognised.
func (m *masker) finding(f Finding) Finding {
	var lines []string
	for _, evidence := range f.Evidence {
		for line := range strings.Lines(m.text(evidence)) {
			line = strings.TrimRight(line, " \r\n")
			if line != "" {
				lines = append(lines, shorten(line))
			}
		}
	}
	if extra := len(lines) - maxEvidence; extra > 1 {
		lines = append(lines[:maxEvidence], "and "+model.Count(extra, "more line"))
	}
	f.Object = m.known.Text(f.Object)
	f.Message = m.text(f.Message)
	f.Evidence = lines
	f.Fix = m.text(f.Fix)
	if f.API != nil {
		for i, use := range f.API.Uses {
			f.API.Uses[i].Object, f.API.Uses[i].Template = m.text(use.Object), m.text(use.Template)
		}
	}
	return f
}

// shorten keeps both ends: a chain of errors names its subject first and its cause last.
func shorten(line string) string {
	if runes := []rune(line); len(runes) > maxLine {
		return string(runes[:maxLine/2]) + " … " + string(runes[len(runes)-maxLine/2:])
	}
	return line
}

var logLine = regexp.MustCompile(`(?m)^\s*log of \S+: .*$`)

// withoutLogs drops what the gate quotes of a container's log, where a credential can have any form.
func withoutLogs(text string) string { return logLine.ReplaceAllLiteralString(text, "") }
