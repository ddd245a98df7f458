package helm

import "helm.sh/helm/v3/pkg/chartutil"

// IsReleaseName reports whether Helm accepts the name.
func IsReleaseName(name string) bool { return chartutil.ValidateReleaseName(name) == nil }

// IsKubeVersion reports whether Helm can render for the version.
func IsKubeVersion(version string) bool {
	_, err := chartutil.ParseKubeVersion(version)
	return err == nil
}
