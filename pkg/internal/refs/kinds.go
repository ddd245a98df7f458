package refs

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// kind is what a scheme stands for.
type kind struct {
	options []string
	open    func(*Resolver, address) (store, error)
	// origin returns the part of an address's origin that its result depends on. It is nil if there is none.
	origin func(address) Origin
	// keyInPath is set if a path without #/KEY ends in a key.
	keyInPath bool
	// access is the remedy for a request that failed. It is empty for a kind that is no service,
	// which is neither paced nor timed.
	access string
}

func inFolder(a address) Origin { return Origin{Dir: a.origin.Dir} }

var kinds = sync.OnceValue(func() map[string]kind {
	vault := strings.Fields("address proto host namespace version decode auth_method " +
		"token_env token_file role_id secret_id username password_env password_file timeout")
	return map[string]kind{
		"vault": {
			options: vault, open: openVault, origin: ofLoginFiles, keyInPath: true,
			access: "check the path, VAULT_ADDR and the token's policy",
		},
		"openbao": {
			options: vault, open: openOpenBao, origin: ofLoginFiles, keyInPath: true,
			access: "check the path, BAO_ADDR and the token's policy",
		},
		"awsssm": {
			options: strings.Fields("region profile role_arn version mode recursive timeout"), open: openParameterStore,
			access: "check the name, the region and the AWS credentials",
		},
		"awssecrets": {
			options: strings.Fields("region profile role_arn version_id version_stage timeout"), open: openSecretsManager,
			access: "check the name, the region and the AWS credentials",
		},
		"gcpsecrets": {
			options: strings.Fields("version optional fallback_value trim_nl timeout"), open: openGoogle,
			access: "check the project, the name and Google's application default credentials",
		},
		"azurekeyvault": {
			options: []string{"timeout"}, open: openAzure,
			access: "check the vault, the name and the Azure login",
		},
		"op": {
			options: []string{"timeout"}, open: openOnePassword,
			access: "check vault/item/field, and OP_SERVICE_ACCOUNT_TOKEN",
		},
		"k8s": {
			options: strings.Fields("kubeContext kubeConfigPath inCluster timeout"), open: openKubernetes, origin: ofCluster,
			access: "check the name, and that the context may get the object",
		},
		"sops":     {options: strings.Fields("format key_type encode"), open: openSOPS, origin: inFolder},
		"file":     {options: []string{"encode"}, open: openFile, origin: inFolder},
		"exec":     {options: strings.Fields("args trim timeout"), open: openProgram, origin: inFolder},
		"envsubst": {open: openVariables},
		"echo":     {open: openEcho},
	}
})

func kindOf(scheme string) (kind, error) {
	found, ok := kinds()[scheme]
	if !ok {
		supported := strings.Join(slices.Sorted(maps.Keys(kinds())), ", ")
		return kind{}, fmt.Errorf("the store %q is not supported; use one of %s", scheme, supported)
	}
	return found, nil
}
