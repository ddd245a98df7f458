package tmpl

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// funcs are Helmfile's additions to Sprig.
func (r *render) funcs() template.FuncMap {
	return template.FuncMap{
		"toYaml":         ToYAML,
		"fromYaml":       fromYAML,
		"get":            get,
		"getOrNil":       func(path string, from any) (any, error) { return get(path, nil, from) },
		"sprigGet":       r.engine.sprig["get"],
		"setValueAtPath": setValueAtPath,
		"required":       required,
		"requiredEnv":    requiredEnv,
		"tpl":            r.text,
		"readFile":       r.readFile,
		"readDir":        r.readDir,
		"readDirEntries": r.readDirEntries,
		"isFile":         func(path string) (bool, error) { return r.exists(path, false) },
		"isDir":          func(path string) (bool, error) { return r.exists(path, true) },
		"exec": func(name string, args []any, stdin ...string) (string, error) {
			return r.exec(nil, name, args, stdin...)
		},
		"envExec":          r.exec,
		"fetchSecretValue": r.fetchSecretValue,
		"expandSecretRefs": r.expandSecretRefs,
	}
}

var errNoRefs = errors.New("secrets cannot be fetched here; do that in the state or in a values file")

func (r *render) fetchSecretValue(text string) (string, error) {
	if r.source.Refs == nil {
		return "", errNoRefs
	}
	defer r.meter.Wait()()
	return r.source.Refs.Text(text)
}

func (r *render) expandSecretRefs(tree map[string]any) (map[string]any, error) {
	if r.source.Refs == nil {
		return nil, errNoRefs
	}
	defer r.meter.Wait()()
	return r.source.Refs.Map(tree)
}

// ToYAML is the function toYaml.
func ToYAML(value any) (string, error) {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(value); err != nil {
		return "", err
	}
	err := encoder.Close()
	return out.String(), err
}

func fromYAML(text string) (any, error) {
	if err := yamlfile.CheckLimits([]byte(text), "the text"); err != nil {
		return nil, err
	}
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		return nil, err
	}
	if value == nil {
		return map[string]any{}, nil
	}
	return value, nil
}

// get is `get PATH [DEFAULT] FROM`, where PATH is dotted.
func get(path string, args ...any) (any, error) {
	if len(args) != 1 && len(args) != 2 {
		return nil, errors.New("get takes a path, an optional default, and the map to read")
	}
	value := args[len(args)-1]
	if path == "" {
		return value, nil
	}
	for key := range strings.SplitSeq(path, ".") {
		var next reflect.Value
		switch v := reflect.Indirect(reflect.ValueOf(value)); {
		case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
			next = v.MapIndex(reflect.ValueOf(key))
		case v.Kind() == reflect.Struct:
			next = v.FieldByName(key)
		}
		if !next.IsValid() || !next.CanInterface() {
			if len(args) == 2 {
				return args[0], nil
			}
			return nil, fmt.Errorf("no value at %q; set it, or give get a default", path)
		}
		value = next.Interface()
	}
	return value, nil
}

func setValueAtPath(path string, value any, root map[string]any) (map[string]any, error) {
	keys := strings.Split(path, ".")
	current := root
	for _, key := range keys[:len(keys)-1] {
		next, ok := current[key].(map[string]any)
		if !ok {
			return nil, fmt.Errorf("cannot set %q: %q is not a map", path, key)
		}
		current = next
	}
	current[keys[len(keys)-1]] = value
	return root, nil
}

func required(message string, value any) (any, error) {
	if value == nil || value == "" {
		return nil, errors.New(message)
	}
	return value, nil
}

func requiredEnv(name string) (string, error) {
	if value := os.Getenv(name); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("the environment variable %s is not set", name)
}

func (r *render) path(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.source.Dir, path)
}

// readFile keeps the bytes as they are: the file may be a key store on its way to b64enc.
func (r *render) readFile(path string) (string, error) {
	if r.engine.NoFiles {
		return "", errNoFiles
	}
	defer r.meter.Wait()() // it may be a pipe
	data, err := r.engine.ReadFile(r.path(path))
	return string(data), err
}

var errNoFiles = errors.New("HELMFILE_DISABLE_INSECURE_FEATURES or HELMFILE_DISABLE_INSECURE_TEMPLATE_FUNCTIONS " +
	"forbids reading files and running programs")

func (r *render) readDirEntries(path string) ([]fs.DirEntry, error) {
	if r.engine.NoFiles {
		return nil, errNoFiles
	}
	return os.ReadDir(r.path(path))
}

// readDir returns the paths of a folder's files, in the form that readFile takes.
func (r *render) readDir(path string) ([]string, error) {
	entries, err := r.readDirEntries(path)
	var files []string
	for _, entry := range entries {
		if !entry.IsDir() {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files, err
}

func (r *render) exists(path string, dir bool) (bool, error) {
	info, err := os.Stat(r.path(path))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && info.IsDir() == dir, err
}

func (r *render) exec(env map[string]any, name string, args []any, stdin ...string) (string, error) {
	if r.engine.NoFiles {
		return "", errNoFiles
	}
	if r.engine.noExec {
		return "", fmt.Errorf("--no-exec forbids running %s", name)
	}
	cmd := exec.CommandContext(r.ctx, name)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, fmt.Sprint(arg))
	}
	cmd.Dir = r.source.Dir
	cmd.Env = cmd.Environ()
	for key, value := range env {
		cmd.Env = append(cmd.Env, fmt.Sprintf("%s=%v", key, value))
	}
	cmd.Stdin = strings.NewReader(strings.Join(stdin, ""))
	run := func() (string, error) {
		var stderr bytes.Buffer
		cmd.Stderr = &stderr
		out, err := cmd.Output()
		if err != nil {
			return "", fmt.Errorf("run %s: %w: %s", name, err, strings.TrimSpace(stderr.String()))
		}
		return string(out), nil
	}
	defer r.meter.Wait()()
	if r.source.Run == nil {
		return run()
	}
	return r.source.Run(fmt.Sprintf("%q %q %q %#v", cmd.Dir, cmd.Args, stdin, env), run)
}
