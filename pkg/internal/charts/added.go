package charts

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"helm.sh/helm/v3/pkg/helmpath"
	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Added returns the repositories that the user added with `helm repo add`.
func Added() (repositories []model.Repository, err error) {
	path := cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml"))
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var file struct {
		Repositories []struct {
			Name, URL, Username, Password string
			CertFile, KeyFile, CAFile     string
			SkipVerify                    bool `json:"insecure_skip_tls_verify"`
			PassCredentials               bool `json:"pass_credentials_all"`
		}
	}
	if err != nil || yaml.Unmarshal(text, &file) != nil { // the parser's error may quote a password
		return nil, fmt.Errorf("%s is not a readable list of Helm's repositories", path)
	}
	for _, r := range file.Repositories {
		repositories = append(repositories, model.Repository{
			Name: r.Name, URL: r.URL, Username: r.Username, Password: r.Password, PassCredentials: r.PassCredentials,
			CAFile: r.CAFile, CertFile: r.CertFile, KeyFile: r.KeyFile, SkipTLSVerify: r.SkipVerify,
		})
	}
	return repositories, nil
}
