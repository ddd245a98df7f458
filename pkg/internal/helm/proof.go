package helm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
)

// A proof is a second key of the record's Secret, and no label or annotation: whoever can read it can read the values
// beside it, so its digest gives nothing away. Helm and Keelson both drop the key when they rewrite the record.
const (
	proofKey     = "keelson-proof"
	proofVersion = 1
)

// Proof says that a full plan has found a revision to be just what certain inputs render.
type Proof struct {
	// Inputs is the digest of those.
	Inputs string
	// Lookups are what the chart read from the cluster.
	Lookups []Sighting
	// ValuesRead is set if the chart reads all of the values.
	ValuesRead bool
	// Record has the revision's objects, with outlines for the CRDs. It has no body, and cannot be written.
	Record *Record
	// CRDs has outlines of the chart's crds/, and Live of each CRD as the cluster had it.
	CRDs, Live []Object
}

// Sighting is an object or a list in the state in which it was read. Version is empty if there was none.
type Sighting struct {
	Ref     model.Ref
	Version string
}

// storedProof is the stored format, as gzip of JSON. A proof of another version is passed over.
type storedProof struct {
	Version int `json:"version"`
	// Record is the digest of the record that the proof is about.
	Record       string           `json:"record"`
	Inputs       string           `json:"inputs"`
	Lookups      []storedSighting `json:"lookups"`
	ValuesRead   bool             `json:"valuesRead"`
	Chart        string           `json:"chart"`
	ChartVersion string           `json:"chartVersion"`
	// Hidden is spelt as in its annotation, which a first install may lack: its lookups find no Secret yet.
	Hidden  string         `json:"hidden"`
	Objects []storedObject `json:"objects"`
	Hooks   []storedObject `json:"hooks"`
	CRDs    []storedObject `json:"crds"`
	Live    []storedObject `json:"live"`
}

type storedSighting struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	Version    string `json:"version"`
}

type storedObject struct {
	Source string         `json:"source"`
	Body   jsontext.Value `json:"body"`
}

func digestOfRecord(secret *corev1.Secret) string {
	return fmt.Sprintf("%x", sha256.Sum256(secret.Data[recordKey]))
}

// Outlined returns the record as a proof has it.
func (r *Record) Outlined() *Record {
	manifest := &Manifest{Objects: Outlines(r.Objects), Hooks: asOneHook(Outlines(r.HookObjects()))}
	return &Record{Revision: r.Revision, Manifest: manifest, ChartName: r.ChartName, ChartVersion: r.ChartVersion, stored: r.stored}
}

// asOneHook is for a release that is not written, of whose hooks only the objects matter.
func asOneHook(objects []Object) []Hook { return []Hook{{Objects: objects, hook: &release.Hook{}}} }

// Outlines returns the objects with an outline in the place of each CRD.
func Outlines(objects []Object) (outlines []Object) {
	for _, object := range objects {
		if object.Ref.IsCRD() {
			object.Body = cluster.Outline(object.Body)
		}
		outlines = append(outlines, object)
	}
	return outlines
}

// WriteProof adds a proof to its record. It fails if the record has changed since it was read, or has no room.
func (s *Store) WriteProof(ctx context.Context, proof *Proof) error {
	encoded, err := proof.encode()
	if err != nil {
		return err
	}
	meta := proof.Record.meta
	patch, err := json.Marshal(struct {
		Metadata metadataPatch     `json:"metadata"`
		Data     map[string][]byte `json:"data"`
	}{metadataPatch{ResourceVersion: meta.ResourceVersion}, map[string][]byte{proofKey: encoded}})
	if err != nil {
		return err
	}
	_, err = s.client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(meta.Namespace).
		Patch(ctx, meta.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: cluster.FieldManager})
	return err
}

func (p *Proof) encode() ([]byte, error) {
	var problems error
	store := func(objects []Object) (stored []storedObject) {
		for _, object := range objects {
			body, err := json.Marshal(object.Body, json.Deterministic(true))
			problems = errors.Join(problems, err)
			stored = append(stored, storedObject{object.Source, body})
		}
		return stored
	}
	stored := storedProof{
		Version:      proofVersion,
		Record:       p.Record.stored,
		Inputs:       p.Inputs,
		ValuesRead:   p.ValuesRead,
		Chart:        p.Record.ChartName,
		ChartVersion: p.Record.ChartVersion,
		Hidden:       p.Record.Hidden.encode(),
		Objects:      store(p.Record.Objects),
		Hooks:        store(p.Record.HookObjects()),
		CRDs:         store(p.CRDs),
		Live:         store(p.Live),
	}
	for _, seen := range p.Lookups {
		ref := seen.Ref
		stored.Lookups = append(stored.Lookups, storedSighting{ref.APIVersion, ref.Kind, ref.Namespace, ref.Name, seen.Version})
	}
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	if errors.Join(problems, json.MarshalWrite(writer, stored), writer.Close()) != nil {
		return nil, errors.New("its objects have no spelling in JSON") // the encoder's error may quote a secret
	}
	return zipped.Bytes(), nil
}

// Proof returns the record's proof if that is about these inputs, and else nil.
func (f Fetched) Proof(inputs string) *Proof {
	var stored storedProof
	reader, err := gzip.NewReader(bytes.NewReader(f.secret.Data[proofKey]))
	if err != nil || json.UnmarshalRead(reader, &stored) != nil {
		return nil
	}
	if stored.Version != proofVersion || stored.Inputs != inputs || stored.Record != digestOfRecord(f.secret) {
		return nil
	}
	var problems error
	load := func(stored []storedObject) (all []Object) {
		for _, one := range stored {
			objects, err := f.engine.outlines.Do(document{string(one.Body), one.Source}, func() ([]Object, error) {
				return parseJSON(one.Body, one.Source)
			})
			problems = errors.Join(problems, err)
			all = append(all, objects...)
		}
		return all
	}
	record := &Record{
		Revision:     revisionOf(f.secret.ObjectMeta),
		Manifest:     &Manifest{Objects: load(stored.Objects), Hooks: asOneHook(load(stored.Hooks))},
		ChartName:    stored.Chart,
		ChartVersion: stored.ChartVersion,
	}
	record.Hidden = decodeHidden(stored.Hidden)
	proof := &Proof{Inputs: inputs, ValuesRead: stored.ValuesRead, Record: record, CRDs: load(stored.CRDs), Live: load(stored.Live)}
	for _, seen := range stored.Lookups {
		ref := model.Ref{APIVersion: seen.APIVersion, Kind: seen.Kind, Namespace: seen.Namespace, Name: seen.Name}
		proof.Lookups = append(proof.Lookups, Sighting{ref, seen.Version})
	}
	if problems != nil || record.Hidden != nil && !record.Hidden.Known() {
		return nil
	}
	return proof
}
