package twin

import (
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// location matches a file with its line, as the errors of Helm and of a state name them.
var location = regexp.MustCompile(`[\w./-]+\.(?:ya?ml|json|tpl|txt|gotmpl)\b(?::\d+)*`)

// Error returns the errors of some work with only those words that its twins fail with too. If no
// twin fails in the same place, the secret itself is the cause, and only that place is told.
func Error(err error, work func(Variant) error) error {
	problems := errlist.Split(err)
	shown := make([]string, len(problems))
	for _, pair := range pairs() {
		first, second := errlist.Split(work(pair[0])), errlist.Split(work(pair[1]))
		settled := true
		for i, problem := range problems {
			whole := problem.Error()
			text := commonText(whole, first, second, !pair[0].KeepsForm)
			if shown[i] == "" || text == whole {
				shown[i] = text
			}
			settled = settled && shown[i] == whole
		}
		if settled {
			return err
		}
	}
	var masked errlist.List
	for i, problem := range problems {
		masked.Add(withText(problem, shown[i]))
	}
	return masked.Err()
}

// commonText returns "" if the twins do not both fail at the message's location.
func commonText(message string, first, second []error, blank bool) string {
	at := location.FindString(message)
	var twins []any
	for _, problems := range [][]error{first, second} {
		var lines []string
		for _, problem := range problems {
			if location.FindString(problem.Error()) == at {
				lines = append(lines, problem.Error())
			}
		}
		if len(lines) == 0 {
			return ""
		}
		twins = append(twins, strings.Join(lines, "\n"))
	}
	comparison := ComparisonFor(blank, func(string) bool { return false }) // the caller's filter comes after
	version := Version{message, comparison.Compare(message, twins)}
	return redact.Untag(Evidence{version}.maskText(message, redact.New()))
}

func withText(problem error, text string) error {
	if text == problem.Error() {
		return problem
	}
	if at := location.FindString(problem.Error()); text == "" || !strings.Contains(text, at) {
		text = strings.TrimPrefix(at+": "+redact.Mask, ": ")
	}
	reason := errlist.Reason(problem)
	if reason != nil {
		text += " (" + reason.Error() + ")"
	}
	return errlist.Reword(reason, text+"; the rest of this message may depend on a secret, and diff --show-secrets prints it")
}
