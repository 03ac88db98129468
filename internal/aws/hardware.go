package aws

import (
	"regexp"
	"strings"

	"davit.dev/davit/api/v1alpha1"
)

// InstanceType is the machine for a portable size.
func InstanceType(size string) string {
	s, _ := v1alpha1.LookupSize(size)
	return s.AWS
}

// instanceName splits a type into series, generation and options, as in c 7 gn.
var instanceName = regexp.MustCompile(`^([a-z]+)(?:-?([0-9]+)([a-z0-9-]*))\.[a-z0-9-]+$`)

// Hardware is what an image has to match.
type Hardware struct {
	ARM bool
	// Accelerator is NVIDIA, NEURON or nothing.
	Accelerator string
}

// HardwareOf reads an instance type's name.
func HardwareOf(instanceType string) Hardware {
	parts := instanceName.FindStringSubmatch(instanceType)
	if parts == nil {
		return Hardware{}
	}
	series, options := parts[1], parts[3]
	h := Hardware{ARM: series == "a" || strings.HasPrefix(options, "g") || strings.Contains(options, "-gb")}
	switch {
	case series == "inf" || series == "trn":
		h.Accelerator = "NEURON"
	// g4ad has AMD GPUs, for which there is no image of its own.
	case series == "p" || series == "gr" || series == "g" && options != "ad":
		h.Accelerator = "NVIDIA"
	}
	return h
}
