package v1alpha1

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
)

// KubeVersion is a Kubernetes 1.x version at the precision at which it was written.
// +kubebuilder:object:generate=false
type KubeVersion struct {
	Minor int
	// Patch is -1 when none was written.
	Patch int
}

var kubeVersion = regexp.MustCompile(`^[vV]?1\.([0-9]{1,3})(?:\.([0-9]{1,4})(?:[-+].*)?)?$`)

// ParseKubeVersion reads 1.33, v1.33, 1.33.4 and a cloud's 1.33.4-suffix.
func ParseKubeVersion(text string) (KubeVersion, error) {
	parts := kubeVersion.FindStringSubmatch(text)
	if parts == nil {
		return KubeVersion{}, fmt.Errorf(`%q is not a Kubernetes version; write it as "1.33" or "1.33.4"`, text)
	}
	v := KubeVersion{Patch: -1}
	v.Minor, _ = strconv.Atoi(parts[1])
	if parts[2] != "" {
		v.Patch, _ = strconv.Atoi(parts[2])
	}
	return v, nil
}

// Compare orders two versions at the precision that both have.
func (v KubeVersion) Compare(other KubeVersion) int {
	if v.Minor != other.Minor || v.Patch < 0 || other.Patch < 0 {
		return cmp.Compare(v.Minor, other.Minor)
	}
	return cmp.Compare(v.Patch, other.Patch)
}

// MinorString spells the version without its patch.
func (v KubeVersion) MinorString() string { return "1." + strconv.Itoa(v.Minor) }

func (v KubeVersion) String() string {
	if v.Patch < 0 {
		return v.MinorString()
	}
	return v.MinorString() + "." + strconv.Itoa(v.Patch)
}
