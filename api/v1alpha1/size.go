package v1alpha1

import "fmt"

// Size is a portable machine size, and the machine that stands for it on each cloud.
// All three have the size's CPUs and memory.
// +kubebuilder:object:generate=false
type Size struct {
	Name      string `json:"name"`
	CPU       int    `json:"cpu"`
	MemoryGiB int    `json:"memoryGiB"`
	AWS       string `json:"aws"`
	Azure     string `json:"azure"`
	Google    string `json:"google"`
}

// DefaultSize is the size of a new pool that names no machine.
const DefaultSize = "general-large"

// Sizes lists the portable sizes, by family and then from small to large.
// The machines are for new pools: a live pool records its size, and keeps its machine when this table changes.
func Sizes() []Size {
	families := []struct {
		name               string
		gibPerCPU          int
		aws, azure, google string
	}{
		{"general", 4, "m7i.%s", "Standard_D%ds_v6", "n4-standard-%d"},
		{"compute", 2, "c7i.%s", "Standard_D%dls_v6", "n4-highcpu-%d"},
		{"memory", 8, "r7i.%s", "Standard_E%ds_v6", "n4-highmem-%d"},
	}
	var sizes []Size
	for _, family := range families {
		for i, step := range []string{"large", "xlarge", "2xlarge", "4xlarge", "8xlarge", "16xlarge"} {
			cpu := 2 << i
			sizes = append(sizes, Size{
				Name: family.name + "-" + step, CPU: cpu, MemoryGiB: cpu * family.gibPerCPU,
				AWS: fmt.Sprintf(family.aws, step), Azure: fmt.Sprintf(family.azure, cpu), Google: fmt.Sprintf(family.google, cpu),
			})
		}
	}
	return sizes
}

// LookupSize finds a portable size by name.
func LookupSize(name string) (Size, bool) {
	for _, size := range Sizes() {
		if size.Name == name {
			return size, true
		}
	}
	return Size{}, false
}
