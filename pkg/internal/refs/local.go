package refs

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/a8m/envsubst"

	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// These stores are on this machine. Those of vals start from the working directory, and quote secrets in their errors.

func openFile(*Resolver, address) (store, error) {
	text := func(_ context.Context, a address) (string, error) {
		content, err := readFile(a, textfile.ReadRaw)
		return a.encoded(content), err
	}
	document := func(_ context.Context, a address) (map[string]any, error) {
		content, err := readFile(a, textfile.Read)
		if err != nil {
			return nil, err
		}
		return parseMap(string(content))
	}
	return store{text, document}, nil
}

func readFile(a address, read func(string) ([]byte, error)) ([]byte, error) {
	content, err := read(a.file())
	if err != nil {
		return nil, fmt.Errorf("%w; a relative path starts at the folder of the state file", err)
	}
	return content, nil
}

func (a address) encoded(content []byte) string {
	if a.option("encode") == "base64" {
		return base64.StdEncoding.EncodeToString(content)
	}
	return string(content)
}

func openSOPS(r *Resolver, _ address) (store, error) {
	decrypt := func(ctx context.Context, a address, otherwise string) ([]byte, error) {
		encrypted, err := readEncrypted(a)
		if err != nil {
			return nil, err
		}
		format := a.option("format")
		if format == "" {
			format = secrets.FormatOf(filepath.Ext(a.path), otherwise)
		}
		return r.SOPS.Plaintext(ctx, encrypted, format)
	}
	text := func(ctx context.Context, a address) (string, error) {
		plain, err := decrypt(ctx, a, "binary")
		return a.encoded(plain), err
	}
	document := func(ctx context.Context, a address) (map[string]any, error) {
		plain, err := decrypt(ctx, a, "yaml")
		if err != nil {
			return nil, err
		}
		return parseMap(string(plain))
	}
	return store{text, document}, nil
}

func readEncrypted(a address) ([]byte, error) {
	switch a.option("key_type") {
	case "", "filepath":
		return readFile(a, textfile.Read)
	case "base64":
		encrypted, err := base64.URLEncoding.DecodeString(a.path)
		if err != nil {
			return nil, errors.New("with key_type=base64, its path must be a SOPS file in the base64 of URLs")
		}
		return encrypted, nil
	default:
		return nil, errors.New("the option key_type takes filepath or base64")
	}
}

// openVariables refuses a variable that is not set, where vals gives an empty text.
func openVariables(*Resolver, address) (store, error) {
	return store{text: func(_ context.Context, a address) (string, error) {
		text, err := envsubst.StringRestricted(strings.TrimSuffix(a.path, "/"), true, false)
		if err != nil {
			return "", fmt.Errorf("%w; set it, or write ${NAME:-DEFAULT}", err)
		}
		return text, nil
	}}, nil
}

func openProgram(r *Resolver, _ address) (store, error) {
	if r.NoExec != "" {
		return store{}, fmt.Errorf("%s forbids running its program", r.NoExec)
	}
	return store{text: runProgram}, nil
}

// variablePrefix starts an option that sets a variable for the program.
const variablePrefix = "env_"

// runProgram takes PROGRAM/ARGUMENT/…, or a program's absolute path.
func runProgram(ctx context.Context, a address) (string, error) {
	words := []string{strings.TrimSuffix(a.path, "/")}
	if !strings.HasPrefix(a.path, "/") {
		words = strings.Split(words[0], "/")
	}
	if args := a.option("args"); args != "" {
		words = append(words, strings.Split(args, ",")...)
	}
	ctx, cancel := context.WithTimeout(ctx, a.timeout())
	defer cancel()
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir = a.origin.Dir
	cmd.Env = cmd.Environ()
	for option := range a.options {
		if name, ok := strings.CutPrefix(option, variablePrefix); ok {
			cmd.Env = append(cmd.Env, name+"="+a.option(option))
		}
	}
	cmd.WaitDelay = time.Second // a child of the program may keep its output open
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("the program did not end within %s; allow more with ?timeout=SECONDS", a.timeout())
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("%w; run the program by hand to see what it prints, which may hold a secret", err)
	case a.option("trim") == "false":
		return string(out), nil
	}
	return strings.TrimRight(string(out), " \t\n\r"), nil
}
