package eks

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"davit.dev/davit/internal/aws"
)

// The image families for new pools.
const (
	familyAL2023       = "AL2023"
	familyBottlerocket = "Bottlerocket"
)

func amiType(family string, h aws.Hardware) types.AMITypes {
	cpu := "x86_64"
	if h.ARM {
		cpu = "ARM_64"
	}
	switch {
	case family == familyBottlerocket && h.Accelerator == "NVIDIA":
		return types.AMITypes("BOTTLEROCKET_" + cpu + "_NVIDIA")
	case family == familyBottlerocket:
		return types.AMITypes("BOTTLEROCKET_" + cpu)
	case h.Accelerator != "":
		return types.AMITypes("AL2023_" + cpu + "_" + h.Accelerator)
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
