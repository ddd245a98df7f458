package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	corev1 "k8s.io/api/core/v1"
)

// A record is a Secret whose one key holds base64 of gzip of the release as JSON. Helm's own
// storage driver is not used to read it: that one cannot be cancelled, decodes every revision
// to find the newest, drops the fields that Helm 4 adds, and writes with no resource version.
const (
	recordKey = "release"
	// RecordType is the Secret's type.
	RecordType = "helm.sh/release.v1"

	// recordHeadroom is kept free for the descriptions and times that are added later.
	recordHeadroom = 4 << 10
)

// body is a release's JSON by top-level field, so that rewriting one keeps the others as they are.
type body map[string]json.RawMessage

func (b body) set(field string, value any) (err error) {
	b[field], err = json.Marshal(value)
	return err
}

func (b body) get(field string, into any) error {
	if raw, ok := b[field]; ok {
		return json.Unmarshal(raw, into)
	}
	return nil
}

// encode compresses fast, and hard only where the record would not fit otherwise.
func (b body) encode(headroom int) ([]byte, error) {
	plain, err := json.Marshal(b)
	if err != nil {
		return nil, err
	}
	var size int
	for _, level := range []int{gzip.BestSpeed, gzip.BestCompression} {
		var zipped bytes.Buffer
		writer, _ := gzip.NewWriterLevel(&zipped, level) // both levels are valid
		if _, err := writer.Write(plain); err != nil {
			return nil, err
		}
		if err := writer.Close(); err != nil {
			return nil, err
		}
		if size = base64.StdEncoding.EncodedLen(zipped.Len()); size <= corev1.MaxSecretSize-headroom {
			return base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), nil
		}
	}
	return nil, fmt.Errorf("the release's record would take %d KiB, and the Secret that holds it is limited to %d KiB; "+
		"keep large files out of the chart with .helmignore, or split the release", size>>10, corev1.MaxSecretSize>>10)
}

// errUndecodable says nothing of the content, which holds the release's values.
var errUndecodable = errors.New("it is not a Helm release record, or it is damaged")

func decodeBody(encoded []byte) (body, error) {
	plain, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return nil, errUndecodable
	}
	// Early versions of Helm did not compress.
	if reader, err := gzip.NewReader(bytes.NewReader(plain)); err == nil {
		if plain, err = io.ReadAll(reader); err != nil {
			return nil, errUndecodable
		}
	}
	var b body
	if json.Unmarshal(plain, &b) != nil || b["info"] == nil {
		return nil, errUndecodable
	}
	return b, nil
}
