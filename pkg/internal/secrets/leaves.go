package secrets

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
)

var encryptedLeaf = regexp.MustCompile(`^ENC\[AES256_GCM,data:.+,iv:.+,tag:.+,type:(.+)\]`)

// visitor lets SOPS's own walk decide which leaves are secret, so that its rules
// (suffixes, regular expressions, comments) need no second implementation.
type visitor struct {
	encrypt func(value any, path string)
	decrypt func(ciphertext, path string) (any, error)
}

func (v visitor) Encrypt(value any, _ []byte, path string) (string, error) {
	v.encrypt(value, path)
	return "ENC", nil
}

func (v visitor) Decrypt(ciphertext string, _ []byte, path string) (any, error) {
	return v.decrypt(ciphertext, path)
}

// reveal replaces each encrypted leaf, and returns the result with its MAC. It uses up the document.
func (d *document) reveal(replace func(ciphertext, path string) (any, error)) (*File, string, error) {
	file := &File{}
	failed := ""
	mac, err := d.tree.Decrypt(nil, visitor{decrypt: func(ciphertext, path string) (any, error) {
		failed = path
		value, err := replace(ciphertext, path)
		if err != nil {
			return nil, err
		}
		failed = ""
		switch value.(type) {
		case bool, sops.Comment:
		default:
			if text, _ := sops.ToBytes(value); len(text) > 0 {
				file.Values = append(file.Values, string(text))
			}
		}
		return value, nil
	}})
	if err != nil {
		return nil, "", d.explain(failed)
	}
	file.YAML, err = d.store.EmitPlainFile(d.tree.Branches)
	if err != nil {
		return nil, "", errors.New("its values cannot be written as " + d.store.Name() + "; " + restore)
	}
	return file, mac, nil
}

// revealAgain is reveal for a document that has been decrypted, with stand-ins for its plaintexts.
func (d *document) revealAgain(plaintexts map[string]any, standIn StandIn) (*File, error) {
	tree, err := d.store.LoadEncryptedFile(d.text)
	if err != nil {
		return nil, err
	}
	fresh, n := &document{text: d.text, store: d.store, tree: tree}, 0
	file, _, err := fresh.reveal(func(ciphertext, _ string) (any, error) {
		plaintext, ok := plaintexts[ciphertext]
		if !ok {
			return nil, errors.New("not encrypted") // SOPS asks this of each comment
		}
		n++
		return standIn(n, plaintext), nil
	})
	return file, err
}

// explain says why the walk stopped. Failed is the leaf that it could not decrypt, if any.
func (d *document) explain(failed string) error {
	plain, err := d.plainLeaves()
	switch {
	case len(plain) > 0:
		return fmt.Errorf("it has values that were added without encryption: %s; remove them, and add them again with `sops edit`",
			strings.Join(plain, ", "))
	case err == nil && failed != "":
		return fmt.Errorf("the value of %s cannot be decrypted, so it was changed, moved or copied from another file; %s",
			dotted(failed), restore)
	default:
		return errors.New("it has a key or a value that SOPS does not support, such as a key that is not a string; " + restore)
	}
}

// plainLeaves lists the leaves that should be encrypted and are not. It uses the
// encrypting walk, because the decrypting one stops at a number without saying where.
func (d *document) plainLeaves() ([]string, error) {
	tree, err := d.store.LoadEncryptedFile(d.text)
	if err != nil {
		return nil, err
	}
	var paths []string
	_, err = tree.Encrypt(nil, visitor{encrypt: func(value any, path string) {
		switch value := value.(type) {
		case sops.Comment:
			return
		case string:
			if value == "" || encryptedLeaf.MatchString(value) {
				return
			}
		}
		paths = append(paths, dotted(path))
	}})
	return slices.Compact(paths), err
}

func dotted(path string) string {
	return strings.ReplaceAll(strings.TrimSuffix(path, ":"), ":", ".")
}

func placeholder(ciphertext string) (any, error) {
	if ciphertext == "" {
		return "", nil
	}
	match := encryptedLeaf.FindStringSubmatch(ciphertext)
	if match == nil {
		return nil, errors.New("not encrypted")
	}
	switch match[1] {
	case "str":
		// Base64 for "placeholder", since charts often decode a secret.
		return "cGxhY2Vob2xkZXI=", nil
	case "int":
		return 1, nil
	case "float":
		return 1.0, nil
	case "bool":
		return true, nil
	case "time":
		return time.Unix(0, 0).UTC(), nil
	case "comment":
		return sops.Comment{Value: " encrypted"}, nil
	default:
		return nil, errors.New("unknown type")
	}
}
