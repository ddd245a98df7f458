package refs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/helmfile/vals/pkg/api"
	"github.com/helmfile/vals/pkg/config"
	"github.com/helmfile/vals/pkg/log"
	"github.com/helmfile/vals/pkg/providers/awssecrets"
	"github.com/helmfile/vals/pkg/providers/azurekeyvault"
	"github.com/helmfile/vals/pkg/providers/echo"
	"github.com/helmfile/vals/pkg/providers/gcpsecrets"
	"github.com/helmfile/vals/pkg/providers/onepassword"
	"github.com/helmfile/vals/pkg/providers/openbao"
	"github.com/helmfile/vals/pkg/providers/ssm"
	"github.com/helmfile/vals/pkg/providers/vault"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// These are the stores that vals provides. Its root package would link all that it knows, and slow every start.

// ofTexts leaves out the provider's own reading of YAML, whose errors quote the secret.
func ofTexts(provider api.Provider) store {
	return store{text: func(_ context.Context, a address) (string, error) { return provider.GetString(a.path) }}
}

// ofDocuments is for a provider whose secrets have keys of their own.
func ofDocuments(provider api.Provider) store {
	s := ofTexts(provider)
	s.document = func(_ context.Context, a address) (map[string]any, error) { return provider.GetStringMap(a.path) }
	return s
}

func (a address) config() config.MapConfig {
	options := map[string]any{}
	for _, name := range a.kind.options {
		options[name] = a.option(name)
		if strings.HasSuffix(name, "_file") {
			options[name] = a.origin.abs(a.option(name))
		}
	}
	return config.Map(options)
}

func ofLoginFiles(a address) Origin {
	if a.option("token_file") == "" && a.option("password_file") == "" {
		return Origin{}
	}
	return inFolder(a)
}

// checkTokenFile explains a token that no server would get: vals takes the line break at the end of its file for a part of it.
func checkTokenFile(a address) error {
	token, _ := os.ReadFile(a.origin.abs(a.option("token_file"))) // vals reports a file that it needs and cannot read
	if bytes.HasSuffix(token, []byte("\n")) {
		return errors.New("its token_file ends in a line break; remove that, or pass the token by token_env")
	}
	return nil
}

func noLog() *log.Logger { return log.New(log.Config{Output: io.Discard}) }

func openVault(_ *Resolver, a address) (_ store, err error) {
	provider := vault.New(noLog(), a.config())
	provider.Address, err = keepingVerification(provider.Address, "VAULT_ADDR")
	return ofDocuments(provider), cmp.Or(err, checkTokenFile(a))
}

func openOpenBao(_ *Resolver, a address) (_ store, err error) {
	provider := openbao.New(noLog(), a.config())
	provider.Address, err = keepingVerification(provider.Address, "BAO_ADDR")
	return ofDocuments(provider), cmp.Or(err, checkTokenFile(a))
}

// keepingVerification returns the address to give vals, which accepts any certificate if the address has 127.0.0.1
// anywhere in it. That is meant for a forwarded port. Given none, it leaves the variable to the store's own client.
func keepingVerification(server, variable string) (string, error) {
	const loopback = "127.0.0.1"
	parsed, err := url.Parse(server)
	switch {
	case err != nil || !strings.Contains(server, loopback) || parsed.Scheme == "http" || parsed.Hostname() == loopback:
		return server, nil // the client reports an address that is no URL
	case server == os.Getenv(variable):
		return "", nil
	}
	return "", fmt.Errorf("a server's certificate cannot be checked if an option's address has %s in it; give the address in %s",
		loopback, variable)
}

func openParameterStore(_ *Resolver, a address) (store, error) {
	provider := ssm.New(noLog(), a.config(), "")
	if a.option("mode") == "singleparam" {
		return ofTexts(provider), nil
	}
	return ofDocuments(provider), nil
}

func openSecretsManager(_ *Resolver, a address) (store, error) {
	return ofTexts(awssecrets.New(noLog(), a.config(), "")), nil
}

// openGoogle lets optional and fallback_value cover a secret that does not exist. In vals they cover
// a refusal too, so a login that has expired would deploy the fallback.
func openGoogle(_ *Resolver, a address) (store, error) {
	provider := gcpsecrets.New(config.Map(map[string]any{"version": a.option("version"), "trim_nl": a.option("trim_nl")}))
	optional, _ := strconv.ParseBool(a.option("optional")) // as in vals, anything else is false
	return store{text: func(_ context.Context, a address) (string, error) {
		text, err := provider.GetString(a.path)
		switch {
		case status.Code(err) != codes.NotFound:
			return text, err
		case optional:
			return "", nil
		case a.options.Has("fallback_value"):
			return a.option("fallback_value"), nil
		}
		return "", err
	}}, nil
}

func openAzure(_ *Resolver, a address) (store, error) {
	return ofTexts(azurekeyvault.New(a.config())), nil
}

func openOnePassword(_ *Resolver, a address) (store, error) {
	if os.Getenv("OP_SERVICE_ACCOUNT_TOKEN") == "" {
		return store{}, errors.New("OP_SERVICE_ACCOUNT_TOKEN is not set; set it to the token of a 1Password service account")
	}
	return ofTexts(onepassword.New(a.config())), nil
}

func openEcho(_ *Resolver, a address) (store, error) { return ofDocuments(echo.New(a.config())), nil }
