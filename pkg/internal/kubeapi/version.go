package kubeapi

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
)

// Minor is a release of Kubernetes: 35 is 1.35. In a lifecycle, 0 also stands for never.
type Minor int

// Newest is the release of the k8s.io/api inside. What that says of later ones is only planned.
const Newest Minor = 37

func (m Minor) String() string { return "1." + strconv.Itoa(int(m)) }

// Version is a version of Kubernetes.
type Version struct {
	Minor Minor
	// Text is spelt as a server does: v1.35.0, or v1.35.2-eks-abc.
	Text string
}

var versionForm = regexp.MustCompile(`^[vV]?1\.([1-9]\d{0,2})(\.(?:0|[1-9]\d{0,3}))?(-` + suffix + `)?(\+` + suffix + `)?$`)

const suffix = `[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*`

// ParseVersion reads a version as people and servers write it. Without a patch number, it is the release's first.
func ParseVersion(text string) (Version, error) {
	match := versionForm.FindStringSubmatch(text)
	if match == nil {
		return Version{}, errors.New("write a Kubernetes version such as 1.35, v1.35.2 or 1.35.2-eks-abc")
	}
	minor, _ := strconv.Atoi(match[1]) // it has at most three digits
	return Version{Minor: Minor(minor), Text: "v1." + match[1] + cmp.Or(match[2], ".0") + match[3] + match[4]}, nil
}

// WithoutSuffix returns the version without what a distribution has added.
func (v Version) WithoutSuffix() string {
	match := versionForm.FindStringSubmatch(v.Text)
	return "v1." + match[1] + match[2]
}
