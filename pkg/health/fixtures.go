package health

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// fixture is an entry of a health_test.yaml.
type fixture struct {
	entry model.Position
	// file is the path of the object within the bundle.
	file string
	want Result
	now  time.Time
}

// fixtures reads the entries beside every script. Those that set no clock get the present.
func (b *Bundle) fixtures() ([]fixture, error) {
	var all []fixture
	var errs errlist.List
	seen := map[string]bool{}
	for _, check := range b.Checks {
		dir := path.Dir(check.Path)
		if seen[dir] || b.files == nil {
			continue
		}
		seen[dir] = true
		text, err := b.read(path.Join(dir, testsFile))
		if !errors.Is(err, fs.ErrNotExist) {
			errs.Add(err)
		}
		d := decoder{file: b.display(path.Join(dir, testsFile)), errs: &errs, anyCase: true}
		d.document(text, fields{"tests": d.list(func(what string, node *yaml.Node) { all = append(all, d.fixture(dir, what, node)) })})
	}
	return all, errs.Err()
}

func (d decoder) fixture(dir, what string, node *yaml.Node) fixture {
	f := fixture{entry: d.position(node), want: Result{By: ByScript}, now: time.Now()}
	d.mapping(what, node, fields{
		"inputPath": d.scalar(func(key string, node *yaml.Node) {
			f.file = path.Join(dir, node.Value)
			if node.Value == "" || path.IsAbs(node.Value) || !fs.ValidPath(f.file) {
				d.failf(node, "%s must be a relative path that stays inside the bundle", key)
			}
		}),
		"healthStatus": func(key string, node *yaml.Node) {
			d.mapping(key, node, fields{"message": d.text(&f.want.Message), "status": d.scalar(func(_ string, node *yaml.Node) {
				f.want.Status = Status(node.Value)
				if !slices.Contains(statusNames(), node.Value) {
					d.failf(node, "%q is not a status; %s", node.Value, suggest.Hint(node.Value, statusNames()))
				}
			})}, "status")
		},
		"now": func(key string, node *yaml.Node) {
			var err error
			f.now, err = time.Parse(time.RFC3339, node.Value)
			if err != nil {
				d.failf(node, "%s must be a time such as 2030-01-31T12:00:00Z", key)
			}
		},
	}, "inputPath", "healthStatus")
	return f
}

// object reads a fixture as Kubernetes reads YAML, where a bare True is not a string.
func (b *Bundle) object(f fixture) (map[string]any, error) {
	text, err := b.read(f.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, f.entry.Errorf("the fixture %s does not exist", b.display(f.file))
	} else if err != nil {
		return nil, err
	}
	file := model.Position{File: b.display(f.file)}
	if err := yamlfile.CheckLimits(text, file.File); err != nil {
		return nil, err
	}
	var document any
	if err := kubeyaml.Unmarshal(text, &document); err != nil {
		return nil, yamlfile.Explain(err, text, file)
	}
	object, _ := document.(map[string]any)
	if textAt(object, "apiVersion") == "" || textAt(object, "kind") == "" {
		return nil, file.Errorf("a fixture must be one object, with an apiVersion and a kind")
	}
	return object, nil
}
