package helm

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
)

// A record is a Secret whose key "release" holds base64 of gzip of the release as JSON. Helm's own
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
type body map[string]string

func (b body) set(field string, value any) error {
	text, err := json.Marshal(value)
	b[field] = string(text)
	return err
}

func (b body) get(field string, into any) error {
	if raw, ok := b[field]; ok {
		return json.Unmarshal([]byte(raw), into)
	}
	return nil
}

func (b body) writeTo(out io.Writer) error {
	buffered, lead := bufio.NewWriterSize(out, 64<<10), "{"
	for _, field := range slices.Sorted(maps.Keys(b)) {
		name, _ := json.Marshal(field)                         // it is a string
		_, _ = buffered.WriteString(lead + string(name) + ":") // Flush has any error
		_, _ = buffered.WriteString(b[field])
		lead = ","
	}
	_ = buffered.WriteByte('}')
	return buffered.Flush()
}

// encode compresses fast, and hard only where the record would not fit otherwise.
func (b body) encode(headroom int) ([]byte, error) {
	var size int
	for _, level := range []int{gzip.BestSpeed, gzip.DefaultCompression, gzip.BestCompression} {
		var zipped bytes.Buffer
		writer, _ := gzip.NewWriterLevel(&zipped, level) // the levels are valid
		if err := errors.Join(b.writeTo(writer), writer.Close()); err != nil {
			return nil, err
		}
		size = base64.StdEncoding.EncodedLen(zipped.Len())
		if size <= corev1.MaxSecretSize-headroom {
			return base64.StdEncoding.AppendEncode(nil, zipped.Bytes()), nil
		}
	}
	return nil, fmt.Errorf("the release's record would take %d KiB, and the Secret that holds it is limited to %d KiB; "+
		"keep large files out of the chart with .helmignore, or split the release", size>>10, corev1.MaxSecretSize>>10)
}

// errUndecodable says nothing of the content, which holds the release's values.
var errUndecodable = errors.New("it is not a Helm release record, or it is damaged")

func (e *Engine) decodeBody(encoded []byte) (body, error) {
	plain, err := base64.StdEncoding.AppendDecode(nil, encoded)
	if err != nil {
		return nil, errUndecodable
	}
	var text strings.Builder
	// Early versions of Helm did not compress.
	if reader, err := gzip.NewReader(bytes.NewReader(plain)); err != nil {
		text.Write(plain)
	} else {
		text.Grow(min(int(binary.LittleEndian.Uint32(plain[len(plain)-4:])), 64<<20)) // gzip ends with the size
		if _, err := io.Copy(&text, reader); err != nil {
			return nil, errUndecodable
		}
	}
	b := body{}
	if whole := text.String(); gjson.Valid(whole) {
		gjson.Parse(whole).ForEach(func(field, value gjson.Result) bool {
			b[strings.Clone(field.Str)] = e.texts.intern(value.Raw)
			return true
		})
	}
	if b["info"] == "" {
		return nil, errUndecodable
	}
	return b, nil
}

// texts keeps one copy of each text.
type texts struct{ known sync.Map }

func (t *texts) intern(text string) string {
	known, found := t.known.Load(text)
	if !found {
		text = strings.Clone(text)
		known, _ = t.known.LoadOrStore(text, text)
	}
	return known.(string)
}
