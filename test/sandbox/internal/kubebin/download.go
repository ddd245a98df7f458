package kubebin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// download fetches the official release's programs into bin.
func (f Finder) download(ctx context.Context, version, bin string) error {
	if f.OS != "linux" {
		return fmt.Errorf("server programs are published for linux only, not %s", f.OS)
	}
	tag := "v" + version
	if strings.Count(version, ".") == 1 {
		var err error
		tag, err = firstWord(ctx, f.ReleaseURL+"/stable-"+version+".txt")
		if err != nil {
			return err
		}
	}
	for _, name := range names() {
		url := strings.Join([]string{f.ReleaseURL, tag, "bin", f.OS, f.Arch, name}, "/")
		if err := saveVerified(ctx, url, filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	return nil
}

func saveVerified(ctx context.Context, url, path string) error {
	want, err := firstWord(ctx, url+".sha256")
	if err != nil {
		return err
	}
	// A failed conda install may have left a hard link into its package cache here.
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o755)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if err := errors.Join(get(ctx, url, io.MultiWriter(file, hash)), file.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%s has checksum %s, but the published one is %s", url, got, want)
	}
	return nil
}

func firstWord(ctx context.Context, url string) (string, error) {
	var text strings.Builder
	if err := get(ctx, url, &text); err != nil {
		return "", err
	}
	words := strings.Fields(text.String())
	if len(words) == 0 {
		return "", fmt.Errorf("%s is empty", url)
	}
	return words[0], nil
}

func get(ctx context.Context, url string, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("get %s: %s", url, response.Status)
	}
	if _, err := io.Copy(to, response.Body); err != nil {
		return fmt.Errorf("get %s: %w", url, err)
	}
	return nil
}
