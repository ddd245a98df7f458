package model

// HelmVersion says which of Helm's libraries loads and renders a chart. Its zero value is the default.
type HelmVersion int

// The versions.
const (
	Helm3 HelmVersion = iota
	Helm4
)

// ParseHelmVersion reads "3" or "4".
func ParseHelmVersion(text string) (version HelmVersion, ok bool) {
	if text == Helm4.String() {
		return Helm4, true
	}
	return Helm3, text == Helm3.String()
}

func (v HelmVersion) String() string {
	if v == Helm3 {
		return "3"
	}
	return "4"
}

// Other returns the version that this one is not.
func (v HelmVersion) Other() HelmVersion {
	if v == Helm3 {
		return Helm4
	}
	return Helm3
}

// Remedy tells the user how to choose this version.
func (v HelmVersion) Remedy() string {
	return "set helmVersion: " + v.String() + " on the release, or pass --helm-version " + v.String() + ", which wins over that key"
}
