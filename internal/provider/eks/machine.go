package eks

import (
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/api/v1alpha1"
)

// The image families for new pools.
const (
	familyAL2023       = "AL2023"
	familyBottlerocket = "Bottlerocket"
)

func instanceType(size string) string {
	s, _ := v1alpha1.LookupSize(size)
	return s.AWS
}

// instanceName splits a type into series, generation and options, as in c 7 gn.
var instanceName = regexp.MustCompile(`^([a-z]+)(?:-?([0-9]+)([a-z0-9-]*))\.[a-z0-9-]+$`)

// hardware is what an image has to match.
type hardware struct {
	arm bool
	// accelerator is NVIDIA, NEURON or nothing.
	accelerator string
}

func hardwareOf(instanceType string) hardware {
	parts := instanceName.FindStringSubmatch(instanceType)
	if parts == nil {
		return hardware{}
	}
	series, options := parts[1], parts[3]
	h := hardware{arm: series == "a" || strings.HasPrefix(options, "g") || strings.Contains(options, "-gb")}
	switch {
	case series == "inf" || series == "trn":
		h.accelerator = "NEURON"
	// g4ad has AMD GPUs, for which there is no image of its own.
	case series == "p" || series == "gr" || series == "g" && options != "ad":
		h.accelerator = "NVIDIA"
	}
	return h
}

func amiType(family string, h hardware) types.AMITypes {
	cpu := "x86_64"
	if h.arm {
		cpu = "ARM_64"
	}
	switch {
	case family == familyBottlerocket && h.accelerator == "NVIDIA":
		return types.AMITypes("BOTTLEROCKET_" + cpu + "_NVIDIA")
	case family == familyBottlerocket:
		return types.AMITypes("BOTTLEROCKET_" + cpu)
	case h.accelerator != "":
		return types.AMITypes("AL2023_" + cpu + "_" + h.accelerator)
	}
	return types.AMITypes("AL2023_" + cpu + "_STANDARD")
}

func familyOf(ami types.AMITypes) string {
	family, _, _ := strings.Cut(string(ami), "_")
	switch family {
	case "BOTTLEROCKET":
		return familyBottlerocket
	case "CUSTOM":
		return familyAL2023
	}
	return family
}
