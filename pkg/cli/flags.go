package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/model"
)

// The formats of --output.
const (
	formatText     = "text"
	formatJSON     = "json"
	formatMarkdown = "markdown"
	formatHTML     = "html"
)

// choice is a flag with a fixed set of values, the first of which is the default.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		advice := ""
		if value == "simple" && slices.Contains(c.allowed, formatMarkdown) { // a format of helm-diff
			advice = "; for a plan without the objects' lines, use --suppress-diff"
		}
		return fmt.Errorf("choose from %s%s", strings.Join(c.allowed, ", "), advice)
	}
	c.value = value
	return nil
}

func addOutput(command *cobra.Command, formats ...string) *choice {
	output := &choice{formats[0], formats}
	command.Flags().VarP(output, "output", "o", "format of the results")
	_ = command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return output
}

// timeout takes whole seconds, as Helmfile does, or a duration.
type timeout time.Duration

func (t *timeout) Type() string { return "duration" }

func (t *timeout) String() string {
	if *t == 0 {
		return ""
	}
	return time.Duration(*t).String()
}

func (t *timeout) Set(value string) error {
	if _, err := strconv.Atoi(value); err == nil {
		value += "s"
	}
	duration, err := time.ParseDuration(value)
	if err != nil || duration < 0 {
		return errors.New("write seconds, or a duration such as 90s or 10m")
	}
	*t = timeout(duration)
	return nil
}

// natural is an integer that cannot be negative.
type natural int

func (n *natural) Type() string   { return "int" }
func (n *natural) String() string { return strconv.Itoa(int(*n)) }

func (n *natural) Set(value string) error {
	parsed, err := strconv.Atoi(value)
	if err != nil || parsed < 0 {
		return errors.New("write a whole number, 0 or more")
	}
	*n = natural(parsed)
	return nil
}

// consent is a flag that covers every target when it stands alone.
type consent struct{ scope *model.Scope }

func (c consent) Type() string   { return "targets" }
func (c consent) String() string { return strings.Join(*c.scope, ",") }

func (c consent) Set(value string) error {
	for pattern := range strings.SplitSeq(value, ",") {
		switch pattern {
		case "", "false":
		case "true":
			*c.scope = append(*c.scope, "*")
		default:
			*c.scope = append(*c.scope, pattern)
		}
	}
	return nil
}

func addConsent(command *cobra.Command, scope *model.Scope, name, usage string) {
	command.Flags().VarPF(consent{scope}, name, "", usage).NoOptDefVal = "*"
}

// fileName is a flag that cannot be empty, so that an unset variable does not pass for leaving it out.
type fileName string

func (f *fileName) Type() string   { return "file" }
func (f *fileName) String() string { return string(*f) }

func (f *fileName) Set(value string) error {
	if value == "" {
		return errors.New("it is empty; name a file, or leave the flag out")
	}
	*f = fileName(value)
	return nil
}

// line is a flag that takes a short text, which is kept on one line. Like a fileName, it cannot be empty.
type line struct {
	text *string
	kind string
}

// maxLine keeps a reason to what a record's labels can hold with ease.
const maxLine = 300

func (l *line) Type() string   { return l.kind }
func (l *line) String() string { return *l.text }

func (l *line) Set(value string) error {
	*l.text = strings.Join(strings.Fields(value), " ")
	switch {
	case *l.text == "":
		return errors.New("it is empty; give it a value, or leave the flag out")
	case utf8.RuneCountInString(*l.text) > maxLine:
		return fmt.Errorf("it has more than %d characters; shorten it, and link to the rest", maxLine)
	default:
		return nil
	}
}
