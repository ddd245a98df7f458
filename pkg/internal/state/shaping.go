package state

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/values"
)

// addShape reads what changes a chart's output: patches, transformers and the post-renderer.
// The templates among them see the release's own values over the state's.
func (b *valuesBuilder) addShape(ctx context.Context) {
	spec, shape := b.src.spec, &b.out.Shape
	shape.Namespace = spec.ForceNamespace
	shape.DeclaredNamespace = b.src.release.Namespace
	if b.stateErr != nil {
		return
	}
	b.addManifestTemplates(ctx)
	for _, entry := range spec.JSONPatches {
		if text, ok := b.shapeText(ctx, entry, "jsonPatches"); ok {
			b.addJSONPatch(entry.Place, text)
		}
	}
	for _, entry := range spec.StrategicMergePatches {
		if text, ok := b.shapeText(ctx, entry, "strategicMergePatches"); ok {
			shape.Patches = append(shape.Patches, model.Patch{Text: text})
		}
	}
	for _, entry := range spec.Transformers {
		if text, ok := b.shapeText(ctx, entry, "transformers"); ok {
			shape.Transformers = append(shape.Transformers, text)
		}
	}
	b.addPostRenderer(ctx)
}

// addPostRenderer follows Helmfile: for the program and for its arguments, the release's own come
// first, then the command line's, and then those of helmDefaults.
func (b *valuesBuilder) addPostRenderer(ctx context.Context) {
	own, flags := b.src.spec.Settings, b.overrides
	program := b.src.settings.PostRenderer
	if flags.PostRenderer != "" && own.PostRenderer.Value == "" {
		program = flagText("--post-renderer", flags.PostRenderer, b.src.doc.programDir(flags.PostRenderer))
	} else if flags.PostRenderer != "" {
		b.warner.At(program.Place, "this postRenderer wins over --post-renderer, as in Helmfile")
	}
	if program.Value == "" {
		if len(flags.PostRendererArgs) > 0 {
			b.warner.Once("--post-renderer-args", "--post-renderer-args has no effect on a release without a post-renderer")
		}
		return
	}
	args := slices.Clone(flags.PostRendererArgs)
	if len(args) > 0 && len(own.PostRendererArgs) > 0 {
		b.warner.At(own.PostRendererArgs[0].Place, "these postRendererArgs win over --post-renderer-args, as in Helmfile")
	}
	if len(args) == 0 || len(own.PostRendererArgs) > 0 {
		args = nil
		for _, arg := range b.src.settings.PostRendererArgs {
			rendered, err := b.field(ctx, arg, b.src.forFields(b.data))
			args = append(args, rendered)
			b.problems.Add(err)
		}
	}
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "" }) // Helm never gets these
	b.out.Shape.PostRenderer = &model.Command{Name: program.Value, Program: program.Value, Args: args, Dir: program.Dir}
}

// programDir is where a program of the command line runs. As in Helmfile, its path is relative to the state
// file. If no file is there, the files that list this one are tried, and then the working directory.
func (doc *document) programDir(program string) string {
	if filepath.IsAbs(program) || filepath.Base(program) == program {
		return filepath.Dir(doc.path)
	}
	for at := doc; at != nil; at = at.parent {
		if dir := filepath.Dir(at.path); exists(filepath.Join(dir, program)) {
			return dir
		}
	}
	return "."
}

// shapeText returns an inline map or a file as YAML. One that is missing or empty is left out.
func (b *valuesBuilder) shapeText(ctx context.Context, entry strictyaml.PathOrMap, what string) (string, bool) {
	if entry.Inline != nil {
		tree, err := values.Decode(entry.Inline, entry.Position)
		text, _ := yaml.Marshal(tree) // it was read from YAML
		b.problems.Add(err, refuseReferences(tree, entry.Position))
		return string(text), err == nil
	}
	path := b.path(ctx, "", entry.Text, what, b.src.missing())
	if path == "" {
		return "", false
	}
	data := b.data
	data.Values = values.Merge(data.Values, b.out.Final)
	others := len(b.out.templates)
	text, ok := b.shapeFile(ctx, entry.Text, path, data)
	b.out.patchTemplates = append(b.out.patchTemplates, b.out.templates[others:]...)
	if !ok {
		return "", false
	}
	text, err := b.expandPatch(ctx, textfile.Display(path), text)
	b.problems.Add(err)
	return text, err == nil
}

// PatchMayRead reports whether the template of a patch or a transformer may read one of the release's values.
func (v *Values) PatchMayRead(path values.Path) bool {
	overlaps := func(ref reference) bool {
		shared := min(len(ref.path), len(path))
		return slices.Equal(ref.path[:shared], path[:shared])
	}
	return slices.ContainsFunc(v.patchTemplates, func(template analysis) bool {
		return template.readsAny || slices.ContainsFunc(template.references, overlaps)
	})
}

func (b *valuesBuilder) shapeFile(ctx context.Context, entry strictyaml.Text, path string, data templateData) (string, bool) {
	file, err := b.plainFile(ctx, entry, path, data)
	b.out.templates = append(b.out.templates, b.fileTemplates(path, file)...)
	b.out.Encrypted = b.out.Encrypted || isTemplateFile(path) && b.src.site.scope.hasSecrets()
	b.problems.Add(err)
	return string(file.Text), err == nil && strings.TrimSpace(string(file.Text)) != ""
}

func (b *valuesBuilder) addJSONPatch(at strictyaml.Place, text string) {
	var spec struct {
		Target map[string]string
		Patch  []map[string]any
		Path   string
	}
	if yaml.Unmarshal([]byte(text), &spec) != nil || len(spec.Target) == 0 || (spec.Path == "") == (spec.Patch == nil) {
		b.problems.Add(at.Errorf("an entry of jsonPatches needs a target, and either a list under patch or a file under path"))
		return
	}
	operations, err := yaml.Marshal(spec.Patch)
	if spec.Path != "" {
		operations, err = textfile.Read(at.Abs(spec.Path))
	}
	if err != nil {
		b.problems.Add(at.Errorf("%w", err))
	}
	b.out.Shape.Patches = append(b.out.Shape.Patches, model.Patch{Target: spec.Target, Text: string(operations)})
}

// addManifestTemplates renders the .gotmpl files of a chart that is a folder of manifests.
func (b *valuesBuilder) addManifestTemplates(ctx context.Context) {
	chart := b.src.spec.Chart
	dir := chart.Abs(b.src.release.Chart)
	if !exists(filepath.Join(dir, ".")) || exists(filepath.Join(dir, "Chart.yaml")) || exists(filepath.Join(dir, "kustomization.yaml")) {
		return
	}
	// Loading the chart reports what cannot be read.
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, _ error) error {
		plain, isTemplate := strings.CutSuffix(name, ".gotmpl")
		if !isTemplate || !strings.HasSuffix(plain, ".yaml") && !strings.HasSuffix(plain, ".yml") {
			return nil
		}
		if text, ok := b.shapeFile(ctx, chart, filepath.Join(dir, name), b.data); ok {
			if b.out.Shape.Manifests == nil {
				b.out.Shape.Manifests = map[string]string{}
			}
			b.out.Shape.Manifests[plain] = text
		}
		return nil
	})
}
